//! `ParlaMint` TEI parser, for plain or annotated files: each `<u>` is a speech.

use std::collections::BTreeMap;
use std::mem::take;

use crate::parser::FormatParser;
use crate::speech::{Fields, Transcript, insert_field, push_collapsed};
use crate::xml::{Element, Visit};

#[derive(Default)]
pub struct Tei {
    /// The fields shared by the speeches of the current sitting and section.
    context: Fields,
    section_count: usize,
    in_setting: bool,
    heading: Option<String>,
    /// The stack of open `<w>` elements. A contraction nests its parts.
    words: Vec<Word>,
    /// The language of the open `<u>`, or else of its sitting.
    speech_language: String,
    declares_language: bool,
    /// The language of the open `<seg>`, or else of its speech.
    language: String,
    /// The number of non-blank bytes of the current speech in each language.
    language_sizes: BTreeMap<String, usize>,
}

struct Word {
    form: String,
    norm: String,
    lemma: String,
    tag: String,
    joined: bool,
    has_parts: bool,
}

impl Tei {
    fn open_word(&mut self, element: &Element) -> Result<(), String> {
        let [lemma, msd, pos, norm, join] =
            element.get_attributes(["lemma", "msd", "pos", "norm", "join"])?;
        let upos = msd.split('|').find_map(|f| f.strip_prefix("UPosTag="));
        if let Some(parent) = self.words.last_mut() {
            parent.has_parts = true;
        }
        self.words.push(Word {
            form: String::new(),
            norm: norm.into(),
            lemma: lemma.into(),
            tag: upos.unwrap_or(&pos).into(),
            joined: matches!(&*join, "right" | "both"),
            has_parts: false,
        });
        Ok(())
    }

    fn close_word(&mut self, transcript: &mut Transcript) {
        let Some(word) = self.words.pop() else { return };
        let form = word.form.trim();
        let surface_form = if form.is_empty() { &word.norm } else { form };
        if !word.has_parts && !surface_form.is_empty() {
            transcript.push_token(surface_form, &word.lemma, &word.tag);
        }
        push_collapsed(&mut transcript.text, form);
        if self.words.is_empty() && !word.joined {
            push_collapsed(&mut transcript.text, " ");
        }
    }

    fn open_speech(
        &mut self,
        element: &Element,
        transcript: &mut Transcript,
    ) -> Result<(), String> {
        let [id, who, ana, language] = element.get_attributes(["id", "who", "ana", "lang"])?;
        self.declares_language = !language.is_empty();
        self.speech_language = match self.context.get("lang") {
            Some(sitting_language) if language.is_empty() => sitting_language.clone(),
            _ => language.into(),
        };
        self.language.clone_from(&self.speech_language);
        let pointers = || ana.split_whitespace().map(|p| p.trim_start_matches('#'));
        let role = pointers().find(|p| matches!(*p, "chair" | "regular" | "guest"));
        let topics: Vec<_> = pointers().filter_map(|p| p.strip_prefix("topic:")).collect();
        transcript.begin_speech(self.context.clone())?;
        transcript.set_field("id", &id);
        transcript.set_field("speaker_id", who.trim_start_matches('#'));
        transcript.set_field("speaker_role", role.unwrap_or_default());
        transcript.set_field("topic", &topics.join(";"));
        Ok(())
    }

    /// Ends the speech. Unless it declares a language, it has that of most of its text.
    fn close_speech(&mut self, transcript: &mut Transcript) {
        let largest = take(&mut self.language_sizes).into_iter().max_by_key(|&(_, size)| size);
        let largest = largest.filter(|_| !self.declares_language);
        transcript
            .set_field("lang", largest.as_ref().map_or(&self.speech_language, |(name, _)| name));
        transcript.end_speech();
    }

    fn count_language_bytes(&mut self, text: &str) {
        let size = text.trim_ascii().len();
        if let Some(total) = self.language_sizes.get_mut(&self.language) {
            *total += size;
        } else if size > 0 {
            self.language_sizes.insert(self.language.clone(), size);
        }
    }

    fn open_context(&mut self, element: &Element) -> Result<(), String> {
        match element.name() {
            "TEI" => {
                let [id, language] = element.get_attributes(["id", "lang"])?;
                (self.context, self.section_count) = (Fields::new(), 0);
                insert_field(&mut self.context, "debate_id", id.trim_end_matches(".ana"));
                insert_field(&mut self.context, "lang", &language);
            }
            "setting" => self.in_setting = true,
            "date" if self.in_setting => {
                let [when, from] = element.get_attributes(["when", "from"])?;
                let timestamp = if when.is_empty() { from } else { when };
                let day = timestamp.split('T').next().unwrap_or_default();
                insert_field(&mut self.context, "date", day);
            }
            "meeting" => {
                let [ana, number] = element.get_attributes(["ana", "n"])?;
                if ana.split_whitespace().any(|kind| kind == "#parla.term") {
                    insert_field(&mut self.context, "term", &number);
                }
            }
            "div" => {
                self.section_count += 1;
                let sitting = self.context.get("debate_id").map_or("", String::as_str);
                let section = format!("{sitting}.{}", self.section_count);
                insert_field(&mut self.context, "section_id", &section);
                self.context.remove("debate");
            }
            "head" if !self.context.contains_key("debate") => self.heading = Some(String::new()),
            _ => {}
        }
        Ok(())
    }
}

impl FormatParser for Tei {
    fn open(&mut self, element: &Element, transcript: &mut Transcript) -> Result<Visit, String> {
        match element.name() {
            "linkGrp" | "measure" | "particDesc" | "classDecl" => return Ok(Visit::Skip),
            // Transcriber's notes are not part of the speech.
            "note" | "gap" | "vocal" | "kinesic" | "incident" => {
                push_collapsed(&mut transcript.text, " ");
                return Ok(Visit::Skip);
            }
            "u" => self.open_speech(element, transcript)?,
            _ if !transcript.in_speech() => self.open_context(element)?,
            "w" | "pc" => self.open_word(element)?,
            "seg" => {
                let [language] = element.get_attributes(["lang"])?;
                self.language = if language.is_empty() {
                    self.speech_language.clone()
                } else {
                    language.into()
                };
            }
            "lb" => push_collapsed(&mut transcript.text, " "),
            _ => {}
        }
        Ok(Visit::Enter)
    }

    fn text(&mut self, text: &str, transcript: &mut Transcript) {
        if transcript.in_speech() {
            self.count_language_bytes(text);
        }
        if let Some(word) = self.words.last_mut() {
            word.form.push_str(text);
        } else if transcript.in_speech() {
            let blank = text.trim().is_empty();
            transcript.has_untokenized_text |= !blank;
            // Between tokens, the `join` attribute determines the spaces.
            if !blank || transcript.token_count() == 0 {
                push_collapsed(&mut transcript.text, text);
            }
        } else if let Some(heading) = &mut self.heading {
            heading.push_str(text);
        }
    }

    fn close(&mut self, name: &str, transcript: &mut Transcript) -> Result<(), String> {
        match name {
            "w" | "pc" => self.close_word(transcript),
            "s" => {
                transcript.end_sentence();
                push_collapsed(&mut transcript.text, " ");
            }
            "seg" | "p" => transcript.end_paragraph(),
            "u" => self.close_speech(transcript),
            "setting" => self.in_setting = false,
            "head" => {
                let heading = take(&mut self.heading).unwrap_or_default();
                insert_field(&mut self.context, "debate", &heading);
            }
            _ => {}
        }
        Ok(())
    }

    fn format(&self) -> &'static str {
        "tei"
    }
}
