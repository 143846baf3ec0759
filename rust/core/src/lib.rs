//! Collapsed Gibbs sampling and stochastic CVB0 for LDA and the cross-perspective topic model.
//!
//! [`create_sampler`] is the entry point. A result depends only on the data and the configuration,
//! not on the thread count, sharding, instruction set or checkpointing. `docs/sampler.md` describes
//! the design.
//!
//! Each module imports only from those before it: `counts`, `partition`, `kernel`, `sampler`.
//! `inference` and `statistics` import only `counts`.

// A kernel is compiled for an instruction set by being inlined into the dispatching function.
#![allow(clippy::inline_always)]

mod counts;
mod error;
mod inference;
mod kernel;
mod partition;
mod random;
mod sampler;
mod simd;
mod statistics;
#[cfg(test)]
mod tests;

pub use counts::{
    CountMatrix, Documents, MAX_DOCUMENTS, MAX_TOKENS, MAX_TOPICS, SparseCount, TopicTable,
};
pub use error::Error;
pub use inference::{MixtureConfig, Mixtures, infer_topic_counts, sample_multinomial_mixture};
pub use partition::{
    Communicator, DocumentStorage, Layout, OpinionWords, Shard, Transport, to_bytes,
};
pub use sampler::{
    Assignments, Sampler, SamplerConfig, SamplerOutput, create_sampler, estimate_memory, fit,
};
pub use simd::InstructionSet;
pub use statistics::{Cooccurrences, count_cooccurrences};
