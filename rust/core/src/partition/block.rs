//! A block: the tokens that one thread resamples in one task, in processing order.
//!
//! Tokens are grouped by word, so a word's sparse counts are unpacked once per block. Up to
//! [`MAX_LANES`] words are open at a time, one per lane. A step takes one token from each lane. Its
//! tokens are from distinct documents, unless a document has [`LONG_DOCUMENT_TOKENS`] tokens.

use std::ops::Range;

use crate::counts::{Entry, SparseRow};
use crate::simd::{ByTopic, Row, WIDTH, iter_set_bits, prefetch};

pub const MAX_LANES: usize = WIDTH;
/// Minimum token count in a block at which a document may occupy several lanes of one step. Its
/// counts are then no more stale, relative to their size, than the topic totals.
const LONG_DOCUMENT_TOKENS: u32 = 512;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Token {
    word: u32,
    document: u32,
}

impl Token {
    pub fn new(word: u32, document: usize) -> Self {
        Self { word, document: document as u32 }
    }

    pub fn word(self) -> u32 {
        self.word
    }

    pub fn document(self) -> u32 {
        self.document
    }
}

/// A block's tokens, sorted by word and then by document.
#[derive(Debug, Default)]
pub struct SortedTokens {
    pub documents: Vec<u32>,
    /// Each word's end offset in `documents`.
    pub word_ends: Vec<usize>,
}

/// The lanes that one step uses, as bit masks.
#[derive(Debug, Clone, Copy, Default)]
pub struct Step {
    /// Lanes that have a token.
    pub active: u16,
    /// Lanes whose token is the first of a new word.
    pub opening: u16,
}

#[inline(always)]
pub fn iter_lanes(lanes: u16) -> impl Iterator<Item = usize> {
    iter_set_bits(lanes.into()).map(|lane| lane % MAX_LANES)
}

/// Each token's document index as two 16-bit halves. `upper` is empty if all its values are zero.
#[derive(Debug, Default)]
pub struct DocumentIndices {
    lower: Vec<u16>,
    upper: Vec<u16>,
    bound: usize,
}

impl DocumentIndices {
    /// Returns an exclusive upper bound of the indices.
    pub fn bound(&self) -> usize {
        self.bound
    }

    /// Returns the document of the token at `index`, or 0 past the last token.
    #[inline(always)]
    pub fn get(&self, index: usize) -> usize {
        let half = |halves: &[u16]| halves.get(index).map_or(0, |&half| usize::from(half));
        half(&self.upper) << 16 | half(&self.lower)
    }

    /// Returns the documents of [`WIDTH`] tokens from `start`.
    #[inline(always)]
    pub fn row(&self, start: usize) -> Row<u32> {
        match self.lower.get(start..).and_then(<[u16]>::first_chunk::<WIDTH>) {
            Some(lower) if self.upper.is_empty() => lower.map(u32::from),
            _ => self.get_wide_row(start),
        }
    }

    #[inline(always)]
    pub fn prefetch(&self, index: usize) {
        prefetch(self.lower.as_ptr().wrapping_add(index), 1);
    }

    #[cold]
    #[inline(never)]
    fn get_wide_row(&self, start: usize) -> Row<u32> {
        std::array::from_fn(|index| self.get(start + index) as u32)
    }
}

#[derive(Debug, Default)]
pub struct Block {
    pub documents: DocumentIndices,
    pub topics: Vec<u16>,
    pub n_lanes: usize,
    pub steps: Vec<Step>,
    /// Word indices in the order in which they are opened.
    pub words: Vec<u32>,
}

impl Block {
    /// Schedules `tokens` on `n_lanes` lanes and assigns each the topic `initial_topic()`.
    pub fn new(tokens: Vec<Token>, n_lanes: usize, mut initial_topic: impl FnMut() -> u16) -> Self {
        Self::from_sorted(&sort_by_word(tokens), n_lanes, |_| initial_topic())
    }

