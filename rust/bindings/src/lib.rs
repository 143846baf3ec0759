//! `cptm_rs._native`: type and error conversion, GIL release and signal handling only.

// PyO3 passes arguments by value.
#![allow(clippy::needless_pass_by_value)]

mod analysis;
mod cleaning;
mod cooccurrence;
mod errors;
mod evidence;
mod job;
mod language;
mod memory;
mod multinomial_mixture;
mod output;
mod readers;
mod sampler;
mod tagger;
mod terms;
mod tokens;

use pyo3::prelude::*;

/// Faster than the system allocator for short strings, and it backs large tables with huge pages.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::analysis::{compute_word_likelihoods, draw_word_topics, infer_topic_counts};
    #[pymodule_export]
    use crate::cleaning::{TextScan, count_spaced_phrases, respell_phrases, scan_texts};
    #[pymodule_export]
    use crate::cooccurrence::{Cooccurrences, count_cooccurrences};
    #[pymodule_export]
    use crate::language::LanguageIdentifier;
    #[pymodule_export]
    use crate::memory::{MemoryStatus, get_memory_status};
    #[pymodule_export]
    use crate::multinomial_mixture::sample_multinomial_mixture;
    #[pymodule_export]
    use crate::output::{Assignments, SamplerOutput, TopicTable, join_outputs};
    #[pymodule_export]
    use crate::readers::{XmlBatch, XmlFile, XmlSpeech, read_xml};
    #[pymodule_export]
    use crate::sampler::{
        Sampler, compute_group_boundaries, estimate_memory, get_instruction_sets,
    };
    #[pymodule_export]
    use crate::tagger::{
        LemmaCorrection, TaggedBatch, TaggerModel, TaggerSession, digest_texts, normalize,
        train_tagger,
    };

    #[pymodule_export]
    use crate::evidence::{Evidence, UnitTerms, compare_groups};
    #[pymodule_export]
    use crate::terms::{PhraseEntries, TermCounts, count_terms, find_phrases};

    #[pymodule_export]
    use crate::tokens::{
        NameCandidates, NameMatches, RowAssignments, SparseRows, assign_to_rows,
        compute_row_topics, count_groups, count_indices, find_entries, find_name_candidates,
        match_names,
    };

    #[pymodule_export]
    const MAX_TOKENS: usize = cptm_core::MAX_TOKENS;
    #[pymodule_export]
    const MAX_TOPICS: usize = cptm_core::MAX_TOPICS;
    #[pymodule_export]
    #[expect(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
