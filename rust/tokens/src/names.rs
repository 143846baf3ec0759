//! Multiword names: candidates by capitalization, and matches of a known list.

use std::ops::Range;

use foldhash::HashMap;

/// The key of a lexicon entry that is in no name.
pub const NO_KEY: u32 = u32::MAX;

const MAX_NAME_TOKENS: usize = 5;
/// A spelling in fewer rows is not a candidate.
const MIN_ROW_COUNT: u32 = 2;

/// What a lexicon entry can be in a name.
pub mod class {
    pub const NONE: u8 = 0;
    /// A word whose capital letter marks a name.
    pub const CAPITALIZED: u8 = 1;
    /// A capitalized adjective whose name ends with the next noun: "Europäische Union".
    pub const MODIFIER: u8 = 2;
    /// A word between two capitalized ones: "Bank of England".
    pub const LINK: u8 = 3;
    /// A noun or adjective that may complete one capitalized word: "Union européenne".
    pub const COMMON: u8 = 4;
}

#[derive(Debug, Clone, Copy)]
pub struct Text<'a> {
    pub entries: &'a [u32],
    /// Also true for the first token of a row.
    pub starts_sentence: &'a [bool],
    /// The ascending positions of the tokens that cannot be in a name.
    pub excluded: &'a [usize],
}

impl Text<'_> {
    /// Returns the end of the tokens from `start` that one name can span, up to `max_length`.
    fn find_limit(&self, start: usize, max_length: usize) -> usize {
        let excluded = self.excluded.get(self.excluded.partition_point(|&other| other < start));
        let end = (start + max_length).min(*excluded.unwrap_or(&self.entries.len()));
        (start + 1..end).find(|&position| self.starts_sentence[position]).unwrap_or(end)
    }

    fn find_sentence(&self, position: usize) -> Range<usize> {
        let (before, after) = self.starts_sentence.split_at(position + 1);
        let remaining = after.iter().position(|&is_start| is_start).unwrap_or(after.len());
        before.iter().rposition(|&is_start| is_start).unwrap_or(0)..position + 1 + remaining
    }
}

/// A distinct sequence of entries.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NameCandidate {
    /// The positions of its first occurrence.
    pub span: Range<usize>,
    pub count: u32,
    pub row_count: u32,
    last_row: usize,
}

/// Returns the maximal capitalized sequences that recur, in order of first occurrence.
///
/// Capitals are no evidence at the start of a sentence, or in a heading: a sentence without an
/// entry that `is_running_text`. Row `r` spans `offsets[r]..offsets[r + 1]`.
#[must_use]
pub fn find_name_candidates(
    text: Text,
    offsets: &[usize],
    classes: &[u8],
    is_running_text: &[bool],
) -> Vec<NameCandidate> {
    let mut candidates = HashMap::<&[u32], NameCandidate>::default();
    let (mut sentence, mut is_heading) = (0..0, false);
    for (row, &[mut start, row_end]) in offsets.array_windows().enumerate() {
        while start < row_end {
            if !is_capitalized(classes[text.entries[start] as usize]) {
                start += 1;
                continue;
            }
            if !sentence.contains(&start) {
                sentence = text.find_sentence(start);
                let mut entries = text.entries[sentence.clone()].iter();
                is_heading = !entries.any(|&entry| is_running_text[entry as usize]);
            }
            let length = measure_name(&text.entries[start..sentence.end], classes);
            let span = start..start + length;
            if (2..=MAX_NAME_TOKENS).contains(&length)
                && !is_heading
                && start > sentence.start
                && text.find_limit(start, length) == span.end
            {
                let first =
                    NameCandidate { span: span.clone(), count: 0, row_count: 1, last_row: row };
                let candidate = candidates.entry(&text.entries[span]).or_insert(first);
                candidate.count += 1;
                candidate.row_count += u32::from(candidate.last_row != row);
                candidate.last_row = row;
            }
            start += length;
        }
    }
    let mut recurring: Vec<_> =
        candidates.into_values().filter(|candidate| candidate.row_count >= MIN_ROW_COUNT).collect();
    recurring.sort_unstable_by_key(|candidate| candidate.span.start);
    recurring
}

fn is_capitalized(entry_class: u8) -> bool {
    matches!(entry_class, class::CAPITALIZED | class::MODIFIER)
}

