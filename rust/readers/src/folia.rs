//! `FoLiA` parser: one file is one document. `PoliticalMashup` embeds the same elements.

use crate::parser::FormatParser;
use crate::speech::{Fields, Transcript, push_collapsed};
use crate::xml::{Element, Visit};

#[derive(Default)]
pub struct Folia {
    /// The stack of open structure elements.
    levels: Vec<Level>,
    /// The text of the open `<t>`, and whether its class is `current`.
    content: Option<(String, bool)>,
    /// The ID and value of the open `<meta>`.
    meta: Option<(String, String)>,
}

/// An open structure element. Its `<t>` may repeat the text of its descendants.
#[derive(Default)]
struct Level {
    text_start: usize,
    token_start: usize,
    text: String,
    other_text: String,
    lemma: Option<String>,
    tag: Option<String>,
    joined: bool,
}

/// Whether the element holds non-authoritative annotations or text outside the running text.
#[rustfmt::skip]
fn is_skipped(name: &str) -> bool {
    matches!(
        name,
        "alt" | "altlayers" | "original" | "suggestion" | "morphology" | "phonology" | "hiddenw"
            | "str" | "desc" | "comment" | "foreign-data" | "annotations" | "provenance"
            | "submetadata" | "gap" | "ph" | "chunking" | "entities" | "dependencies" | "syntax"
            | "t-hbr"
    )
}

/// Whether the element only wraps annotations of its parent.
fn is_transparent(name: &str) -> bool {
    matches!(name, "correction" | "new" | "current")
}

impl Folia {
    pub fn expects_text(&self) -> bool {
        self.content.is_some() || self.meta.is_some()
    }

    fn close_level(&mut self, name: &str, transcript: &mut Transcript) {
        let Some(level) = self.levels.pop() else {
            return;
        };
        let has_no_child_text = transcript.text.len() <= level.text_start;
        let level_text = match level.text.trim() {
            "" if has_no_child_text => level.other_text.trim(),
            text => text,
        };
        if name == "w" && !level_text.is_empty() {
            let (lemma, tag) = (level.lemma.as_deref(), level.tag.as_deref());
            transcript.push_token(level_text, lemma.unwrap_or_default(), tag.unwrap_or_default());
        }
        if !level_text.is_empty() {
            transcript.has_untokenized_text |= transcript.token_count() == level.token_start;
            transcript.text.truncate(level.text_start);
            push_collapsed(&mut transcript.text, level_text);
        }
        let separator = match name {
            "w" | "part" | "quote" | "ref" => " ",
            "s" => {
                transcript.end_sentence();
                " "
            }
            _ if transcript.text.len() > level.text_start => {
                transcript.end_sentence();
                "\n"
            }
            _ => "",
        };
        if transcript.text.len() > level.text_start && !level.joined {
            transcript.text.truncate(transcript.text.trim_end().len());
            transcript.text.push_str(separator);
        }
    }
}

impl FormatParser for Folia {
    fn open(&mut self, element: &Element, transcript: &mut Transcript) -> Result<Visit, String> {
        let name = element.name();
        match (name, &mut self.content, self.levels.last_mut()) {
            // With several annotation sets, the first is used.
            ("pos" | "lemma", _, Some(level)) => {
                let slot = match name {
                    "pos" => &mut level.tag,
                    _ => &mut level.lemma,
                };
                let [class] = element.get_attributes(["class"])?;
                slot.get_or_insert_with(|| class.into());
                return Ok(Visit::Skip);
            }
            ("t", None, _) => {
                let [class] = element.get_attributes(["class"])?;
                self.content = Some((String::new(), matches!(&*class, "" | "current")));
            }
            _ if is_skipped(name) => return Ok(Visit::Skip),
            ("br" | "t-hspace" | "t-whitespace", Some((text, _)), _) => text.push(' '),
            (_, Some(_), _) => {}
            ("meta", ..) => {
                self.meta = Some((element.get_attributes(["id"])?[0].to_string(), String::new()));
            }
            _ if is_transparent(name) => {}
            _ => {
                let [id, space] = element.get_attributes(["id", "space"])?;
                if !transcript.in_speech() {
                    transcript.begin_speech(Fields::new())?;
                    transcript.set_field("id", &id);
                }
                self.levels.push(Level {
                    text_start: transcript.text.len(),
                    token_start: transcript.token_count(),
                    joined: space == "no",
                    ..Level::default()
                });
            }
        }
        Ok(Visit::Enter)
    }

    fn text(&mut self, fragment: &str, _: &mut Transcript) {
        if let Some((text, _)) = &mut self.content {
            text.push_str(fragment);
        } else if let Some((_, value)) = &mut self.meta {
            value.push_str(fragment);
        }
    }

    fn close(&mut self, name: &str, transcript: &mut Transcript) -> Result<(), String> {
        if let Some((text, current)) = self.content.take_if(|_| name == "t") {
            match self.levels.last_mut() {
                Some(level) if current => level.text = text,
                Some(level) => level.other_text = text,
                None => {}
            }
        } else if let Some((id, value)) = self.meta.take_if(|_| name == "meta") {
            transcript.set_field(&id.to_lowercase(), &value);
        } else if self.content.is_none() && !is_transparent(name) {
            self.close_level(name, transcript);
            if self.levels.is_empty() {
                transcript.end_speech();
            }
        }
        Ok(())
    }

    fn format(&self) -> &'static str {
        "folia"
    }
}
