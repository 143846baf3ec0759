use cptm_job::Cancelled;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Input(String),
    #[error("{0}")]
    Setting(String),
    #[error("its sampler state does not match the corpus and settings")]
    InvalidCheckpoint,
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}
