//! Selection of the phrases that several units use.

use std::cmp::Reverse;

use cptm_job::Job;
use foldhash::HashMap;

use crate::{Error, Phrase, Text};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FrequentPhrase {
    pub phrase: Phrase,
    /// The lexicon entries of an occurrence; those of the majority, if there is one.
    pub entries: [u32; 2],
}

#[derive(Default)]
struct Usage {
    count: u32,
    /// The first two distinct units.
    units: [u32; 2],
    /// Saturates at 3.
    unit_count: u8,
    /// The candidate and the counter of the Boyer-Moore majority vote.
    entries: [u32; 2],
    votes: u32,
}

impl Usage {
    fn add(&mut self, unit: u32, entries: [u32; 2]) {
        self.count = self.count.saturating_add(1);
        let seen = usize::from(self.unit_count);
        if seen <= self.units.len() && !self.units[..seen].contains(&unit) {
            if let Some(slot) = self.units.get_mut(seen) {
                *slot = unit;
            }
            self.unit_count += 1;
        }
        if self.votes == 0 {
            self.entries = entries;
        }
        self.votes = self.votes.saturating_add_signed(if self.entries == entries { 1 } else { -1 });
    }
}

/// Returns the phrases that three or more units use, by descending frequency.
///
/// `row_units` gives each row's unit, such as its speaker.
pub fn find_phrases(
    text: &Text,
    row_units: &[u32],
    job: &Job,
) -> Result<Vec<FrequentPhrase>, Error> {
    text.validate()?;
    if row_units.len() != text.row_count() {
        return Err(Error::Inconsistent("row_units"));
    }
    let mut usages = HashMap::<Phrase, Usage>::default();
    let mut uses = Vec::new();
    for (row, &unit) in row_units.iter().enumerate() {
        job.check()?;
        // A separate loop of lookups lets their cache misses overlap.
        text.scan_row(row, |_, phrase| uses.extend(phrase));
        for (phrase, entries) in uses.drain(..) {
            usages.entry(phrase).or_default().add(unit, entries);
        }
    }
    let mut shared: Vec<_> =
        usages.into_iter().filter(|(_, usage)| usage.unit_count == 3).collect();
    shared.sort_unstable_by_key(|(phrase, usage)| (Reverse(usage.count), *phrase));
    Ok(shared
        .into_iter()
        .map(|(phrase, usage)| FrequentPhrase { phrase, entries: usage.entries })
        .collect())
}
