//! The notation of a row's spellings.

use std::borrow::Cow;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    Nothing,
    /// Attached, or in the next word.
    Value,
    ValueAfterEquals,
    OptionalValue,
    RestOfWord,
}

pub struct Spelling {
    /// With its dashes.
    pub name: Cow<'static, str>,
    pub takes: Takes,
    pub is_on: bool,
    /// An index of the table's rows.
    pub row: usize,
}

impl Spelling {
    /// One for each form that `spellings` lists.
    pub fn list(row: usize, spellings: &'static str) -> impl Iterator<Item = Self> {
        spellings.split(", ").filter(|text| !text.is_empty()).flat_map(move |text| {
            let (name, takes) = match text.split_once([' ', '=']) {
                Some((name, _)) if text[name.len()..].starts_with(' ') => (name, Takes::Value),
                Some((name, _)) if let Some(name) = name.strip_suffix('[') => (name, Takes::OptionalValue),
                Some((name, value)) if value.starts_with(char::is_uppercase) => (name, Takes::ValueAfterEquals),
                _ if let Some(start) = text.strip_suffix('*') => (start, Takes::RestOfWord),
                _ => (text, Takes::Nothing),
            };
            let form = |name, is_on| Some(Self { name, takes, is_on, row });
            match name.split_once("[no-]") {
                Some((start, end)) => {
                    [form(format!("{start}{end}").into(), true), form(format!("{start}no-{end}").into(), false)]
                }
                None => [form(name.into(), true), None],
            }
            .into_iter()
            .flatten()
        })
    }

    pub fn is_letter(&self) -> bool {
        self.name.len() == 2
    }
}
