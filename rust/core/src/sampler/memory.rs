//! An estimate of a fit's peak memory, computed before anything is allocated.

use crate::counts::{Cell, DenseCell, Entry, FloatCell, SparseCell};
use crate::error::Error;
use crate::partition::{DocumentStorage, Shard};
use crate::sampler::SamplerConfig;
use crate::sampler::merge::count_topics_after;
use crate::simd::WIDTH;

const TOKEN_BYTES: usize = 5;
/// Fixed cost per word: its empty count row, its grid location and its row in the average.
const WORD_BYTES: usize = 64;
/// Cost per entry of an average, which is copied while a state is added.
const MEAN_BYTES: usize = 12;
/// Cost per non-zero count in SCVB0, including its share of the runs.
const ENTRY_BYTES: usize = 10;
/// Cost per pair of topics while merges are planned, with a few partial sums alive at once.
const OVERLAP_BYTES: usize = 64;

/// Estimates the peak memory of one shard, in bytes.
pub fn estimate_memory(shard: &Shard<'_>, config: &SamplerConfig) -> Result<usize, Error> {
    config.validate()?;
    let (layout, n_topics) = (config.choose_layout(shard.lengths), config.n_topics);
    let (counts, entry_bytes) = (&shard.topic_words, size_of::<Entry>());
    let document_entries: usize = counts.lengths().map(|length| length.min(n_topics)).sum();
    let documents = match layout.storage {
        DocumentStorage::Dense16 => {
            compute_table_bytes::<DenseCell<u16>>(counts.n_documents(), n_topics)
        }
        DocumentStorage::Dense32 => {
            compute_table_bytes::<DenseCell<u32>>(counts.n_documents(), n_topics)
        }
        DocumentStorage::Sparse => {
            compute_table_bytes::<SparseCell>(counts.n_documents(), n_topics)
                + (document_entries + 16 * counts.n_documents()) * 4
        }
    };
    let word_entries: usize = counts.count_words().iter().map(|&n| n_topics.min(n as usize)).sum();
    let words = counts.n_words() * WORD_BYTES + word_entries * entry_bytes;
    let topics = counts.lengths().sum::<usize>() * TOKEN_BYTES + document_entries * MEAN_BYTES / 2;
    // Most opinion tokens need their own entry in a count row, an average and the assignments.
    let opinions = shard.opinion_words.map_or(0, |words| {
        let chains = 1 + usize::from(words.held_out.is_some());
        words.counts.lengths().sum::<usize>() * (chains * (TOKEN_BYTES + entry_bytes) + MEAN_BYTES)
    });
    let gibbs = if config.samples.is_empty() { 0 } else { documents + words + topics };
    let rounded = if config.samples.is_empty() && opinions > 0 { documents } else { 0 };
    let scvb = estimate_scvb_memory(shard, config, layout.n_groups);
    Ok(gibbs.max(scvb + rounded) + opinions)
}

/// SCVB0 frees its tables before the Gibbs chain allocates its own.
fn estimate_scvb_memory(shard: &Shard<'_>, config: &SamplerConfig, n_groups: usize) -> usize {
    if config.n_passes == 0 {
        return 0;
    }
    let counts = &shard.topic_words;
    // A shard of several also holds one bundle of words in serialized form.
    let n_bundles = n_groups.min(shard.groups.len() + 2);
    let n_rows = counts.n_documents() + counts.n_words() * n_bundles / n_groups;
    let row_bytes = |n_topics: usize| n_topics.div_ceil(WIDTH) * size_of::<FloatCell>();
    let n_topics = count_topics_after(config, 0);
    let n_summed_rows =
        if config.samples.is_empty() { n_rows } else { n_rows - counts.n_documents() };
    let n_entries: usize =
        (0..counts.n_documents()).map(|document| counts.entries(document).count()).sum();
    let overlaps = if n_topics > config.n_topics { n_topics.pow(2) * OVERLAP_BYTES } else { 0 };
    n_rows * row_bytes(n_topics)
        + n_summed_rows * row_bytes(config.n_topics)
        + counts.n_words() * WORD_BYTES
        + n_entries * ENTRY_BYTES
        + overlaps
}

fn compute_table_bytes<C: Cell>(n_documents: usize, n_topics: usize) -> usize {
    n_documents * C::cells_per_document(n_topics) * size_of::<C>()
}
