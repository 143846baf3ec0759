//! Sentence boundary detection.

/// The length at which a sentence without final punctuation is split.
const MAX_SENTENCE_WORDS: usize = 1000;

/// The class of a token for sentence boundary detection.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BoundaryRole {
    Terminator,
    /// Closing punctuation, which never starts a sentence.
    Closer,
    /// A quotation mark that may open or close.
    Quote,
    /// A word after which a period and a number do not start a sentence: "No. 10".
    NumberLabel,
    Number,
    Lower,
    Other,
}

impl BoundaryRole {
    pub fn classify(word: &str) -> Self {
        let consists_of = |marks: &str| !word.is_empty() && word.chars().all(|c| marks.contains(c));
        if consists_of(".!?…。！？؟।") {
            Self::Terminator
        } else if consists_of(")]}”»,;:") || word == "''" {
            if word == ",," { Self::Other } else { Self::Closer }
        } else if consists_of("\"'") {
            Self::Quote
        } else if matches!(word, "No" | "Nos" | "Art" | "Fig" | "Sec" | "Ch") {
            Self::NumberLabel
        } else if word.starts_with(char::is_numeric) {
            Self::Number
        } else if word.starts_with(char::is_lowercase) {
            Self::Lower
        } else {
            Self::Other
        }
    }
}

/// A state machine over the tokens of one text.
#[derive(Debug, Default)]
pub struct SentenceSplitter {
    word_count: usize,
    began_in_lower_case: bool,
    in_quotes: bool,
    after_terminator: bool,
    /// The role of the last token that is not a terminator.
    last_role: Option<BoundaryRole>,
}

impl SentenceSplitter {
    /// Consumes the next token and returns whether a sentence boundary precedes it.
    #[inline]
    pub fn advance(&mut self, role: BoundaryRole, follows_blank_line: bool) -> bool {
        let is_boundary = follows_blank_line
            || self.word_count == MAX_SENTENCE_WORDS
            || (self.after_terminator && self.can_start_sentence(role));
        if is_boundary || self.word_count == 0 {
            *self = Self { began_in_lower_case: role == BoundaryRole::Lower, ..Self::default() };
        }
        self.word_count += 1;
        self.in_quotes ^= role == BoundaryRole::Quote;
        if role == BoundaryRole::Terminator {
            self.after_terminator = true;
        } else {
            self.after_terminator &= matches!(role, BoundaryRole::Closer | BoundaryRole::Quote);
            self.last_role = Some(role);
        }
        is_boundary
    }

    fn can_start_sentence(&self, role: BoundaryRole) -> bool {
        match role {
            BoundaryRole::Terminator | BoundaryRole::Closer => false,
            BoundaryRole::Quote => !self.in_quotes,
            BoundaryRole::Number => self.last_role != Some(BoundaryRole::NumberLabel),
            // In cased text, lower case after a period implies an abbreviation or a quotation.
            BoundaryRole::Lower => self.began_in_lower_case,
            BoundaryRole::NumberLabel | BoundaryRole::Other => true,
        }
    }
}
