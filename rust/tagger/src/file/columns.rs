//! A compressible encoding of hash tables.
//!
//! Entries are sorted, keys are delta-coded, and the fixed-width records are transposed into byte
//! columns. Each column then has a narrow distribution, which Deflate's Huffman codes exploit.

use std::io::{Error, ErrorKind, Result};

use borsh::{BorshDeserialize, BorshSerialize};

#[derive(BorshSerialize, BorshDeserialize)]
pub struct Columns(Vec<Vec<u8>>);

impl Columns {
    /// Encodes `entries`, whose values must all serialize to the same number of bytes.
    pub fn encode<K: Into<u64>, V: BorshSerialize>(entries: impl Iterator<Item = (K, V)>) -> Self {
        let mut entries: Vec<_> = entries.map(|(key, value)| (key.into(), value)).collect();
        entries.sort_unstable_by_key(|(key, _)| *key);
        let (mut columns, mut previous_key) = (Vec::new(), 0);
        for (key, value) in entries {
            let record = borsh::to_vec(&(key - previous_key, value)).expect("writes to memory");
            columns.resize_with(record.len(), Vec::new);
            for (column, byte) in columns.iter_mut().zip(record) {
                column.push(byte);
            }
            previous_key = key;
        }
        Self(columns)
    }

    pub fn decode<K: TryFrom<u64>, V: BorshDeserialize>(&self) -> Result<Vec<(K, V)>> {
        let (width, row_count) = (self.0.len(), self.0.first().map_or(0, Vec::len));
        if self.0.iter().any(|column| column.len() != row_count) {
            return Err(ErrorKind::InvalidData.into());
        }
        let (mut record, mut key) = (vec![0; width], 0u64);
        let decode_row = |row: usize| {
            for (byte, column) in record.iter_mut().zip(&self.0) {
                *byte = column[row];
            }
            let (delta, value): (u64, V) = borsh::from_slice(&record)?;
            key = key.wrapping_add(delta);
            Ok((K::try_from(key).map_err(|_| Error::from(ErrorKind::InvalidData))?, value))
        };
        (0..row_count).map(decode_row).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::Columns;

    #[test]
    fn decode_returns_the_encoded_entries_in_key_order() {
        let mut rng = fastrand::Rng::with_seed(0);
        for size in [0, 1, 1000] {
            let table: BTreeMap<u32, [i8; 2]> =
                (0..size).map(|_| (rng.u32(..), [rng.i8(..), rng.i8(..)])).collect();
            let columns = Columns::encode(table.clone().into_iter().rev());
            assert_eq!(columns.decode::<u32, [i8; 2]>().unwrap(), Vec::from_iter(table));
        }
    }
}
