//! Parallel tagging of a corpus in batches.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cptm_job::{Cancelled, Job};
use indexmap::set::{IndexSet, Slice};
use rayon::prelude::*;

use crate::model::Model;
use crate::text::Text;
use crate::tokenize::{Tokenizer, TokenizerRules};
use crate::worker::{LexiconEntry, TaskOutput, Worker};

/// The approximate size of the group of texts that a thread takes at a time.
const TASK_BYTES: usize = 32 * 1024;

/// The concatenated tokens of one batch of texts.
#[derive(Debug, Default, PartialEq)]
pub struct TaggedBatch {
    /// Each token's index in the session's lexicon.
    pub entries: Vec<u32>,
    pub starts_sentence: Vec<bool>,
    /// The number of tokens in each text.
    pub lengths: Vec<usize>,
}

/// The state of tagging one corpus. Results are independent of thread count and batch sizes.
pub struct Session {
    model: Arc<Model>,
    tokenizer: Tokenizer,
    workers: Vec<Worker>,
    /// For each worker, the lexicon index of each worker-local entry index.
    lexicon_indices: Vec<Vec<u32>>,
    lexicon: IndexSet<LexiconEntry, foldhash::fast::RandomState>,
}

impl Session {
    #[must_use]
    pub fn new(model: Arc<Model>, rules: TokenizerRules) -> Self {
        let tokenizer = Tokenizer::new(rules, &model.punctuated_words);
        Self {
            model,
            tokenizer,
            workers: Vec::new(),
            lexicon_indices: Vec::new(),
            lexicon: IndexSet::default(),
        }
    }

    /// Tags `texts` on the current rayon pool and advances `job` by one per text.
    ///
    /// The session must not be reused after cancellation.
    pub fn tag_batch(&mut self, texts: &[Text], job: &Job) -> Result<TaggedBatch, Cancelled> {
        let tasks = split_into_tasks(texts);
        let worker_count = rayon::current_num_threads().min(tasks.len()).max(self.workers.len());
        self.workers.resize_with(worker_count, || Worker::new(&self.model));
        self.lexicon_indices.resize(worker_count, Vec::new());

        let next_task = AtomicUsize::new(0);
        let run_worker = |(worker_index, worker): (usize, &mut Worker)| {
            let mut completed = Vec::new();
            loop {
                let task_index = next_task.fetch_add(1, Relaxed);
                let Some(task) = tasks.get(task_index) else {
                    return Ok(completed);
                };
                let mut output = TaskOutput::default();
                for text in *task {
                    worker.tag(&self.model, &self.tokenizer, text, &mut output, job)?;
                }
                job.advance(task.len() as u64)?;
                completed.push((task_index, worker_index, output));
            }
        };
        let completed: Result<Vec<_>, _> =
            self.workers.par_iter_mut().enumerate().map(run_worker).collect();
        let mut outputs: Vec<_> = completed?.into_iter().flatten().collect();
        outputs.sort_unstable_by_key(|(task_index, ..)| *task_index);
        for (_, worker, output) in &mut outputs {
            job.check()?;
            let indices =
                output.new_entries.drain(..).map(|entry| self.lexicon.insert_full(entry).0);
            self.lexicon_indices[*worker].extend(indices.map(|index| index as u32));
        }
        outputs.par_iter_mut().for_each(|(_, worker, output)| {
            let indices = &self.lexicon_indices[*worker];
            output.entries.iter_mut().for_each(|entry| *entry = indices[*entry as usize]);
        });
        let size = outputs.iter().map(|(.., output)| output.entries.len()).sum();
        let (mut entries, mut starts_sentence) =
            (Vec::with_capacity(size), Vec::with_capacity(size));
        let mut lengths = Vec::with_capacity(texts.len());
        for (.., output) in outputs {
            entries.extend(output.entries);
            starts_sentence.extend(output.starts_sentence);
            lengths.extend(output.lengths);
        }
        Ok(TaggedBatch { entries, starts_sentence, lengths })
    }

    /// Returns the entries of all batches so far, in order of first occurrence.
    #[must_use]
    pub fn lexicon(&self) -> &Slice<LexiconEntry> {
        self.lexicon.as_slice()
    }
}

fn split_into_tasks<'a, 'b>(texts: &'a [Text<'b>]) -> Vec<&'a [Text<'b>]> {
    let mut bytes = 0;
    let ends_task = |text: &Text| {
        bytes = if bytes >= TASK_BYTES { 0 } else { bytes } + text.size() + 1;
        bytes >= TASK_BYTES
    };
    texts.split_inclusive(ends_task).collect()
}
