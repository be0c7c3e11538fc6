//! An XML file as a tree of elements that know their places.

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use tickrv_diagnostic::{Diagnostic, Place, Result};

const MAX_DEPTH: usize = 64;
const MAX_ELEMENTS: usize = 4 << 20;
/// They make up most of a vendor's file, and say nothing that a machine needs.
const SKIPPED: [&str; 2] = ["description", "enumeratedValues"];

#[derive(Default)]
pub struct Element {
    pub tag: String,
    pub text: String,
    pub derived_from: Option<String>,
    pub children: Vec<Element>,
    /// Of its start tag.
    pub offset: usize,
}

impl Element {
    pub fn child(&self, tag: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.tag == tag)
    }

    pub fn name(&self) -> &str {
        self.child("name").map_or("", |name| &name.text)
    }
}

/// Gives an element that holds the file's root.
pub fn parse(file: &str, text: &str) -> Result<Element> {
    let (mut reader, mut open) = (Reader::from_str(text), vec![Element::default()]);
    reader.config_mut().expand_empty_elements = true;
    let error = |offset: u64, message: String| {
        Diagnostic::error(message).at(Place::span(file, text, offset as usize..offset as usize))
    };
    let mut elements = 0;
    loop {
        let offset = reader.buffer_position();
        let event = reader.read_event().map_err(|cause| error(reader.error_position(), explain(&cause)))?;
        let depth = open.len();
        let current = open.last_mut().expect("an end tag needs a start tag");
        match event {
            Event::Start(_) if depth > MAX_DEPTH => {
                return Err(error(offset, format!("this is nested more than {MAX_DEPTH} deep")));
            }
            Event::Start(_) if elements == MAX_ELEMENTS => {
                return Err(error(offset, format!("there are more than {MAX_ELEMENTS} elements")));
            }
            Event::Start(tag) if SKIPPED.contains(&tag.name().as_ref()) => {
                reader.read_to_end(tag.name()).map_err(|cause| error(offset, explain(&cause)))?;
            }
            Event::Start(tag) => {
                elements += 1;
                open.push(element(&tag, offset as usize));
            }
            Event::Text(part) => current.text += part.trim(),
            Event::CData(part) => current.text += part.trim(),
            Event::End(_) => {
                let ended = open.pop();
                open.last_mut().expect("an end tag needs a start tag").children.extend(ended);
            }
            Event::Eof if depth > 1 => {
                return Err(error(current.offset as u64, format!("`<{}>` never ends", current.tag)));
            }
            Event::Eof => return Ok(std::mem::take(current)),
            _ => {}
        }
    }
}

fn element(tag: &BytesStart<'_>, offset: usize) -> Element {
    let derived_from = tag.try_get_attribute("derivedFrom").ok().flatten().map(|it| it.value.into_owned());
    Element { tag: tag.name().as_ref().to_owned(), derived_from, offset, ..Element::default() }
}

fn explain(error: &quick_xml::Error) -> String {
    std::error::Error::source(error).map_or(error.to_string(), |cause| format!("{error}: {cause}"))
}
