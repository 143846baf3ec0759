//! Inference with fixed topics, and the multinomial mixture.

mod multinomial_mixture;
mod new_documents;
mod word_likelihoods;

pub use multinomial_mixture::{MixtureConfig, sample_multinomial_mixture};
pub use new_documents::infer_topic_counts;
pub use word_likelihoods::Mixtures;