/// Returns the number of tokens in the name that starts with the first of `entries`.
fn measure_name(entries: &[u32], classes: &[u8]) -> usize {
    let get_class =
        |index: usize| entries.get(index).map_or(class::NONE, |&entry| classes[entry as usize]);
    let mut length = 1;
    loop {
        match get_class(length) {
            next if is_capitalized(next) => length += 1,
            class::LINK if is_capitalized(get_class(length + 1)) => length += 2,
            class::COMMON if length == 1 || get_class(length - 1) == class::MODIFIER => {
                return length + 1;
            }
            _ => return length,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct NameMatch {
    pub start: usize,
    /// An index into the list of names.
    pub name: u32,
}

/// Returns the leftmost longest matches of `names`, which are sequences of two or more keys.
///
/// `entry_keys` gives each lexicon entry's key, or [`NO_KEY`].
#[must_use]
pub fn match_names(text: Text, entry_keys: &[u32], names: &[Vec<u32>]) -> Vec<NameMatch> {
    let indices: HashMap<&[u32], u32> = names.iter().map(Vec::as_slice).zip(0..).collect();
    let mut max_lengths = HashMap::<[u32; 2], usize>::default();
    for (&prefix, name) in names.iter().filter_map(|name| name.first_chunk().zip(Some(name))) {
        let max_length = max_lengths.entry(prefix).or_default();
        *max_length = name.len().max(*max_length);
    }
    let first_keys: foldhash::HashSet<_> = max_lengths.keys().map(|prefix| prefix[0]).collect();
    let is_first: Vec<_> = entry_keys.iter().map(|key| first_keys.contains(key)).collect();
    let get_key = |entry: &u32| entry_keys[*entry as usize];

    let (mut matches, mut keys, mut previous_end) = (Vec::new(), Vec::new(), 0);
    for (start, pair) in text.entries.array_windows::<2>().enumerate() {
        if !is_first[pair[0] as usize] || start < previous_end {
            continue;
        }
        let Some(&max_length) = max_lengths.get(&pair.each_ref().map(get_key)) else {
            continue;
        };
        keys.clear();
        keys.extend(text.entries[start..text.find_limit(start, max_length)].iter().map(get_key));
        let mut lengths = (2..=keys.len()).rev();
        if let Some((&name, length)) =
            lengths.find_map(|length| indices.get(&keys[..length]).zip(Some(length)))
        {
            matches.push(NameMatch { start, name });
            previous_end = start + length;
        }
    }
    matches
}

#[cfg(test)]
mod tests {
    use super::{NO_KEY, NameMatch, Text, class, find_name_candidates, match_names};

    /// One token per letter; `.` precedes a sentence. Entries are ASCII codes.
    fn parse_tokens(letters: &str) -> (Vec<u32>, Vec<bool>) {
        let sentences = letters.split('.').map(|sentence| sentence.bytes().enumerate());
        sentences.flatten().map(|(index, letter)| (u32::from(letter), index == 0)).unzip()
    }

    /// Returns the candidates of two rows that each consist of `letters`.
    fn list_candidates(letters: &str) -> Vec<String> {
        let (entries, starts_sentence) = parse_tokens(&format!("{letters}.{letters}"));
        let classify = |letter| match letter {
            b'M' => class::MODIFIER,
            b'A'..=b'Z' => class::CAPITALIZED,
            b'o' => class::LINK,
            b'n' => class::COMMON,
            _ => class::NONE,
        };
        let classes: Vec<_> = (0..128).map(classify).collect();
        let is_running_text: Vec<_> = (0..128).map(|letter| letter == b'x').collect();
        let text = Text { entries: &entries, starts_sentence: &starts_sentence, excluded: &[] };
        let offsets = [0, entries.len() / 2, entries.len()];
        let candidates = find_name_candidates(text, &offsets, &classes, &is_running_text);
        let spell = |span| entries[span as std::ops::Range<usize>].iter().map(|&e| e as u8 as char);
        candidates.into_iter().map(|candidate| spell(candidate.span).collect()).collect()
    }

    #[test]
    fn find_name_candidates_returns_maximal_sequences() {
        assert_eq!(list_candidates("xABnxCoDoxEnxMMnxF"), ["AB", "CoD", "En", "MMn"]);
    }

    #[test]
    fn find_name_candidates_skips_headings_sentence_starts_and_long_sequences() {
        assert_eq!(list_candidates("yAByCD.ABCx.xABCDEF.xA.Bx"), Vec::<String>::new());
    }

    #[test]
    fn match_names_prefers_longest_and_stops_at_sentences_and_excluded_tokens() {
        let (entries, starts_sentence) = parse_tokens("abcdxab.cxabcxab");
        let text = Text { entries: &entries, starts_sentence: &starts_sentence, excluded: &[10] };
        let keys: Vec<_> = (0..128).map(|key| if key == 120 { NO_KEY } else { key }).collect();
        let names = ["ab", "abc", "cd"].map(|name| parse_tokens(name).0);
        let expected = [(0, 1), (5, 0), (13, 0)].map(|(start, name)| NameMatch { start, name });
        assert_eq!(match_names(text, &keys, &names), expected);
    }
}
