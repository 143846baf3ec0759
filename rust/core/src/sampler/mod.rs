//! The topic and opinion chains, their initialization, and the schedule that runs them.

mod checkpoint;
mod config;
mod memory;
mod merge;
pub(crate) mod opinions;
mod output;
mod priors;
mod schedule;
pub(crate) mod scvb;
pub(crate) mod topics;

pub use config::SamplerConfig;
pub use memory::estimate_memory;
pub use opinions::Assignments;
pub use output::SamplerOutput;
pub use schedule::{Sampler, create_sampler, fit};
