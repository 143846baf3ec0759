//! Counts of known terms in each row.

use cptm_job::Job;
use foldhash::HashMap;

use crate::{Error, Phrase, Text};

/// A matrix of rows by terms, in compressed sparse row format. A row's terms are unsorted.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct TermCounts {
    pub offsets: Vec<usize>,
    pub terms: Vec<u32>,
    pub counts: Vec<u32>,
}

/// Counts the words and `phrases` of each row. Phrase `i` is the term `text.word_count + i`.
pub fn count_terms(text: &Text, phrases: &[Phrase], job: &Job) -> Result<TermCounts, Error> {
    text.validate()?;
    let phrase_terms: HashMap<_, _> =
        phrases.iter().copied().zip(text.word_count as u32..).collect();
    let mut row_counts = vec![0; text.word_count + phrases.len()];
    let mut table = TermCounts { offsets: vec![0], ..TermCounts::default() };
    for row in 0..text.row_count() {
        job.check()?;
        let mut add_term = |term: u32| {
            if row_counts[term as usize] == 0 {
                table.terms.push(term);
            }
            row_counts[term as usize] += 1;
        };
        text.scan_row(row, |word, phrase| {
            add_term(word);
            if let Some(&term) = phrase.and_then(|(phrase, _)| phrase_terms.get(&phrase)) {
                add_term(term);
            }
        });
        let row_terms = &table.terms[table.counts.len()..];
        table
            .counts
            .extend(row_terms.iter().map(|&term| std::mem::take(&mut row_counts[term as usize])));
        table.offsets.push(table.terms.len());
    }
    Ok(table)
}
