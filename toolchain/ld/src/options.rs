//! What a link is given.

use std::path::PathBuf;

use tickrv_object::objcopy::OutputFormat;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// In command-line order, which decides what archives supply.
    pub inputs: Vec<Input>,
    /// `-L`: where libraries, scripts and the files that scripts name are sought.
    pub search_paths: Vec<PathBuf>,
    /// Stands in for [`crate::DEFAULT_SCRIPT`].
    pub default_script: Option<PathBuf>,
    /// `-r`: write an object.
    pub relocatable: bool,
    /// What every other link does, and a relocatable one only if asked.
    pub allocate_commons: bool,
    pub dissolve_groups: bool,
    /// By default ELF.
    pub format: Option<OutputFormat>,
    /// A symbol or an address. It overrides a script's `ENTRY`.
    pub entry: Option<String>,
    /// `-u`: symbols to take from archives and to keep.
    pub undefined: Vec<String>,
    /// The same, but it is an error if one stays undefined.
    pub required: Vec<String>,
    pub wrap: Vec<String>,
    pub unresolved: Unresolved,
    pub may_be_undefined: Vec<String>,
    /// Note each file that defines or uses these symbols.
    pub traced: Vec<String>,
    pub gc_sections: bool,
    /// Make a root of each global symbol that is not hidden.
    pub keep_exported: bool,
    /// Note each section that `gc_sections` removes.
    pub report_removed: bool,
    pub no_relax: bool,
    /// Do not shorten accesses by means of `gp`.
    pub no_relax_gp: bool,
    /// The first definition of a symbol wins.
    pub allow_multiple_definition: bool,
    /// Let sections overlap.
    pub no_check_sections: bool,
    /// Link objects whose ABIs or attributes conflict.
    pub allow_abi_mismatch: bool,
    /// Warn when a common symbol meets another definition.
    pub warn_common: bool,
    pub fatal_warnings: bool,
    pub no_warnings: bool,
    /// Show the names of C++ and Rust as the objects have them.
    pub no_demangle: bool,
    /// Sorts what every rule matches, after any order that the script gives.
    pub section_order: Option<SortKey>,
    pub common_order: Option<CommonOrder>,
    /// Leave the objects' local symbols out.
    pub discard_locals: bool,
    /// Write the assembler's own labels too.
    pub keep_temporaries: bool,
    /// A file that lists the only symbols to write.
    pub retained_symbols: Option<PathBuf>,
    pub orphans: Orphans,
    /// Patterns of the sections that each get an output section of their own, and whether orphans do.
    pub unique: Vec<String>,
    pub unique_orphans: bool,
    pub build_id: Option<BuildId>,
    pub strip: Strip,
    pub paging: Paging,
    /// A power of two; by default 4096.
    pub page_size: Option<u32>,
    /// Whether to mark the stack as executable or not; by default the objects decide.
    pub executable_stack: Option<bool>,
    /// `-Ttext` and `--section-start`: output sections and their addresses.
    pub section_starts: Vec<(String, u32)>,
    /// `-Ttext-segment`.
    pub text_segment: Option<u32>,
    pub map: bool,
    pub cross_references: bool,
}

#[derive(Clone, Debug)]
pub enum Input {
    /// An object, an archive, or a script that adds to the main one.
    File(PathBuf),
    /// The same in memory. Scripts' file patterns and messages see `name`.
    Bytes {
        name: String,
        bytes: Vec<u8>,
    },
    /// `-l`: `m` for `libm.a`, or `:name` for a whole file name.
    Library(String),
    /// `--just-symbols`: a program whose symbols give addresses.
    Symbols(PathBuf),
    /// `-T`: a script that replaces the default one.
    Script(PathBuf),
    ScriptText {
        name: String,
        text: String,
    },
    /// `--defsym`: `SYMBOL=EXPRESSION`.
    Definition(String),
    /// The archives up to [`Input::EndGroup`] are searched until they supply nothing more.
    StartGroup,
    EndGroup,
    /// Whether the archives that follow supply all their members.
    WholeArchive(bool),
    /// `-b binary`: whether each [`Input::File`] that follows is plain data.
    AsData(bool),
    /// Saves those two settings.
    PushState,
    PopState,
}

/// What becomes of references to undefined symbols. If the link goes on, they are 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unresolved {
    #[default]
    Error,
    Warn,
    Ignore,
}

#[derive(Clone, Debug)]
pub enum BuildId {
    /// This many bytes of the file's SHA-1.
    Hash(usize),
    Bytes(Vec<u8>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SortKey {
    Name,
    Alignment,
    InitPriority,
}

/// By alignment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommonOrder {
    Ascending,
    Descending,
}

/// What becomes of sections that the script does not name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Orphans {
    #[default]
    Place,
    Warn,
    Error,
    Discard,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strip {
    #[default]
    Nothing,
    Debug,
    All,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Paging {
    /// Segments can be mapped from the file.
    #[default]
    Paged,
    /// `-n`.
    Unpaged,
    /// `-N`: also, text is writable and data follows it directly.
    WritableText,
}

impl Options {
    pub(crate) fn page_size(&self) -> u64 {
        self.page_size.map_or(4096, u64::from).next_power_of_two()
    }
}
