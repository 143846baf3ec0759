//! XML event stream with gzip, transcoding, well-formedness checks, limits and line numbers.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use cptm_job::Job;
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesRef, BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::error::Error;

const BUFFER_BYTES: usize = 1 << 16;

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub max_depth: usize,
    pub max_decompressed_bytes: u64,
}

#[derive(PartialEq, Eq)]
pub enum Visit {
    Enter,
    /// Suppresses the events of the element's content and of its end tag.
    Skip,
}

/// Receives XML events. Names have no namespace prefix, because prefixes vary between files.
pub trait Handler {
    fn open(&mut self, element: &Element) -> Result<Visit, String>;
    fn text(&mut self, text: &str);
    fn close(&mut self, name: &str) -> Result<(), String>;
}

pub struct Element<'a>(&'a BytesStart<'a>);

impl Element<'_> {
    pub fn name(&self) -> &str {
        self.0.local_name().into_inner()
    }

    pub fn attributes(&self) -> impl Iterator<Item = Result<(&str, Cow<'_, str>), String>> {
        self.0.attributes().map(|attribute| {
            let attribute = attribute.map_err(|error| format_syntax_error(&error))?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0);
            let name = attribute.key.local_name().into_inner();
            Ok((name, value.map_err(|error| format_syntax_error(&error))?))
        })
    }

    /// Returns the values of the attributes `names`, with an empty string for an absent one.
    pub fn get_attributes<const N: usize>(
        &self,
        names: [&str; N],
    ) -> Result<[Cow<'_, str>; N], String> {
        let mut values = [const { Cow::Borrowed("") }; N];
        for attribute in self.attributes() {
            let (name, value) = attribute?;
            if let Some(index) = names.iter().position(|expected| *expected == name) {
                values[index] = value;
            }
        }
        Ok(values)
    }
}

pub fn parse_file(
    path: &Path,
    limits: Limits,
    job: &Job,
    handler: &mut impl Handler,
) -> Result<(), Error> {
    let input = open_utf8(path).map_err(|source| Error::Io { path: path.into(), source })?;
    let mut reader = Reader::from_reader(input.take(limits.max_decompressed_bytes + 1));
    reader.config_mut().expand_empty_elements = true;
    let mut state = ParserState::default();
    let mut buffer = Vec::new();
    let mut line = 1;
    loop {
        job.check()?;
        buffer.clear();
        let result = match reader.read_event_into(&mut buffer) {
            _ if reader.get_ref().limit() == 0 => Err(format!(
                "the file decompresses to more than the limit of {} bytes; split the file",
                limits.max_decompressed_bytes
            )),
            Ok(Event::Eof) if state.has_root && state.depth == 0 => return Ok(()),
            Ok(event) => state.handle_event(&event, limits, handler),
            Err(quick_xml::Error::Io(error)) => Err(format!("the file is damaged ({error})")),
            Err(quick_xml::Error::Encoding(_)) => {
                Err("this is not UTF-8, and the XML declaration names no other encoding".into())
            }
            Err(error) => Err(format_syntax_error(&error)),
        };
        result.map_err(|reason| Error::Malformed { path: path.into(), line, reason })?;
        line += buffer.iter().map(|&b| usize::from(b == b'\n')).sum::<usize>();
    }
}

#[derive(Default)]
struct ParserState {
    depth: usize,
    /// The depth of the element being skipped.
    skipped_depth: Option<usize>,
    has_root: bool,
}

impl ParserState {
    fn handle_event(
        &mut self,
        event: &Event,
        limits: Limits,
        handler: &mut impl Handler,
    ) -> Result<(), String> {
        let is_reported = self.skipped_depth.is_none();
        match event {
            Event::Start(_) if self.has_root && self.depth == 0 => {
                return Err(format_syntax_error(&"a second root element"));
            }
            Event::Start(_) if self.depth == limits.max_depth => {
                return Err(format!("elements are nested over {} deep", limits.max_depth));
            }
            Event::Start(start) => {
                self.has_root = true;
                self.depth += 1;
                if is_reported && handler.open(&Element(start))? == Visit::Skip {
                    self.skipped_depth = Some(self.depth);
                }
            }
            Event::End(end) => {
                if is_reported {
                    handler.close(end.local_name().into_inner())?;
                }
                self.skipped_depth.take_if(|depth| *depth == self.depth);
                self.depth -= 1;
            }
            Event::Text(text) if is_reported => handler.text(text),
            Event::CData(text) if is_reported => handler.text(text),
            Event::GeneralRef(reference) if is_reported => {
                handler.text(&resolve_reference(reference)?);
            }
            Event::Eof if self.has_root => {
                return Err(format_syntax_error(&"the file ends too soon"));
            }
            Event::Eof => return Err("the file holds no XML".into()),
            _ => {}
        }
        Ok(())
    }
}

fn resolve_reference(reference: &BytesRef) -> Result<Cow<'static, str>, String> {
    match reference.resolve_char_ref() {
        Ok(Some(character)) => Ok(character.to_string().into()),
        Ok(None) => resolve_xml_entity(reference).map(Cow::from).ok_or_else(|| {
            let name: String = reference.chars().take(30).collect();
            format!("the entity &{name}; is not expanded; replace it with its text")
        }),
        Err(error) => Err(format_syntax_error(&error)),
    }
}

fn format_syntax_error(cause: &impl std::fmt::Display) -> String {
    format!("this is not well-formed XML ({cause})")
}

/// Opens `path` as UTF-8, transcoding according to the byte-order mark or the XML declaration.
fn open_utf8(path: &Path) -> io::Result<impl BufRead + use<>> {
    let mut file = BufReader::with_capacity(BUFFER_BYTES, std::fs::File::open(path)?);
    let mut bytes: Box<dyn Read> = if file.fill_buf()?.starts_with(b"\x1f\x8b") {
        Box::new(MultiGzDecoder::new(file))
    } else {
        Box::new(file)
    };
    let mut head = Vec::new();
    bytes.by_ref().take(256).read_to_end(&mut head)?;
    let decoded = DecodeReaderBytesBuilder::new()
        .encoding(get_declared_encoding(&head)?)
        .bom_override(true)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(io::Cursor::new(head).chain(bytes));
    Ok(BufReader::with_capacity(BUFFER_BYTES, decoded))
}

/// Returns the declared encoding, or `None` for UTF-8, which the parser validates itself.
fn get_declared_encoding(head: &[u8]) -> io::Result<Option<&'static Encoding>> {
    let mut buffer = Vec::new();
    let Ok(Event::Decl(declaration)) = Reader::from_reader(head).read_event_into(&mut buffer)
    else {
        return Ok(None);
    };
    let Some(Ok(label)) = declaration.encoding() else {
        return Ok(None);
    };
    let encoding = Encoding::for_label(label.as_bytes()).ok_or_else(|| {
        io::Error::other(format!("the XML declaration names the unknown encoding {label}"))
    })?;
    // A declaration that is readable as ASCII cannot be UTF-16, even if it declares that.
    Ok(Some(encoding.output_encoding()).filter(|&encoding| encoding != UTF_8))
}
