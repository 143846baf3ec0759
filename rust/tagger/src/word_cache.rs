//! A per-thread cache of tokenized chunks and word scores. It does not affect results.

use std::num::NonZeroU32;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::key::Key;
use crate::model::Model;
use crate::spelling::{Case, is_long_word, normalize};
use crate::tokenize::{BoundaryRole, Chunk, Tokenizer};
use crate::upos::Upos;
use crate::weights::Scores;
use crate::word_features::{self, WINDOW_SIZE, WordAttributes};

pub type WordId = u32;

/// The ID of the empty word, which pads each sentence.
pub const PADDING: WordId = 0;

/// The per-word data that the tagging loop reads, in one cache line.
#[repr(align(64))]
pub struct Word {
    pub attributes: WordAttributes,
    pub role: BoundaryRole,
    pub case: Case,
    pub is_long: bool,
    pub is_emphatic_uppercase: bool,
    /// The ID of the truecased word, computed on first use.
    truecased: Option<WordId>,
    /// The lexicon entry indices for the word's two most recent tags.
    pub entries: [Option<(Upos, u32)>; 2],
}

/// A node in the linked list of a chunk's words. `next` is a 1-based index into `chunk_tails`.
#[derive(Clone, Copy)]
pub struct ChunkWord {
    pub id: WordId,
    pub role: BoundaryRole,
    next: Option<NonZeroU32>,
}

#[derive(Default)]
pub struct WordCache {
    pub words: Vec<Word>,
    /// Each word's summed weights for each window index.
    pub scores: Vec<[Scores; WINDOW_SIZE]>,
    pub spellings: Vec<Box<str>>,
    // Keyed by 64-bit hashes to avoid a string comparison. With a million distinct words, the
    // probability of any collision is 3e-8.
    ids: HashMap<u64, WordId>,
    chunks: HashMap<u64, ChunkWord>,
    chunk_tails: Vec<ChunkWord>,
    /// Reusable buffer for the features of one word.
    features: Vec<(usize, Key)>,
}

impl WordCache {
    pub fn new(model: &Model) -> Self {
        let mut cache = Self::default();
        cache.intern(model, "");
        cache
    }

    /// Returns a size measure that is proportional to the memory in use.
    pub fn size(&self) -> usize {
        self.words.len() + (self.chunks.len() + self.chunk_tails.len()) / 8
    }

    pub fn intern(&mut self, model: &Model, spelling: &str) -> WordId {
        *self.ids.entry(xxh3_64(spelling.as_bytes())).or_insert_with(|| {
            let word = normalize(spelling);
            self.features.clear();
            let collect = |window_index, key| self.features.push((window_index, key));
            let mut attributes = word_features::extract_word_features(
                &word,
                &model.dictionary,
                &model.clusters,
                collect,
            );
            model.weights.preload(self.features.iter().map(|&(_, key)| key));
            let mut scores = [Scores::default(); WINDOW_SIZE];
            for &(window_index, key) in &self.features {
                model.weights.accumulate(&mut scores[window_index], key);
            }
            if !model.is_trained() {
                attributes.fixed_tag =
                    Some(word_features::get_non_word_tag(&word).unwrap_or(Upos::X));
            }
            self.words.push(Word {
                attributes,
                role: BoundaryRole::classify(&word),
                case: Case::classify(&word),
                is_long: is_long_word(&word),
                is_emphatic_uppercase: model.dictionary.is_emphatic_uppercase(&word),
                truecased: None,
                entries: [None; 2],
            });
            self.scores.push(scores);
            self.spellings.push(spelling.into());
            (self.words.len() - 1) as WordId
        })
    }

    /// Returns the first word of `chunk` if the chunk is cached.
    #[inline]
    pub fn get_chunk(&self, chunk: &Chunk) -> Option<ChunkWord> {
        self.chunks.get(&chunk.hash).copied()
    }

    /// Tokenizes and caches `chunk`. Returns its first word, or `None` if it has no visible text.
    #[cold]
    pub fn insert_chunk(
        &mut self,
        model: &Model,
        tokenizer: &Tokenizer,
        chunk: &Chunk,
    ) -> Option<ChunkWord> {
        let mut ids = Vec::new();
        tokenizer.split(&String::from_utf8_lossy(chunk.bytes), |word| {
            ids.push(self.intern(model, word));
        });
        let first = ids.into_iter().rfold(None, |tail, id| {
            let next = tail.and_then(|tail| {
                self.chunk_tails.push(tail);
                NonZeroU32::new(self.chunk_tails.len() as u32)
            });
            Some(ChunkWord { id, role: self.words[id as usize].role, next })
        })?;
        self.chunks.insert(chunk.hash, first);
        Some(first)
    }

    #[inline]
    pub fn get_next_word(&self, word: ChunkWord) -> Option<ChunkWord> {
        Some(self.chunk_tails[word.next?.get() as usize - 1])
    }

    pub fn intern_truecased(&mut self, model: &Model, id: WordId) -> WordId {
        let truecased = self.words[id as usize].truecased.unwrap_or_else(|| {
            let spelling = model.dictionary.truecase(&normalize(&self.spellings[id as usize]));
            self.intern(model, &spelling)
        });
        self.words[id as usize].truecased = Some(truecased);
        truecased
    }
}
