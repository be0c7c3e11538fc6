//! Reading and checking core files. A file's keys are laid over those of its `base`.

mod caches;
mod cycles;
mod hart;
mod pipeline;

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_isa::{Arch, Class};
use tickrv_toml::{Number, TomlFile};
use toml::{Spanned, Value};

use self::cycles::ClassSettings;
use crate::description::Model;
use crate::{Core, PrivilegeTable};

/// Format 2 has `start_delay` in place of `start_delays`.
const LATEST_FORMAT: u32 = 2;
const MOST_BASES: usize = 16;

macro_rules! builtin {
    ($($name:literal)*) => {
        const BUILTIN_FILES: &[&str] = &[$(include_str!(concat!("../cores/", $name, ".toml"))),*];

        impl Core {
            pub const BUILTIN_NAMES: &[&str] = &[$($name),*];
        }
    };
}

builtin!("cv32e40p" "ibex" "picorv32" "picorv32-c" "picorv32-axi" "vexriscv" "vexriscv-full" "vexriscv-cfu" "vexriscv-lite" "vexriscv-min" "vexriscv-imac" "hazard3");

type Table<T> = BTreeMap<Spanned<String>, Spanned<T>>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    base: Option<Spanned<String>>,
    name: Option<String>,
    isa: Option<Spanned<String>>,
    cycles: Table<Value>,
    instructions: Table<cycles::InstructionEntry>,
    csr: Vec<cycles::CsrEntry>,
    pipeline: pipeline::PipelineEntry,
    fetch: pipeline::FetchEntry,
    branches: pipeline::BranchesEntry,
    hazards: pipeline::HazardsEntry,
    unit: Option<Vec<Spanned<cycles::UnitEntry>>>,
    cfu: Option<Spanned<pipeline::CfuEntry>>,
    icache: Option<Spanned<caches::CacheEntry>>,
    dcache: Option<Spanned<caches::CacheEntry>>,
    hart: hart::HartEntry,
    privilege: Option<PrivilegeTable>,
}

/// Gives the text of the file at a path.
pub type ReadFile<'a> = &'a dyn Fn(&Path) -> Result<String>;

/// A core, but for what can be settled only when the last file has been read: which class takes after which.
struct Draft {
    core: Core,
    classes: ClassSettings,
}

/// What a run that names no core uses: CV32E40P's timing, and none of its refusals.
impl Default for Core {
    fn default() -> Self {
        // The refusals come last in the file. Every run starts sooner for not reading them.
        let timing = BUILTIN_FILES[0].split_once("\n[hart]").map_or(BUILTIN_FILES[0], |(timing, _)| timing);
        Self::parse(Self::BUILTIN_NAMES[0], timing).expect("built-in cores are valid")
    }
}

impl Core {
    pub fn builtin(name: &str) -> Option<Self> {
        Some(Self::parse(name, Self::builtin_text(name)?).expect("built-in cores are valid"))
    }

    pub fn builtin_text(name: &str) -> Option<&'static str> {
        Self::BUILTIN_NAMES.iter().position(|&known| known == name).map(|index| BUILTIN_FILES[index])
    }

    /// Reads a core file whose `base`, if it has one, is built in. `file` names it in messages.
    pub fn parse(file: &str, text: &str) -> Result<Self> {
        Self::parse_with(file, text, &|_| Err(Diagnostic::error("only a built-in core can be the base here")))
    }

    /// As [`Self::parse`], but a `base` can also be a path, relative to `file`.
    pub fn parse_with(file: &str, text: &str, read: ReadFile) -> Result<Self> {
        let Draft { mut core, classes } = draft(TomlFile { name: file, text }, read, MOST_BASES)?;
        classes.settle(&mut core);
        Arc::make_mut(&mut core.hart).list_privileges_csrs();
        Ok(core)
    }
}

