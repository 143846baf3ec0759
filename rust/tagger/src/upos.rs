//! The parts of speech of Universal Dependencies.

use borsh::{BorshDeserialize, BorshSerialize};

pub const TAG_COUNT: usize = 17;

/// A universal part-of-speech tag. The order is part of the file format.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, BorshSerialize, BorshDeserialize,
)]
pub enum Upos {
    Noun,
    Propn,
    Adj,
    Adp,
    Adv,
    Aux,
    Cconj,
    Det,
    Intj,
    Num,
    Part,
    Pron,
    Punct,
    Sconj,
    Sym,
    Verb,
    X,
}

impl Upos {
    pub const ALL: [Self; TAG_COUNT] = {
        use Upos::{
            Adj, Adp, Adv, Aux, Cconj, Det, Intj, Noun, Num, Part, Pron, Propn, Punct, Sconj, Sym,
            Verb, X,
        };
        [
            Noun, Propn, Adj, Adp, Adv, Aux, Cconj, Det, Intj, Num, Part, Pron, Punct, Sconj, Sym,
            Verb, X,
        ]
    };

    #[must_use]
    pub fn name(self) -> &'static str {
        const NAMES: [&str; TAG_COUNT] = [
            "NOUN", "PROPN", "ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NUM", "PART",
            "PRON", "PUNCT", "SCONJ", "SYM", "VERB", "X",
        ];
        NAMES[self as usize]
    }

    #[must_use]
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|tag| tag.name() == name)
    }
}
