//! Hashes of words and features. They are part of the file format.

use xxhash_rust::xxh3::xxh3_64;

/// A rare collision only adds noise to one score, so 32 bits are enough.
pub type Key = u32;

pub fn hash_text(text: &str) -> Key {
    xxh3_64(text.as_bytes()) as Key
}

/// Hashes a feature template number together with the template's values.
#[inline]
pub fn hash_feature<const N: usize>(template: u32, values: [Key; N]) -> Key {
    const MULTIPLIER: u64 = 0x9E37_79B9_7F4A_7C15;
    let start = u64::from(template + 1).wrapping_mul(MULTIPLIER);
    let mixed = values.into_iter().fold(start, |state, value| {
        (state.rotate_left(29) ^ u64::from(value)).wrapping_mul(MULTIPLIER)
    });
    (mixed >> 32) as Key
}
