//! Flags the texts that may need a repair. A flag may be a false positive.

use foldhash::HashSet;

/// The bits of `Scan::flags`.
pub mod flags {
    pub const ESCAPE: u8 = 1;
    pub const HTML: u8 = 2;
    pub const ENCODING: u8 = 4;
    pub const LINK: u8 = 8;
    pub const BRACKET: u8 = 16;
    pub const BROKEN_WORD: u8 = 32;
    /// The text has no period and no comma.
    pub const UNPUNCTUATED: u8 = 64;
}

const BLOCK_BYTES: usize = 32;
/// The characters that Windows-1252 assigns to the bytes 0x80 to 0x9F.
const WINDOWS_1252_EXTRAS: &str = "€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ";

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Scan {
    pub flags: u8,
    /// The number of hyphens between two letters.
    pub hyphen_count: u32,
}

pub struct Scanner {
    /// Words that follow a suspended hyphen, as "and" in "short- and long-term".
    conjunctions: HashSet<Vec<u8>>,
}

impl Scanner {
    #[must_use]
    pub fn new(conjunctions: &[String]) -> Self {
        Self { conjunctions: conjunctions.iter().map(|word| word.as_bytes().to_vec()).collect() }
    }

    /// Scans UTF-8 `text`.
    #[must_use]
    pub fn scan(&self, text: &[u8]) -> Scan {
        let mut scan = Scan::default();
        if !text.iter().any(|byte| matches!(byte, b'.' | b',')) {
            scan.flags = flags::UNPUNCTUATED;
        }
        for start in (0..text.len()).step_by(BLOCK_BYTES) {
            let rest = &text[start..];
            let triggers = if let Some(window) = rest.first_chunk() {
                find_triggers(window)
            } else {
                let mut window = [0; BLOCK_BYTES + 2];
                window[..rest.len()].copy_from_slice(rest);
                find_triggers(&window)
            };
            if triggers == [0; BLOCK_BYTES] {
                continue;
            }
            for offset in (0..BLOCK_BYTES).filter(|&offset| triggers[offset] != 0) {
                let (before, rest) = text.split_at(start + offset);
                scan.flags |= self.classify(before, rest);
                scan.hyphen_count += u32::from(
                    rest[0] == b'-' && is_letter(before.last()) && is_letter(rest.get(1)),
                );
            }
        }
        scan
    }

    /// Returns the flags for the trigger byte at the start of `rest`.
    fn classify(&self, before: &[u8], rest: &[u8]) -> u8 {
        match rest {
            [b'\\', ..] | [b'_', b'x', b'0', ..] => flags::ESCAPE,
            [b'<', b'A'..=b'z' | b'/' | b'!' | b'?' | b'0'..=b'9', ..] => {
                flags::HTML | flags::ESCAPE
            }
            [b'&', b'#', ..] | [b'&', b'A'..=b'z', b'A'..=b'z', ..] => flags::HTML,
            [b'@' | b'.' | b'w' | b't' | b'W', ..] => flags::LINK,
            [b'(' | b'[', ..] => flags::BRACKET,
            [b'-', after @ ..] | [0xC2, 0xAC | 0xAD, after @ ..] => {
                if self.is_broken_word(before, after) { flags::BROKEN_WORD } else { 0 }
            }
            // U+2010 is the typographic hyphen.
            [0xE2, 0x80, 0x90, after @ ..] if self.is_broken_word(before, after) => {
                flags::BROKEN_WORD
            }
            [0xC2..=0xFF, ..] if is_misdecoded(rest) => flags::ENCODING,
            _ => 0,
        }
    }

    fn is_broken_word(&self, before: &[u8], after: &[u8]) -> bool {
        let next_word = after.trim_ascii_start();
        let gap = &after[..after.len() - next_word.len()];
        if gap.contains(&b'\n') || gap.contains(&b'\r') {
            let previous = before.strip_suffix(b" ").unwrap_or(before).last();
            return is_letter(previous) && is_letter(next_word.first());
        }
        if gap.is_empty() || !is_letter(before.last()) {
            return false;
        }
        let length = next_word.iter().take_while(|byte| is_letter(Some(byte))).count();
        length > 0 && !self.conjunctions.contains(&next_word[..length])
    }
}

