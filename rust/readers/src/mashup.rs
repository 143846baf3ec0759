//! `PoliticalMashup` parser: each `<speech>` is a speech, optionally with a `FoLiA` layer.

use std::mem::take;

use crate::folia::Folia;
use crate::parser::FormatParser;
use crate::speech::{Fields, Transcript, end_line, insert_field, push_collapsed};
use crate::xml::{Element, Visit};

#[derive(Default)]
pub struct Mashup {
    /// The fields shared by the speeches of the current topic.
    context: Fields,
    /// The name and text of the open header field.
    field: Option<(&'static str, String)>,
    depth: usize,
    has_proceedings: bool,
    folia: Folia,
    /// The speech's text outside the `FoLiA` layer.
    plain_text: String,
}

impl Mashup {
    fn open_context(
        &mut self,
        element: &Element,
        transcript: &mut Transcript,
    ) -> Result<(), String> {
        match element.name() {
            "date" if !self.context.contains_key("date") => {
                self.field = Some(("date", String::new()));
            }
            "house" => self.field = Some(("house", String::new())),
            "legislative-period" => self.field = Some(("session", String::new())),
            "language" => {
                insert_field(&mut self.context, "lang", &element.get_attributes(["ISO639-2"])?[0]);
            }
            name @ ("proceedings" | "topic") => {
                self.has_proceedings |= name == "proceedings";
                let [id, title] = element.get_attributes(["id", "title"])?;
                self.context.remove("debate");
                insert_field(&mut self.context, "debate_id", &id);
                insert_field(&mut self.context, "debate", &title);
            }
            "speech" if self.has_proceedings => {
                transcript.begin_speech(self.context.clone())?;
                for attribute in element.attributes() {
                    let (name, value) = attribute?;
                    match name {
                        "id" | "party" | "speaker" | "function" => {
                            transcript.set_field(name, &value);
                        }
                        "role" => transcript.set_field("speaker_role", &value),
                        "member-ref" => transcript.set_field("speaker_id", &value),
                        "party-ref" => transcript.set_field("party_id", &value),
                        _ => {}
                    }
                }
                self.folia.open(element, transcript)?;
            }
            _ => {}
        }
        Ok(())
    }
}

impl FormatParser for Mashup {
    fn open(&mut self, element: &Element, transcript: &mut Transcript) -> Result<Visit, String> {
        let visit = match (element.name(), transcript.in_speech()) {
            ("stage-direction" | "docinfo" | "metadata", _) => Visit::Skip,
            ("speech", _) | (_, false) => {
                self.open_context(element, transcript).map(|()| Visit::Enter)?
            }
            _ => self.folia.open(element, transcript)?,
        };
        self.depth += usize::from(visit == Visit::Enter);
        Ok(visit)
    }

    fn text(&mut self, text: &str, transcript: &mut Transcript) {
        if self.folia.expects_text() {
            self.folia.text(text, transcript);
        } else if transcript.in_speech() {
            push_collapsed(&mut self.plain_text, text);
        } else if let Some((_, value)) = &mut self.field {
            value.push_str(text);
        }
    }

    fn close(&mut self, name: &str, transcript: &mut Transcript) -> Result<(), String> {
        self.depth -= 1;
        if transcript.in_speech() {
            if name == "p" {
                end_line(&mut self.plain_text);
            } else if name == "speech" && !self.plain_text.is_empty() {
                transcript.text = take(&mut self.plain_text);
            }
            // The speech is the `FoLiA` parser's outermost level, so that parser ends it.
            self.folia.close(name, transcript)?;
        } else if let Some((field, value)) = self.field.take() {
            insert_field(&mut self.context, field, &value);
        } else if self.depth == 0 && !self.has_proceedings {
            return Err(format!(
                "XML with the root <{name}> is not ParlaMint TEI, FoLiA or PoliticalMashup"
            ));
        }
        Ok(())
    }

    fn format(&self) -> &'static str {
        "mashup"
    }
}
