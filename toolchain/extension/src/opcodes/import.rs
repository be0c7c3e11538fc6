//! Makes the skeleton of a description from riscv-opcodes lines, which give only bit positions.

use std::collections::BTreeMap;
use std::path::Path;

use tickrv_diagnostic::{Diagnostic, Place, Result};
use tickrv_isa::Isa;

use super::{OTHER_FIELDS, STANDARD_FIELDS, bit_range, mask_of, runs_of};
use crate::described::standard_operand;

const MAX_TEXT_BYTES: usize = 256 << 10;
/// Each costs a pass over the text to place.
const MAX_WARNINGS: usize = 100;

#[derive(Clone, Copy)]
pub struct Text<'a> {
    pub file: &'a str,
    pub text: &'a str,
}

pub struct Skeleton {
    pub text: String,
    pub warnings: Vec<Diagnostic>,
}

/// Fields by name, with their highest and lowest bits.
type Table<'a> = BTreeMap<&'a str, (u8, u8)>;

struct Importer<'a> {
    isa: Isa,
    source: Text<'a>,
    table: Table<'a>,
    skeleton: Skeleton,
    /// What each operand that the skeleton declares is, as it stands.
    declared: BTreeMap<String, String>,
}

/// `fields` is in the form of arg_lut.csv. Without a `name`, the extension takes its own from the file's.
pub fn import(source: Text, fields: Option<Text>, name: Option<&str>) -> Result<Skeleton> {
    if source.text.len() > MAX_TEXT_BYTES {
        return Err(Diagnostic::error("a file to import can have at most 256 KiB").in_file(source.file));
    }
    let mut table: Table = lines(source).filter_map(|line| row(line.strip_prefix('#')?)).collect();
    for (fields, line) in fields.into_iter().flat_map(|fields| lines(fields).map(move |line| (fields, line))) {
        let refusal =
            || Diagnostic::error("expected a field's name, highest bit and lowest bit").at(place(fields, line));
        table.extend(Some(row(line).ok_or_else(refusal)?));
    }
    let name = name.map_or_else(|| name_from_file(source.file), str::to_ascii_lowercase);
    let header =
        format!("# A skeleton: each instruction traps until it is given its behaviour.\nextension {name} 1.0\n");
    if !is_name(&name) || Isa::standard().with_draft("", &header).is_err() {
        return Err(Diagnostic::error(format!("`{}` cannot name a new extension", name.escape_debug()))
            .with_note("`--name` gives one: `x`, then letters and digits, with a letter last"));
    }
    let skeleton = Skeleton { text: header, warnings: Vec::new() };
    let mut importer = Importer { isa: Isa::standard(), source, table, skeleton, declared: BTreeMap::new() };
    // The length of the skeleton after each line.
    let mut origins: Vec<(usize, &str)> = Vec::new();
    for line in lines(source).filter(|line| !line.starts_with('#')) {
        if line.starts_with('$') {
            importer.warn(line, "this is left out: only instructions are imported".to_owned());
            continue;
        }
        importer.instruction(line)?;
        origins.push((importer.skeleton.text.len(), line));
    }
    if origins.is_empty() {
        return Err(Diagnostic::error("there are no instructions to import").in_file(source.file));
    }
    // The parser finds what is wrong with the bits.
    let Importer { isa, skeleton, .. } = importer;
    match isa.with_draft(source.file, &skeleton.text) {
        Ok(_) => Ok(skeleton),
        Err(error) => {
            let number = error.place.as_ref().and_then(|place| place.line).unwrap_or(0);
            let end: usize = skeleton.text.split_inclusive('\n').take(number).map(str::len).sum();
            let line = origins.iter().find(|&&(after, _)| end <= after).unwrap_or(&origins[0]).1;
            Err(error.at(place(source, line)))
        }
    }
}

/// Those that are not blank, trimmed.
fn lines(file: Text<'_>) -> impl Iterator<Item = &str> {
    file.text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty())
}

/// Where `part`, a slice of the file's text, stands.
fn place(file: Text, part: &str) -> Place {
    let start = part.as_ptr().addr() - file.text.as_ptr().addr();
    Place::span(file.file, file.text, start..start + part.len())
}

fn is_name(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_alphabetic())
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.'))
}

fn bits(high: &str, low: &str) -> Option<(u8, u8)> {
    high.trim().parse().ok().zip(low.trim().parse().ok()).filter(|&(high, low)| low <= high && high < 32)
}

/// `"shamt1", 26, 25`
fn row(line: &str) -> Option<(&str, (u8, u8))> {
    let [name, high, low] = *line.split(',').collect::<Vec<_>>() else { return None };
    Some(name.trim().trim_matches('"')).filter(|name| is_name(name)).zip(bits(high, low))
}

/// `rv32_xacme` and `opcodes-acme.txt` both give `xacme`.
fn name_from_file(file: &str) -> String {
    let stem = Path::new(file).file_stem().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let words = stem.split(|mark: char| !mark.is_ascii_alphanumeric());
    let name: String = words.filter(|word| !["rv", "rv32", "opcodes"].contains(word)).collect();
    let name = name.trim_end_matches(|mark: char| mark.is_ascii_digit());
    match name {
        "" => "xcustom".to_owned(),
        _ if name.starts_with(['x', 'z']) => name.to_owned(),
        _ => format!("x{name}"),
    }
}

impl<'a> Importer<'a> {
    fn warn(&mut self, part: &str, message: String) {
        if self.skeleton.warnings.len() < MAX_WARNINGS {
            self.skeleton.warnings.push(Diagnostic::warning(message).at(place(self.source, part)));
        }
    }

