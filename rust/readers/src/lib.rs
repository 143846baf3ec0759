//! Streaming XML parsers for speeches and their tokens. Custom entities are not expanded.

mod error;
mod folia;
mod mashup;
mod parser;
mod speech;
mod tei;
mod xml;

use std::path::{Path, PathBuf};

use cptm_job::Job;
use rayon::prelude::*;

pub use error::Error;
use parser::FormatParser;
use speech::Transcript;
pub use speech::{Fields, Lexicon, Speech};
pub use xml::Limits;
use xml::{Element, Handler, Visit};

/// The number of files parsed between lexicon merges, which bounds the per-file lexicons' memory.
const FILES_PER_BATCH: usize = 64;

/// The contents of one file.
#[derive(Debug)]
pub struct ParsedFile {
    /// `tei`, `folia`, `mashup`, or `lists` for TEI person, organization and taxonomy lists.
    pub format: &'static str,
    pub speeches: Vec<Speech>,
}

/// Parses `paths` in parallel and advances `job` by one per file. Tokens index the shared lexicon.
pub fn read_files(
    paths: &[PathBuf],
    limits: Limits,
    job: &Job,
) -> Result<(Vec<ParsedFile>, Lexicon), Error> {
    let mut files = Vec::with_capacity(paths.len());
    let mut lexicon = Lexicon::default();
    for batch in paths.chunks(FILES_PER_BATCH) {
        let parsed: Vec<_> = batch.par_iter().map(|path| read_file(path, limits, job)).collect();
        for result in parsed {
            let (format, transcript) = result?;
            let speeches = transcript.reindex_into(&mut lexicon);
            files.push(ParsedFile { format, speeches });
        }
    }
    Ok((files, lexicon))
}

fn read_file(path: &Path, limits: Limits, job: &Job) -> Result<(&'static str, Transcript), Error> {
    let mut dispatcher = FormatDispatcher::default();
    xml::parse_file(path, limits, job, &mut dispatcher)?;
    job.advance(1)?;
    let format = dispatcher.parser.map_or("lists", |parser| parser.format());
    Ok((format, dispatcher.transcript))
}

/// Selects the format's parser from the root element.
#[derive(Default)]
struct FormatDispatcher {
    parser: Option<Box<dyn FormatParser>>,
    transcript: Transcript,
}

impl Handler for FormatDispatcher {
    fn open(&mut self, element: &Element) -> Result<Visit, String> {
        let parser = match (&mut self.parser, element.name()) {
            (Some(parser), _) => parser,
            (None, "listPerson" | "listOrg" | "taxonomy") => return Ok(Visit::Skip),
            (none, "TEI" | "teiCorpus") => none.insert(Box::<tei::Tei>::default()),
            (none, "FoLiA") => none.insert(Box::<folia::Folia>::default()),
            (none, _) => none.insert(Box::<mashup::Mashup>::default()),
        };
        parser.open(element, &mut self.transcript)
    }

    fn text(&mut self, text: &str) {
        if let Some(parser) = &mut self.parser {
            parser.text(text, &mut self.transcript);
        }
    }

    fn close(&mut self, name: &str) -> Result<(), String> {
        self.parser.as_mut().map_or(Ok(()), |parser| parser.close(name, &mut self.transcript))
    }
}
