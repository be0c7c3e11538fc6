//! A static linker for RV32 that gives the flat image that GNU ld 2.40 gives, byte for byte.
//!
//! ```no_run
//! use tickrv_ld::{Input, Options};
//!
//! # let object = Vec::new();
//! let inputs = vec![Input::Script("board.ld".into()), Input::Bytes { name: "main.o".into(), bytes: object }];
//! let linked = tickrv_ld::link(&Options { inputs, gc_sections: true, ..Options::default() })?;
//! # Ok::<(), tickrv_diagnostic::Diagnostic>(())
//! ```
//!
//! [`link`] lists the steps. GNU ld decides whether to shorten an instruction from addresses that are part old and
//! part new, so `layout` makes its passes in the same order; elsewhere only the results agree.

mod encoding;
mod flags;
mod input;
mod layout;
mod options;
mod output;
mod resolution;
mod script;

use std::path::PathBuf;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashSet;
use tickrv_diagnostic::{Diagnostic, Result, Severity};

pub use flags::{Invocation, VERSION};
pub use options::{BuildId, CommonOrder, Input, Options, Orphans, Paging, SortKey, Strip, Unresolved};
pub use resolution::{Resolution, resolve};

/// The script that applies when none is given.
pub const DEFAULT_SCRIPT: &str = include_str!("default.ld");

pub struct Linked {
    /// Or the image that [`Options::format`] asked for.
    pub elf: Vec<u8>,
    /// Present if [`Options::map`] asked for it.
    pub map: Option<String>,
    /// Present if [`Options::cross_references`] asked for it.
    pub cross_references: Option<String>,
    /// The table that `--print-memory-usage` prints.
    pub memory_usage: String,
    /// Warnings, and the notes that [`Options::report_removed`] asks for.
    pub warnings: Vec<Diagnostic>,
    /// Every file that was opened, so that the caller can keep from overwriting one.
    pub files_read: Vec<PathBuf>,
    /// What a script's `OUTPUT` command names.
    pub output_name: Option<PathBuf>,
}

/// All that the steps of a link share.
struct Link<'a> {
    options: &'a Options,
    objects: PrimaryMap<input::ObjectId, input::Object<'a>>,
    sections: PrimaryMap<input::SectionId, input::Section<'a>>,
    globals: input::Globals<'a>,
    layout: layout::Layout<'a>,
    got: input::Got,
    /// Kept only for a relocatable link.
    groups: Vec<input::Group>,
    build_id: Option<input::SectionId>,
    /// The only symbols to write, if a file lists them.
    retained_symbols: Option<FxHashSet<&'a [u8]>>,
    exemptions: layout::Exemptions,
    entry: Option<&'a str>,
    /// False if `Tag_RISCV_x3_reg_usage` gives the register another use.
    gp_is_global_pointer: bool,
    warnings: Vec<Diagnostic>,
}

impl<'a> Link<'a> {
    fn new(options: &'a Options, store: &'a input::Store<'a>) -> Self {
        Self {
            options,
            objects: PrimaryMap::new(),
            sections: PrimaryMap::new(),
            globals: input::Globals::default(),
            layout: layout::Layout::new(store),
            got: input::Got::default(),
            groups: Vec::new(),
            build_id: None,
            retained_symbols: None,
            exemptions: layout::Exemptions::default(),
            entry: None,
            gp_is_global_pointer: true,
            warnings: Vec::new(),
        }
    }
}

/// Links, and writes nothing. Further errors are [`Diagnostic::related`] to the first.
pub fn link(options: &Options) -> Result<Linked> {
    let store = input::Store::default();
    let mut files = input::Files::new(&store, options);
    let mut link = Link::new(options, &store);
    link.load(&mut files)?;
    if link.objects.values().all(|object| object.only_symbols) {
        return Err(Diagnostic::error("there are no input files, or nothing in them is needed"));
    }
    let abi_flags = link.merge_abi()?;
    let attributes = link.merge_attributes()?;
    link.prepare_script()?;
    if options.allocate_commons || !options.relocatable {
        link.allocate_commons()?;
    }
    if !options.relocatable {
        link.add_got_sections();
        link.add_build_id();
    }
    let mut matches = link.match_rules();
    link.collect_garbage(&matches)?;
    link.fill_got();
    link.place_sections(&mut matches)?;
    link.store_attributes(&attributes);
    let elf = if options.relocatable {
        link.lay_out_relocatable()?;
        link.write_relocatable(abi_flags)?
    } else {
        link.merge_constants();
        let bounds = link.prepare_layout()?;
        link.with_exemptions(|link| link.lay_out(&bounds).and_then(|()| link.write_elf(abi_flags)))?
    };
    link.warn_of_undefined();
    link.warnings.retain(|it| !options.no_warnings || it.severity != Severity::Warning);
    let fatal = link.warnings.iter().filter(|it| options.fatal_warnings && it.severity == Severity::Warning);
    fail_with(fatal.map(|warning| Diagnostic { severity: Severity::Error, ..warning.clone() }))?;
    Ok(Linked {
        elf: output::converted(elf, options.format)?,
        map: options.map.then(|| link.map()),
        cross_references: options.cross_references.then(|| link.cross_references()),
        memory_usage: link.memory_usage(),
        output_name: link.layout.output_name.map(PathBuf::from),
        warnings: link.warnings,
        files_read: files.read,
    })
}

/// Fails with the first of `errors`, if there are any, and the next few related to it.
fn fail_with(errors: impl IntoIterator<Item = Diagnostic>) -> Result<()> {
    let mut errors = errors.into_iter();
    let Some(mut first) = errors.next() else { return Ok(()) };
    first.related.extend(errors.by_ref().take(MAX_ERRORS - 1));
    Err(if errors.next().is_some() { first.with_note("further errors are not shown") } else { first })
}

const MAX_ERRORS: usize = 20;
