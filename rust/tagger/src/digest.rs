//! Content digests, which identify a text without storing it.

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use crate::spelling::push_lowercase;

/// Returns the XXH3 hash of each text's lower-case letters and digits.
///
/// Text `t` is `entries[offsets[t]..offsets[t + 1]]`, as indices into `words`. Spaces and
/// punctuation are skipped, so the digest does not depend on the tokenizer. Model files store it.
#[must_use]
pub fn digest_texts(words: &[&str], entries: &[u32], offsets: &[usize]) -> Vec<u64> {
    let keys: Vec<String> = words
        .par_iter()
        .map(|word| {
            let mut key = String::with_capacity(word.len());
            word.split(|c: char| !c.is_alphanumeric())
                .for_each(|part| push_lowercase(&mut key, part));
            key
        })
        .collect();
    offsets
        .par_windows(2)
        .map_init(String::new, |buffer, bounds| {
            buffer.clear();
            buffer.extend(entries[bounds[0]..bounds[1]].iter().map(|&e| keys[e as usize].as_str()));
            xxh3_64(buffer.as_bytes())
        })
        .collect()
}
