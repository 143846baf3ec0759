//! Splitting at ASCII whitespace, which is the only pass over every byte of the text.

use xxhash_rust::xxh3::xxh3_64;

/// A longer run without spaces is cut, which bounds the work on one chunk.
const MAX_CHUNK_BYTES: usize = 1024;

pub struct Chunk<'a> {
    pub bytes: &'a [u8],
    pub hash: u64,
    pub follows_blank_line: bool,
}

/// An iterator over the byte runs between ASCII spaces and control characters.
pub struct Chunks<'a>(pub &'a [u8]);

impl<'a> Iterator for Chunks<'a> {
    type Item = Chunk<'a>;

    #[inline]
    fn next(&mut self) -> Option<Chunk<'a>> {
        let mut newline_count = 0;
        let text = std::mem::take(&mut self.0);
        let start = text.iter().position(|&byte| {
            newline_count += usize::from(byte == b'\n');
            byte > b' '
        })?;
        let text = &text[start..];
        let (length, hash) = scan_short_chunk(text).unwrap_or_else(|| scan_chunk(text));
        let (bytes, rest) = text.split_at(length);
        self.0 = rest;
        Some(Chunk { bytes, hash, follows_blank_line: newline_count > 1 })
    }
}

/// Returns the length and hash of a chunk under 16 bytes, without branching on its length.
#[inline]
fn scan_short_chunk(text: &[u8]) -> Option<(usize, u64)> {
    const EACH_BYTE: u128 = u128::MAX / 0xFF;
    let bytes = u128::from_le_bytes(*text.first_chunk()?);
    // The lowest set bit is the top bit of the first byte below 0x21.
    let spaces = bytes.wrapping_sub(0x21 * EACH_BYTE) & !bytes & (0x80 * EACH_BYTE);
    let length = spaces.trailing_zeros() / 8;
    let chunk = bytes & (1u128.checked_shl(8 * length)? - 1);
    Some((length as usize, xxh3_64(&chunk.to_le_bytes())))
}

fn scan_chunk(text: &[u8]) -> (usize, u64) {
    let window = &text[..text.len().min(MAX_CHUNK_BYTES)];
    let length = match window.iter().position(|&byte| byte <= b' ') {
        Some(length) => length,
        None if window.len() == text.len() => text.len(),
        None => find_forced_split(window),
    };
    (length, xxh3_64(&text[..length]))
}

/// Returns a split index in `window` at a character boundary, preferably between words.
#[cold]
fn find_forced_split(window: &[u8]) -> usize {
    let text = window.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let word_boundary = text.rfind(char::is_whitespace).filter(|&index| index > 0);
    word_boundary
        .or_else(|| text.rfind([',', ';', '.', '/', '|']).filter(|&index| index > 0))
        .unwrap_or(text.len().max(1))
}

#[cfg(test)]
mod tests {
    use super::Chunks;

    #[test]
    fn chunks_match_whitespace_split() {
        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..2000 {
            let spaces = rng.u8(1..100);
            let byte = |_| {
                let is_space = rng.u8(..) < spaces;
                rng.u8(if is_space { 0..=b' ' } else { b'!'..=u8::MAX })
            };
            let text: Vec<u8> = (0..80).map(byte).collect();
            let expected = text.split(|&byte| byte <= b' ').filter(|run| !run.is_empty());
            assert!(Chunks(&text).map(|chunk| chunk.bytes).eq(expected), "{text:?}");
        }
    }
}