/// Marks the bytes of a block that `classify` must see. It has no branch, so that it vectorizes.
#[inline]
#[expect(clippy::needless_bitwise_bool)]
fn find_triggers(window: &[u8; BLOCK_BYTES + 2]) -> [u8; BLOCK_BYTES] {
    let is_lowercase = |byte: u8| byte.wrapping_sub(b'a') < 26;
    let mut triggers = [0; BLOCK_BYTES];
    for (index, trigger) in triggers.iter_mut().enumerate() {
        let (first, second, third) = (window[index], window[index + 1], window[index + 2]);
        // '[', '\\', ']', '^' and '_' are one range.
        let is_symbol = (first.wrapping_sub(b'[') < 5)
            | (first == b'<')
            | (first == b'&')
            | (first == b'@')
            | (first == b'(')
            | (first == b'-');
        let is_link = ((first == b'.') & is_lowercase(second) & is_lowercase(third))
            | ((first | 0x20 == b'w') & (second == first) & (third == first))
            | ((first == b't') & (second == b't') & (third == b'p'));
        *trigger = u8::from(is_symbol | is_link | (first >= 0xC2));
    }
    triggers
}

/// Whether `byte` is an ASCII letter or part of a non-ASCII character.
fn is_letter(byte: Option<&u8>) -> bool {
    byte.is_some_and(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii())
}

/// Whether `text` starts with characters that are typical of a wrong decoding.
fn is_misdecoded(text: &[u8]) -> bool {
    let prefix = text[..text.len().min(10)].utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let mut characters = prefix.chars().chain(std::iter::repeat(' '));
    let [first, second, third] = std::array::from_fn(|_| characters.next().unwrap_or(' '));
    let is_continuation = |character: char| {
        ('\u{80}'..='\u{BF}').contains(&character)
            || (!character.is_ascii() && WINDOWS_1252_EXTRAS.contains(character))
    };
    match first {
        '\u{80}'..='\u{9F}' | '\u{FFFD}' | '√' | '├' => true,
        'Ã' | 'Ă' | 'Â' => !second.is_ascii_alphabetic(),
        'Õ' => second.is_ascii_lowercase(),
        'Ô' if second == 'Ç' => true,
        // An apostrophe or quotation mark that lost its last two bytes.
        'â' => {
            !second.is_ascii_lowercase() || (matches!(second, 's' | 't') && !third.is_alphabetic())
        }
        'Ä'..='Þ' => is_continuation(second),
        'à'..='ð' => is_continuation(second) && is_continuation(third),
        '‚' => second == 'Ä',
        'Γ' => second == 'Ç',
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::{Scanner, flags};

    #[test]
    fn scan_finds_each_flag_at_every_block_offset() {
        let scanner = Scanner::new(&["and".to_owned()]);
        for (fragment, expected) in [
            ("a\\nb", flags::ESCAPE),
            ("&amp;", flags::HTML),
            ("cafÃ©", flags::ENCODING),
            ("gov.uk", flags::LINK),
            ("www", flags::LINK),
            ("[x]", flags::BRACKET),
            ("hos-\npital", flags::BROKEN_WORD),
            ("short- and café’s R&D, e.g. a - b", 0),
        ] {
            for padding in 0..70 {
                let text = format!(",{}{fragment}", " ".repeat(padding));
                assert_eq!(scanner.scan(text.as_bytes()).flags, expected, "{text:?}");
            }
        }
    }

    #[test]
    fn scan_counts_hyphens_between_letters() {
        let scan = Scanner::new(&[]).scan(b"a state-of-the-art plan - 2010-2015");
        assert_eq!((scan.hyphen_count, scan.flags), (3, flags::UNPUNCTUATED));
    }
}
