//! Errors of the XML parsers.

use std::path::PathBuf;

use cptm_job::Cancelled;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("Cannot read {path}: {source}.")]
    Io { path: PathBuf, source: std::io::Error },
    #[error("{path}, line {line}: {reason}.")]
    Malformed { path: PathBuf, line: usize, reason: String },
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}
