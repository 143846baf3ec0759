//! The interface of the format parsers.

use crate::speech::Transcript;
use crate::xml::{Element, Visit};

/// A parser for one XML format. `close` is called for each element that `open` entered.
pub trait FormatParser {
    fn open(&mut self, element: &Element, transcript: &mut Transcript) -> Result<Visit, String>;
    fn text(&mut self, text: &str, transcript: &mut Transcript);
    fn close(&mut self, name: &str, transcript: &mut Transcript) -> Result<(), String>;
    fn format(&self) -> &'static str;
}
