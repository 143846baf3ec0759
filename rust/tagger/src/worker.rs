//! Single-threaded tagging.

use std::{array, mem};

use cptm_job::{Cancelled, Job};
use fearless_simd::{Level, dispatch};
use foldhash::HashMap;

use crate::context_features::{History, extract_context_features};
use crate::model::Model;
use crate::spelling::{Case, is_headline, normalize};
use crate::text::Text;
use crate::tokenize::{Chunks, SentenceSplitter, Tokenizer};
use crate::upos::Upos;
use crate::weights::{Scores, WEIGHT_SCALE};
use crate::word_cache::{PADDING, WordCache, WordId};
use crate::word_features::{WINDOW_RADIUS, WINDOW_SIZE};

/// The `WordCache::size` (about 150 MB) above which the cache is cleared.
const MAX_CACHE_SIZE: usize = 400_000;

/// The number of chunks looked up together, so that their cache misses overlap.
const LOOKAHEAD_CHUNKS: usize = 64;
/// If the word features alone give a tag this margin, the context features are skipped.
const EARLY_EXIT_MARGIN: i16 = 4 * WEIGHT_SCALE;

/// A row of the lexicon.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct LexiconEntry {
    pub word: Box<str>,
    pub lemma: Box<str>,
    pub upos: Upos,
}

/// The tokens of one task, as worker-local entry indices.
#[derive(Default)]
pub struct TaskOutput {
    /// The entries that the worker first saw in this task, in order of first occurrence.
    pub new_entries: Vec<LexiconEntry>,
    pub entries: Vec<u32>,
    pub starts_sentence: Vec<bool>,
    pub lengths: Vec<usize>,
}

/// The original word, the truecased word and the tag.
type Token = (WordId, WordId, Upos);

pub struct Worker {
    cache: WordCache,
    entry_count: u32,
    entry_indices: HashMap<Token, u32>,
    /// The original words of the current sentence.
    original: Vec<WordId>,
    /// The truecased words of the current sentence, with padding at both ends.
    truecased: Vec<WordId>,
    /// The scores that the word features give each word of the current sentence.
    word_scores: Vec<Scores>,
    instruction_set: Level,
}

impl Worker {
    pub fn new(model: &Model) -> Self {
        Self {
            cache: WordCache::new(model),
            entry_count: 0,
            entry_indices: HashMap::default(),
            original: Vec::new(),
            truecased: Vec::new(),
            word_scores: Vec::new(),
            instruction_set: Level::new(),
        }
    }

    pub fn tag(
        &mut self,
        model: &Model,
        tokenizer: &Tokenizer,
        text: &Text,
        output: &mut TaskOutput,
        job: &Job,
    ) -> Result<(), Cancelled> {
        let start = output.entries.len();
        let mut splitter = SentenceSplitter::default();
        let mut push = |worker: &mut Self, id, role, follows_blank_line| {
            if splitter.advance(role, follows_blank_line) {
                worker.tag_sentence(model, output);
            }
            worker.original.push(id);
        };
        match *text {
            Text::Raw(bytes) => {
                let mut chunks = Chunks(bytes);
                let mut lookahead = Vec::with_capacity(LOOKAHEAD_CHUNKS);
                while !chunks.0.is_empty() {
                    self.trim_cache_and_poll(model, job)?;
                    lookahead
                        .extend(chunks.by_ref().take(LOOKAHEAD_CHUNKS).map(|chunk| (chunk, None)));
                    for (chunk, word) in &mut lookahead {
                        *word = self.cache.get_chunk(chunk);
                    }
                    for (chunk, word) in lookahead.drain(..) {
                        let mut next =
                            word.or_else(|| self.cache.insert_chunk(model, tokenizer, &chunk));
                        let mut follows_blank_line = chunk.follows_blank_line;
                        while let Some(word) = next {
                            push(self, word.id, word.role, mem::take(&mut follows_blank_line));
                            next = self.cache.get_next_word(word);
                        }
                    }
                }
            }
            Text::Words(words) => {
                for word in words {
                    self.trim_cache_and_poll(model, job)?;
                    let id = self.cache.intern(model, word);
                    push(self, id, self.cache.words[id as usize].role, false);
                }
            }
        }
        self.tag_sentence(model, output);
        output.lengths.push(output.entries.len() - start);
        Ok(())
    }

    /// Clears the cache if it exceeds `MAX_CACHE_SIZE`, then checks for cancellation.
    #[inline]
    fn trim_cache_and_poll(&mut self, model: &Model, job: &Job) -> Result<(), Cancelled> {
        if self.cache.size() > MAX_CACHE_SIZE {
            self.clear_cache(model);
        }
        job.check()
    }

