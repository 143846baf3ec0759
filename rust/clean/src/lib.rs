//! The passes of text cleaning that read every byte. The repairs of flagged rows are in Python.

mod phrases;
mod scan;

pub use phrases::PhraseTable;
pub use scan::{Scan, Scanner, flags};