fn draft(source: TomlFile, read: ReadFile, bases_left: usize) -> Result<Draft> {
    let (format, file): (u32, File) = source.read("core file", LATEST_FORMAT)?;
    let Draft { mut core, mut classes } = match &file.base {
        Some(base) => base_draft(source, base, read, bases_left)?,
        None => {
            let missing = [("name", file.name.is_none()), ("isa", file.isa.is_none())].into_iter().find(|it| it.1);
            if let Some((key, _)) = missing {
                return Err(source.error(0..0, format!("missing field `{key}`, or a `base` to start from")));
            }
            Draft { core: Core::blank(), classes: ClassSettings::default() }
        }
    };
    let stem = || Path::new(source.name).file_stem().unwrap_or_default().to_string_lossy().into_owned();
    core.name = file.name.unwrap_or_else(stem);
    if let Some(isa) = file.isa {
        isa.get_ref().parse::<Arch>().map_err(|error| source.error(isa.span(), error.message))?;
        core.isa = isa.into_inner().to_ascii_lowercase();
    }
    file.pipeline.apply(source, &mut core.stages)?;
    let reader = Reader { source, model: core.stages.model };
    file.fetch.apply(reader, &mut core.fetch)?;
    file.branches.apply(reader, &mut core.branches)?;
    classes.read_result_delays(reader, &file.hazards.result_delay)?;
    file.hazards.apply(reader, &mut core.hazards)?;
    classes.read_cycles(reader, file.cycles)?;
    cycles::read_instructions(reader, file.instructions, &mut core.mnemonics)?;
    let rules = file.csr.into_iter().map(|entry| entry.rule(reader)).collect::<Result<Vec<_>>>()?;
    core.csr_rules.splice(..0, rules);
    if let Some(units) = file.unit {
        core.units = classes.read_units(reader, format, units)?;
    }
    if let Some(cfu) = file.cfu {
        core.cfu = Some(pipeline::CfuEntry::read(reader, cfu)?);
    }
    caches::apply(reader, file.icache, false, &mut core.icache)?;
    caches::apply(reader, file.dcache, true, &mut core.dcache)?;
    let hart = Arc::make_mut(&mut core.hart);
    file.hart.apply(source, hart)?;
    if let Some(table) = file.privilege {
        hart.privileges = Some(table.read(source, hart.privileges.unwrap_or_default())?);
    }
    Ok(Draft { core, classes })
}

fn base_draft(source: TomlFile, base: &Spanned<String>, read: ReadFile, bases_left: usize) -> Result<Draft> {
    let (name, span) = (base.get_ref(), base.span());
    let left = bases_left.checked_sub(1).ok_or_else(|| source.error(span.clone(), "the bases go round in a circle"))?;
    if let Some(text) = Core::builtin_text(name) {
        return draft(TomlFile { name, text }, read, left);
    }
    let path = Path::new(source.name).parent().unwrap_or(Path::new("")).join(name);
    let text = read(&path).map_err(|error| {
        source
            .error(span, error.message)
            .with_note(format!("the built-in cores are {}", Core::BUILTIN_NAMES.join(", ")))
    })?;
    draft(TomlFile { name: &path.display().to_string(), text: &text }, read, left)
}

/// A file, once its model is known.
#[derive(Clone, Copy)]
struct Reader<'a> {
    source: TomlFile<'a>,
    model: Model,
}

impl Reader<'_> {
    fn error(&self, span: Range<usize>, message: impl Into<String>) -> Diagnostic {
        self.source.error(span, message)
    }

    fn refuse_in(&self, model: Model, span: Range<usize>) -> Result<()> {
        if self.model == model { Err(self.error(span, "this has no effect in this `pipeline.model`")) } else { Ok(()) }
    }

    /// For a key that only `model` has.
    fn check_model(&self, model: Model, span: Range<usize>) -> Result<()> {
        if self.model == model { Ok(()) } else { self.refuse_in(self.model, span) }
    }

    /// Stores the value of a key that only `model` has, if it is given.
    fn set<T: Default + PartialEq>(&self, model: Model, setting: &mut T, given: Option<Spanned<T>>) -> Result<()> {
        let Some(given) = given else { return Ok(()) };
        if *given.get_ref() != T::default() {
            self.check_model(model, given.span())?;
        }
        *setting = given.into_inner();
        Ok(())
    }

    fn within(&self, value: i64, span: Range<usize>, allowed: RangeInclusive<u16>) -> Result<u16> {
        let number = u16::try_from(value).ok().filter(|number| allowed.contains(number));
        number
            .ok_or_else(|| self.error(span, format!("expected a number from {} to {}", allowed.start(), allowed.end())))
    }

    fn number(&self, number: &Number, allowed: RangeInclusive<u16>) -> Result<u16> {
        self.within(*number.get_ref(), number.span(), allowed)
    }

    /// `others` are the further names that may stand where `name` does.
    fn class(&self, name: &Spanned<String>, others: &[&str]) -> Result<Class> {
        Class::from_name(name.get_ref()).ok_or_else(|| {
            let known: Vec<&str> = Class::ALL.iter().map(|class| class.name()).chain(others.iter().copied()).collect();
            self.error(name.span(), format!("unknown class `{}`", name.get_ref()))
                .with_note(format!("expected one of {}", known.join(", ")))
        })
    }

    fn classes(&self, names: &[Spanned<String>]) -> Result<Vec<Class>> {
        names.iter().map(|name| self.class(name, &[])).collect()
    }
}