    /// Like [`Self::new`]. `initial_topic` gets each token's index in `tokens`, in processing order.
    pub fn from_sorted(
        tokens: &SortedTokens,
        n_lanes: usize,
        mut initial_topic: impl FnMut(usize) -> u16,
    ) -> Self {
        let SortedTokens { documents, word_ends: ends } = tokens;
        let n_tokens = documents.len();
        let mut lengths = vec![0; documents.iter().max().map_or(0, |&last| last as usize + 1)];
        for &document in documents {
            lengths[document as usize] += 1;
        }
        let mut free_from_step = vec![0; lengths.len()];

        let starts = std::iter::once(&0).chain(ends);
        let by_word = starts.zip(ends).map(|(&start, &end)| start..end);
        let mut pending_words = by_word.zip(0..).filter(|(tokens, _)| !tokens.is_empty());
        let mut queues: Vec<(Range<usize>, Option<u32>)> = vec![(0..0, None); n_lanes];
        let mut topics = Vec::with_capacity(n_tokens);
        let (mut order, mut steps, mut words) = (Vec::with_capacity(n_tokens), vec![], vec![]);
        while order.len() < n_tokens {
            let (mut step, step_index) = (Step::default(), steps.len() as u32);
            for (lane, (queue, unopened)) in queues.iter_mut().enumerate() {
                if queue.start == queue.end {
                    let Some((tokens, word)) = pending_words.next() else { continue };
                    (*queue, *unopened) = (tokens, Some(word));
                }
                let is_free =
                    |token: usize| free_from_step[documents[token] as usize] <= step_index;
                let token = if is_free(queue.start) {
                    queue.next()
                } else if is_free(queue.end - 1) {
                    queue.next_back()
                } else {
                    None
                };
                let Some(token) = token else { continue };
                let document = documents[token];
                topics.push(initial_topic(token));
                free_from_step[document as usize] =
                    step_index + u32::from(lengths[document as usize] < LONG_DOCUMENT_TOKENS);
                order.push(document);
                step.active |= 1 << lane;
                if let Some(word) = unopened.take() {
                    step.opening |= 1 << lane;
                    words.push(word);
                }
            }
            steps.push(step);
        }
        steps.shrink_to_fit();
        words.shrink_to_fit();
        let halves = |shift: u32| order.iter().map(|document| (document >> shift) as u16).collect();
        let upper = if lengths.len() > 1 << 16 { halves(16) } else { Vec::new() };
        Self {
            documents: DocumentIndices { lower: halves(0), upper, bound: lengths.len() },
            topics,
            n_lanes,
            steps,
            words,
        }
    }

    /// Adds a block's tokens to their words' rows and to the totals.
    pub fn count_words(&self, words: &mut [SparseRow], totals: &mut ByTopic<u32>) {
        self.for_each_word(|token, word| {
            let (row, topic) = (&mut words[word], usize::from(self.topics[token]));
            match row.binary_search_by_key(&(topic as u16), |entry| entry.topic) {
                Ok(index) => row[index].count += 1,
                Err(index) => {
                    // Rows rarely grow later, so doubling the capacity would waste memory.
                    if row.len() == row.capacity() {
                        row.reserve_exact(4 + row.len() / 4);
                    }
                    row.insert(index, Entry { topic: topic as u16, count: 1 });
                }
            }
            totals[topic] += 1;
        });
    }

    /// Calls `visit` with each token's index and word.
    #[inline(always)]
    fn for_each_word(&self, mut visit: impl FnMut(usize, usize)) {
        let (mut open_words, mut words, mut token) = ([0; MAX_LANES], self.words.iter(), 0);
        for step in &self.steps {
            for (lane, &word) in iter_lanes(step.opening).zip(&mut words) {
                open_words[lane] = word as usize;
            }
            for lane in iter_lanes(step.active) {
                visit(token, open_words[lane]);
                token += 1;
            }
        }
    }

    /// Replaces each token's topic, in the order of [`Self::assignments`].
    pub fn relabel(&mut self, mut new_topic: impl FnMut(u16) -> u16) {
        self.topics.iter_mut().for_each(|topic| *topic = new_topic(*topic));
    }

    /// Iterates over the tokens and their current topics.
    pub fn assignments(&self) -> impl Iterator<Item = (Token, usize)> {
        let (mut open_words, mut opened) = ([0; MAX_LANES], 0);
        let (mut next_step, mut lanes) = (0, 0_u16);
        self.topics.iter().enumerate().map(move |(index, &topic)| {
            if lanes == 0 {
                let step = self.steps[next_step];
                for lane in iter_lanes(step.opening) {
                    open_words[lane] = self.words[opened];
                    opened += 1;
                }
                (next_step, lanes) = (next_step + 1, step.active);
            }
            let word = open_words[lanes.trailing_zeros() as usize];
            lanes &= lanes - 1;
            (Token::new(word, self.documents.get(index)), topic.into())
        })
    }
}

/// Sorts `tokens` with a counting sort.
fn sort_by_word(tokens: Vec<Token>) -> SortedTokens {
    let n_words = tokens.iter().map(|token| token.word as usize + 1).max().unwrap_or(0);
    let mut next = vec![0; n_words];
    for token in &tokens {
        next[token.word as usize] += 1;
    }
    next.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
    let mut documents = vec![0; tokens.len()];
    for token in tokens {
        documents[next[token.word as usize]] = token.document;
        next[token.word as usize] += 1;
    }
    let mut start = 0;
    for &end in &next {
        documents[std::mem::replace(&mut start, end)..end].sort_unstable();
    }
    SortedTokens { documents, word_ends: next }
}