    #[cold]
    fn clear_cache(&mut self, model: &Model) {
        let old_cache = mem::replace(&mut self.cache, WordCache::new(model));
        self.entry_indices.clear();
        for id in &mut self.original {
            *id = self.cache.intern(model, &old_cache.spellings[*id as usize]);
        }
    }

    fn tag_sentence(&mut self, model: &Model, output: &mut TaskOutput) {
        self.truecase_sentence(model);
        dispatch!(self.instruction_set, _ => self.tag_truecased_words(model, output));
        self.original.clear();
    }

    #[expect(clippy::inline_always, reason = "each instruction set needs its own copy")]
    #[inline(always)]
    fn tag_truecased_words(&mut self, model: &Model, output: &mut TaskOutput) {
        // A separate loop without branches lets the cache misses overlap.
        self.word_scores.clear();
        for window in self.truecased.array_windows::<WINDOW_SIZE>() {
            let mut scores = Scores::default();
            for (window_index, &id) in window.iter().enumerate() {
                scores.merge(&self.cache.scores[id as usize][window_index]);
            }
            self.word_scores.push(scores);
        }
        let mut history = History::START;
        for position in 0..self.original.len() {
            let window: [WordId; WINDOW_SIZE] =
                array::from_fn(|window_index| self.truecased[position + window_index]);
            let upos = match self.cache.words[window[WINDOW_RADIUS] as usize].attributes.fixed_tag {
                Some(upos) => upos,
                None => self.predict_tag(model, self.word_scores[position], window, history),
            };
            history.push(upos);
            let entry = self.get_entry_index(
                model,
                (self.original[position], window[WINDOW_RADIUS], upos),
                output,
            );
            output.entries.push(entry);
            output.starts_sentence.push(position == 0);
        }
    }

    /// Fills `truecased` from `original`, restoring the case of headlines and emphatic upper case.
    fn truecase_sentence(&mut self, model: &Model) {
        let cache = &mut self.cache;
        let words = self.original.iter().map(|&id| &cache.words[id as usize]);
        let headline = is_headline(words.map(|word| (word.case, word.is_long)));
        self.truecased.clear();
        self.truecased.extend([PADDING; WINDOW_RADIUS]);
        self.truecased.extend(self.original.iter().map(|&id| {
            let word = &cache.words[id as usize];
            if word.is_emphatic_uppercase || (headline && word.case != Case::Lower) {
                cache.intern_truecased(model, id)
            } else {
                id
            }
        }));
        self.truecased.extend([PADDING; WINDOW_RADIUS]);
    }

    #[expect(clippy::inline_always, reason = "each instruction set needs its own copy")]
    #[inline(always)]
    fn predict_tag(
        &self,
        model: &Model,
        mut scores: Scores,
        window: [WordId; WINDOW_SIZE],
        history: History,
    ) -> Upos {
        if scores.has_margin(EARLY_EXIT_MARGIN) {
            return scores.argmax();
        }
        let attributes =
            array::from_fn(|index| &self.cache.words[window[index] as usize].attributes);
        let features = extract_context_features(attributes, history);
        model.weights.preload(features);
        for feature in features {
            model.weights.accumulate(&mut scores, feature);
        }
        scores.argmax()
    }

    #[inline]
    fn get_entry_index(&mut self, model: &Model, token: Token, output: &mut TaskOutput) -> u32 {
        let (original, truecased, upos) = token;
        if original != truecased {
            return self.intern_entry(model, token, output);
        }
        match self.cache.words[truecased as usize].entries {
            [Some((tag, entry)), _] | [_, Some((tag, entry))] if tag == upos => entry,
            [latest, _] => {
                let entry = self.intern_entry(model, token, output);
                self.cache.words[truecased as usize].entries = [Some((upos, entry)), latest];
                entry
            }
        }
    }

    fn intern_entry(&mut self, model: &Model, token: Token, output: &mut TaskOutput) -> u32 {
        let (original, truecased, upos) = token;
        *self.entry_indices.entry(token).or_insert_with(|| {
            let spellings = &self.cache.spellings;
            let lemma =
                model.lemmatizer.lemmatize(&normalize(&spellings[truecased as usize]), upos);
            let word = spellings[original as usize].clone();
            output.new_entries.push(LexiconEntry { word, lemma: lemma.into(), upos });
            self.entry_count += 1;
            self.entry_count - 1
        })
    }
}