    fn declare(&mut self, name: &str, kind: &str, runs: &[(u8, u8)], remark: &str) {
        let meaning = runs.iter().fold(kind.to_owned(), |text, &run| format!("{text} {}", bit_range(run)));
        if self.declared.insert(name.to_owned(), meaning.clone()).is_none_or(|old| old != meaning) {
            self.skeleton.text += &format!("\noperand {name} {meaning}  # {remark}\n");
        }
    }

    fn instruction(&mut self, line: &'a str) -> Result<()> {
        let words: Vec<&str> = line.split('#').next().unwrap_or(line).split_whitespace().collect();
        let (fixed, fields): (Vec<&str>, Vec<&str>) = words[1..].iter().partition(|word| word.contains('='));
        let refuse =
            |word: &str, what: &str| Diagnostic::error(format!("expected {what}")).at(place(self.source, word));
        if let Some(word) = words[..1].iter().chain(&fields).find(|word| !is_name(word)) {
            return Err(refuse(word, "a name"));
        }
        if let Some(word) = fields.get(32) {
            return Err(refuse(word, "at most 32 fields"));
        }
        let mut taken = 0;
        for word in &fixed {
            let (range, value) = word.split_once('=').unwrap_or_default();
            let (high, low) = range.split_once("..").unwrap_or((range, range));
            let is_value = !value.is_empty() && value.bytes().all(|byte| byte.is_ascii_alphanumeric());
            taken |=
                mask_of(bits(high, low).filter(|_| is_value).ok_or_else(|| refuse(word, "bits such as `14..12=1`"))?);
        }
        let is_short = fixed.iter().any(|word| matches!(*word, "1..0=0" | "1..0=1" | "1..0=2"));
        let free = !taken & if is_short { 0xffff } else { u32::MAX };
        let mut operands = self.operands(&fields, free);
        // An ordering is a suffix of the mnemonic, and a rounding mode comes last.
        let ordering: String = operands.extract_if(.., |name| name == "aqrl").map(|name| format!(" {name}")).collect();
        operands.sort_by_key(|name| name == "rm");
        let syntax = format!("{}{ordering} {}", words[0], operands.join(", "));
        self.skeleton.text += &format!(
            "\ninsn {} {{\n    encoding {}\n    trap(2, 0)  # To do: its behaviour.\n}}\n",
            syntax.trim_end(),
            fixed.join(" ")
        );
        Ok(())
    }

    /// Declares what is new of the operands that these fields make, which lie in the bits `free`.
    fn operands(&mut self, fields: &[&'a str], mut free: u32) -> Vec<String> {
        const TO_DO: &str = "To do: its kind, scale and bias.";
        let (mut operands, mut unknown) = (Vec::new(), Vec::new());
        for (index, &field) in fields.iter().enumerate() {
            // An operand in two fields stands where the second does.
            let is_complete = |parts: &[&str]| parts.iter().all(|part| fields[..=index].contains(part));
            let is_here = |parts: &[&str]| parts.contains(&field) && parts.iter().all(|part| fields.contains(part));
            let stem = field.strip_suffix("hi").or(field.strip_suffix("lo")).filter(|stem| is_name(stem));
            let halves = ["hi", "lo"].map(|half| format!("{}{half}", stem.unwrap_or(field)));
            let halves = halves.each_ref().map(String::as_str);
            let standard = STANDARD_FIELDS.iter().find(|(_, parts)| is_here(parts));
            let other = OTHER_FIELDS.iter().find(|(name, ..)| *name == field);
            let joined = self.table.get(halves[0]).zip(self.table.get(halves[1])).filter(|_| is_here(&halves));
            let (name, kind, runs) = match (standard, stem.zip(joined), self.table.get(field), other) {
                (Some((name, parts)), ..) => {
                    free &= !standard_operand(&self.isa, name).mask();
                    operands.extend(is_complete(parts).then(|| (*name).to_owned()));
                    continue;
                }
                (_, Some(_), ..) if !is_complete(&halves) => continue,
                (_, Some((stem, (&high, &low))), ..) => (stem, "unsigned", vec![high, low]),
                (_, _, Some(&run), _) => (field, other.map_or("unsigned", |it| it.1), vec![run]),
                (.., Some(&(_, kind, run))) => (field, kind, vec![run]),
                _ => {
                    unknown.push(field);
                    operands.push(self.own_name(field));
                    continue;
                }
            };
            free = runs.iter().fold(free, |free, &run| free & !mask_of(run));
            let name = self.own_name(name);
            self.declare(&name, kind, &runs, TO_DO);
            operands.push(name);
        }
        for (index, &field) in unknown.iter().enumerate() {
            let share = free.count_ones() as usize / (unknown.len() - index);
            let mask: u32 = (0..32).map(|bit| free & 1 << bit).filter(|&bit| bit != 0).take(share).sum();
            free &= !mask;
            let (name, runs) = (self.own_name(field), runs_of(mask, &[]));
            if unknown.len() == 1 && mask != 0 {
                self.declare(&name, "unsigned", &runs, TO_DO);
                continue;
            }
            self.declare(&name, "unsigned", &runs, "To do: its bits, which are a guess, and its kind, scale and bias.");
            self.warn(field, format!("the bits of `{field}` are a guess; `--fields arg_lut.csv` gives them"));
        }
        operands
    }

    /// A name that hides no standard operand from the lines that follow.
    fn own_name(&self, field: &str) -> String {
        if STANDARD_FIELDS.iter().any(|(name, _)| *name == field) { format!("{field}_field") } else { field.to_owned() }
    }
}
