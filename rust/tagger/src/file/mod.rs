//! The tagger file format: magic bytes, version, checksum, then the version's body.

mod columns;
mod version_1;
mod version_2;

use xxhash_rust::xxh3::xxh3_64;

use crate::model::Model;

const MAGIC: &[u8; 8] = b"CPTMTAG\n";
/// Features and their keys are part of the format: changing them needs a new version.
const VERSION: u32 = 2;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum FileError {
    #[error("is not a tagger file")]
    BadMagic,
    #[error("has format {0}, but this release reads up to format {VERSION}; upgrade cptm-rs")]
    UnsupportedVersion(u32),
    #[error("is damaged or incomplete")]
    Corrupt,
}

impl Model {
    /// Serializes a model that `train` returned.
    ///
    /// # Panics
    /// If the model is untrained or was read from a version 1 file.
    #[must_use]
    pub fn to_bytes(&self) -> Vec<u8> {
        let lexicon = self.lemmatizer.lexicon.as_ref().expect("training builds a lemma lexicon");
        let body = version_2::encode(self, lexicon).expect("writes to memory");
        [MAGIC.as_slice(), &VERSION.to_le_bytes(), &xxh3_64(&body).to_le_bytes(), &body].concat()
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FileError> {
        let rest = bytes.strip_prefix(MAGIC).ok_or(FileError::BadMagic)?;
        let (version, rest) = rest.split_first_chunk().ok_or(FileError::Corrupt)?;
        let (checksum, body) = rest.split_first_chunk().ok_or(FileError::Corrupt)?;
        let decode = match u32::from_le_bytes(*version) {
            0 => return Err(FileError::Corrupt),
            1 => version_1::decode,
            2 => version_2::decode,
            version => return Err(FileError::UnsupportedVersion(version)),
        };
        if u64::from_le_bytes(*checksum) != xxh3_64(body) {
            return Err(FileError::Corrupt);
        }
        decode(body).map_err(|_| FileError::Corrupt)
    }

    /// The version of the file that the model was read from, or would be written to.
    #[must_use]
    pub fn format_version(&self) -> u32 {
        if self.lemmatizer.lexicon.is_some() { VERSION } else { 1 }
    }
}
