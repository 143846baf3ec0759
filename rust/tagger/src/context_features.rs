//! Features that combine a word with its context. Only these are looked up per token.

use crate::key::{Key, hash_feature};
use crate::upos::Upos;
use crate::word_features::{WINDOW_SIZE, WordAttributes};

/// The tags predicted so far in the current sentence.
#[derive(Debug, Clone, Copy)]
pub struct History {
    previous_tag: Key,
    second_previous_tag: Key,
    /// The last VERB, AUX or SCONJ tag, which indicates whether the clause still lacks a verb.
    clause_head: Key,
}

impl History {
    pub const START: Self =
        Self { previous_tag: Key::MAX, second_previous_tag: Key::MAX, clause_head: Key::MAX };

    #[inline]
    pub fn push(&mut self, tag: Upos) {
        self.second_previous_tag = self.previous_tag;
        self.previous_tag = tag as Key;
        if matches!(tag, Upos::Verb | Upos::Aux | Upos::Sconj) {
            self.clause_head = tag as Key;
        }
    }
}

#[expect(clippy::inline_always, reason = "the constant hash prefixes must be folded")]
#[inline(always)]
pub fn extract_context_features(
    window: [&WordAttributes; WINDOW_SIZE],
    history: History,
) -> [Key; 18] {
    let [far_left, left, word, right, far_right] = window;
    let History { previous_tag, second_previous_tag, clause_head } = history;
    [
        hash_feature(20, [previous_tag, second_previous_tag]),
        hash_feature(21, [previous_tag, word.lower]),
        hash_feature(22, [previous_tag, word.lower_class]),
        hash_feature(23, [previous_tag, second_previous_tag, word.class]),
        hash_feature(24, [previous_tag, word.class, right.class]),
        hash_feature(25, [previous_tag, word.suffix, word.shape]),
        hash_feature(26, [word.lower, right.class]),
        hash_feature(27, [word.lower, right.lower]),
        hash_feature(28, [left.lower, word.lower]),
        hash_feature(29, [left.lower, word.class]),
        hash_feature(30, [word.class, right.lower]),
        hash_feature(31, [word.class, right.class, far_right.class]),
        hash_feature(32, [left.shape, word.shape, right.shape]),
        hash_feature(33, [clause_head, previous_tag, word.class]),
        hash_feature(34, [far_left.lower, previous_tag]),
        hash_feature(35, [left.lower, second_previous_tag]),
        hash_feature(36, [word.suffix, right.class]),
        hash_feature(37, [previous_tag, word.cluster]),
    ]
}
