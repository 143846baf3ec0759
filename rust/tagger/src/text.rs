//! The input of the tagger.

#[derive(Debug, Clone, Copy)]
pub enum Text<'a> {
    /// UTF-8 text.
    Raw(&'a [u8]),
    /// Pre-tokenized text: each word yields one token.
    Words(&'a [String]),
}

impl Text<'_> {
    /// Returns the size in bytes, estimated for pre-tokenized text.
    pub(crate) fn size(&self) -> usize {
        match self {
            Self::Raw(bytes) => bytes.len(),
            Self::Words(words) => 6 * words.len(),
        }
    }
}
