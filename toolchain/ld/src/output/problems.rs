//! Words the relocations that could not be applied. The link is finished regardless, so that its own symbols and line
//! table can say where in the source each one is.

use rustc_hash::{FxHashMap, FxHashSet};
use tickrv_diagnostic::{Diagnostic, Excerpt, Place, Result, files};
use tickrv_image::{ElfFile, SourceLines};

use crate::encoding::Field;
use crate::input::relocation::Relocation;
use crate::input::{Properties, SectionId, SymbolRef, SymbolSection};
use crate::{Link, MAX_ERRORS, Unresolved};

/// How many places are shown for one undefined symbol.
const MAX_REFERENCES: usize = 3;
/// A larger source file is not quoted.
const MAX_SOURCE_BYTES: u64 = 16 << 20;

pub enum Cause {
    Undefined,
    Removed(SectionId),
    OutOfRange { value: i64, field: &'static Field },
    Other(&'static str),
}

pub struct Problem {
    pub section: SectionId,
    pub relocation: Relocation,
    pub cause: Cause,
}

impl Link<'_> {
    pub(super) fn may_be_undefined(&self, reference: SymbolRef) -> bool {
        let is_listed = |id| self.options.may_be_undefined.iter().any(|name| name == self.globals[id].name);
        self.options.unresolved != Unresolved::Error || self.symbol(reference).global.is_some_and(is_listed)
    }

    pub(crate) fn warn_of_undefined(&mut self) {
        let mut seen = FxHashSet::default();
        let warns = self.options.unresolved == Unresolved::Warn && !self.options.relocatable;
        for section in self.sections.values().filter(|section| warns && section.output().is_some()) {
            let symbols =
                section.relocations.iter().map(|it| &self.objects[section.object].symbols[it.symbol as usize]);
            for id in symbols.filter_map(|symbol| symbol.global) {
                if self.globals[id].is_needed && !self.globals[id].is_defined() && seen.insert(id) {
                    let message = format!("undefined reference to `{}`", self.source_name(self.globals[id].name));
                    self.warnings.push(Diagnostic::warning(message).in_file(self.objects[section.object].to_string()));
                }
            }
        }
    }

    /// Notes what a further attempt should leave unrelaxed.
    pub(super) fn exempt(&mut self, problems: &[Problem]) {
        for problem in problems {
            match problem.cause {
                Cause::Undefined | Cause::Removed(_) => self.exemptions.are_futile = true,
                _ if problem.relocation.is_relaxed() => self.exemptions.add_symbol(self.referent(problem)),
                _ => self.exemptions.add_section(problem.section),
            }
        }
    }

    /// Always fails.
    pub(super) fn report(&self, problems: Vec<Problem>, file: Vec<u8>) -> Result<()> {
        let elf = ElfFile::parse(file)?;
        let lines = SourceLines::new(&elf);
        let mut errors: Vec<Diagnostic> = Vec::new();
        let mut undefined = FxHashMap::<_, usize>::default();
        for problem in problems {
            let global =
                self.symbol(self.referent(&problem)).global.filter(|_| matches!(problem.cause, Cause::Undefined));
            let is_full = errors.len() > MAX_ERRORS;
            match global.and_then(|id| undefined.get(&id)).map(|&index| &mut errors[index]) {
                Some(error) if error.related.len() + 1 < MAX_REFERENCES => {
                    // The two halves of an address are one reference.
                    let (user, place) = self.locate(&problem, &elf, lines.as_ref());
                    let note = Diagnostic::note(format!("also wanted by {user}")).at(place);
                    let is_first_user = error.place == note.place && error.message.ends_with(&user);
                    if !is_first_user && !error.related.contains(&note) {
                        error.related.push(note);
                    }
                }
                Some(_) => {}
                None if is_full => break,
                None => {
                    let (user, place) = self.locate(&problem, &elf, lines.as_ref());
                    undefined.extend(global.map(|id| (id, errors.len())));
                    errors.push(Diagnostic::error(self.message(&problem, &user)).at(place));
                }
            }
        }
        crate::fail_with(errors)
    }

    fn referent(&self, problem: &Problem) -> SymbolRef {
        SymbolRef { object: self.sections[problem.section].object, index: problem.relocation.symbol as usize }
    }

    fn message(&self, problem: &Problem, user: &str) -> String {
        let reference = self.referent(problem);
        let symbol = self.symbol(reference);
        let name = match (symbol.global, symbol.section, self.objects[reference.object].symbol_name(symbol)) {
            (Some(id), ..) => self.globals[id].name.into(),
            (_, SymbolSection::Section(holder), []) => self.sections[holder].name.into(),
            (.., name) => String::from_utf8_lossy(name),
        };
        let name = self.source_name(&name);
        match problem.cause {
            Cause::Undefined => format!("undefined reference to `{name}`, wanted by {user}"),
            Cause::Removed(holder) => {
                format!("`{name}` is wanted by {user}, but lies in {}, which is discarded", self.describe(holder))
            }
            Cause::OutOfRange { value, field } if value % field.step != 0 => {
                format!(
                    "`{name}` is {value} bytes from {user}, and the instruction there needs a multiple of {}",
                    field.step
                )
            }
            Cause::OutOfRange { value, field: Field { least, greatest, .. } } => {
                format!(
                    "`{name}` is out of range for {user}: the distance is {value} bytes, and the instruction reaches {least} to {greatest}"
                )
            }
            Cause::Other(problem) => format!("{problem}: `{name}` in {user}"),
        }
    }

    /// Who holds the relocation, and its source line or else its object.
    fn locate(&self, problem: &Problem, elf: &ElfFile, lines: Option<&SourceLines<'_>>) -> (String, Place) {
        let (section, offset) = (&self.sections[problem.section], problem.relocation.offset);
        let address = self.section_address(problem.section).filter(|_| section.properties.has(Properties::ALLOCATED));
        let address = address.map(|start| start as u32 + section.shifted(offset));
        let within = self.describe(problem.section);
        let user = match address.and_then(|address| elf.symbol_at(address)) {
            Some(location) if location.offset <= offset => {
                format!("`{}` in {within}", self.source_name(location.symbol.linkage_name))
            }
            _ => format!("{within}+{offset:#x}"),
        };
        let Some(source) = address.and_then(|address| lines?.at(address)) else {
            return (user, Place::file(self.objects[section.object].to_string()));
        };
        let line = source.line as usize;
        (user, Place { excerpt: excerpt(&source.file, line), ..Place::line(source.file, line) })
    }
}

fn excerpt(path: &str, line: usize) -> Option<Excerpt> {
    std::fs::metadata(path).ok().filter(std::fs::Metadata::is_file)?;
    let source = files::read_text_within(path.as_ref(), MAX_SOURCE_BYTES).ok()?;
    let text = source.lines().nth(line.checked_sub(1)?)?.trim_end().to_owned();
    Some(Excerpt { span: text.len() - text.trim_start().len()..text.len(), text })
}
