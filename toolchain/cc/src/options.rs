//! What the caller tells the front end. The comments give GCC's flag for each setting.

use std::path::{Path, PathBuf};

use crate::Warnings;

pub type ReadFile<'a> = &'a (dyn Fn(&Path) -> std::io::Result<Vec<u8>> + Sync);

#[derive(Clone)]
pub struct Options<'a> {
    pub language: Language,
    pub standard: Standard,
    pub target: Target,
    /// `-D` and `-U`, in order. The caller adds those that follow from other flags, such as `__OPTIMIZE__`.
    pub macros: Vec<MacroOption>,
    /// `-include`
    pub forced_includes: Vec<PathBuf>,
    /// `-imacros`: as `-include` and before it, but only the macros are kept.
    pub macro_files: Vec<PathBuf>,
    /// Off under `-undef`, which leaves only the standard's own macros.
    pub predefined_macros: bool,
    /// `-fmacro-prefix-map`: old and new beginnings of the paths that `__FILE__` gives. The last that fits is taken.
    pub macro_prefix_map: Vec<(String, String)>,
    /// `-MG`: a missing header is a dependency that the build will generate, and no error.
    pub allows_missing_headers: bool,
    /// `-iquote`
    pub quote_directories: Vec<PathBuf>,
    /// `-I`
    pub include_directories: Vec<PathBuf>,
    /// `-isystem`, then the C library's. Warnings about their headers are dropped.
    pub system_directories: Vec<PathBuf>,
    /// Reads headers, which so need not lie on a disk. `NotFound` moves the search on.
    pub read_file: ReadFile<'a>,
    /// Off under `-P`.
    pub line_markers: bool,
    /// `-dM`: preprocessing gives the macros' definitions instead of the text.
    pub list_macros: bool,
    /// `-dD`: the definitions follow the text.
    pub append_macros: bool,
    pub warnings: Warnings,
    /// Off under `-ffreestanding`.
    pub hosted: bool,
    /// Whether `memcpy`, `fabs` and the like are known to be the C library's. Off under `-fno-builtin`.
    pub library_builtins: bool,
    /// `-fno-builtin-NAME`: those that are not known, even so.
    pub unknown_functions: Vec<String>,
    /// `-fsigned-char`
    pub char_is_signed: bool,
    /// `-fshort-enums`
    pub short_enums: bool,
    /// `-fshort-wchar`
    pub short_wchar: bool,
    /// `-fpack-struct=N`, where no `N` is 1: the packing outside any `#pragma pack`.
    pub pack_struct: Option<u32>,
    /// `-fms-extensions`: a structure or union that has a tag or a typedef may be an anonymous member too.
    pub ms_extensions: bool,
    /// `-fsingle-precision-constant`: `1.0` is a `float`.
    pub single_precision_constants: bool,
    /// `-fcommon`
    pub common: bool,
    /// `-fgnu89-inline`, which C89 implies.
    pub gnu89_inline: bool,
    /// Off under `-fno-strict-aliasing`.
    pub strict_aliasing: bool,
    /// `-fwrapv`
    pub wrapping: bool,
    /// `-ffp-contract=fast`
    pub contract: bool,
    /// `-frounding-math` or `-fsignaling-nans`: as `#pragma STDC FENV_ACCESS ON`.
    pub float_environment: bool,
    /// Whether `sqrtf` of a negative number must reach the library. Off under `-fno-math-errno`.
    pub math_errno: bool,
    /// `-Os`: strings and arrays get no more alignment than they need.
    pub small_code: bool,
    /// `-g`
    pub debug: bool,
}

impl Default for Options<'_> {
    /// GCC's defaults, for rv32i with no header folders.
    fn default() -> Self {
        Self {
            language: Language::C,
            standard: Standard::default(),
            target: Target::default(),
            macros: Vec::new(),
            forced_includes: Vec::new(),
            macro_files: Vec::new(),
            predefined_macros: true,
            macro_prefix_map: Vec::new(),
            allows_missing_headers: false,
            quote_directories: Vec::new(),
            include_directories: Vec::new(),
            system_directories: Vec::new(),
            read_file: &read_header,
            line_markers: true,
            list_macros: false,
            append_macros: false,
            warnings: Warnings::default(),
            hosted: true,
            library_builtins: true,
            unknown_functions: Vec::new(),
            char_is_signed: false,
            short_enums: false,
            short_wchar: false,
            pack_struct: None,
            ms_extensions: false,
            single_precision_constants: false,
            common: false,
            gnu89_inline: false,
            strict_aliasing: true,
            wrapping: false,
            contract: true,
            float_environment: false,
            math_errno: true,
            small_code: false,
            debug: false,
        }
    }
}

impl Options<'_> {
    pub(crate) fn knows_library_function(&self, name: &str) -> bool {
        self.library_builtins && !self.unknown_functions.iter().any(|unknown| unknown == name)
    }
}

/// Reads a header from the disk, stopping just past the limit on source size, as a device has no end.
pub fn read_header(path: &Path) -> std::io::Result<Vec<u8>> {
    tickrv_diagnostic::files::read_start(path, crate::limits::SOURCE_BYTES as u64 + 1)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    /// A `.S` file: `__ASSEMBLER__` is defined, and a `#` line that is no directive is a comment.
    Assembly,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Standard {
    /// 1989, 1999, 2011, 2017 or 2023.
    pub year: u16,
    /// `c17` rather than `gnu17`: trigraphs are replaced, and `asm` and `typeof` are not keywords.
    pub is_strict: bool,
}

impl Default for Standard {
    fn default() -> Self {
        Self { year: 2017, is_strict: false }
    }
}

impl Standard {
    /// Reads what follows `-std=`.
    pub fn from_name(name: &str) -> Option<Self> {
        let strict = name.strip_prefix('c').or_else(|| name.strip_prefix("iso9899:"));
        let year = match strict.or_else(|| name.strip_prefix("gnu"))? {
            "89" | "90" | "1990" | "199409" => 1989,
            "99" | "9x" | "1999" => 1999,
            "11" | "1x" | "2011" => 2011,
            "17" | "18" | "2017" | "2018" => 2017,
            "2x" | "23" => 2023,
            _ => return None,
        };
        Some(Self { year, is_strict: strict.is_some() })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MacroOption {
    /// `NAME`, `NAME=VALUE` or `NAME(A)=VALUE`.
    Define(String),
    Undefine(String),
}

/// All that the front end knows of the processor.
#[derive(Clone, Debug, Default)]
pub struct Target {
    /// Lower-case names with their versions, implied ones included. They give the `__riscv_*` macros.
    pub extensions: Vec<(String, (u32, u32))>,
    pub abi: tickrv_ir::Abi,
    /// `-mcmodel=medany`
    pub any_address: bool,
}

impl Target {
    pub fn has(&self, extension: &str) -> bool {
        self.extensions.iter().any(|(name, _)| name == extension)
    }

    /// Whether there are instructions for floats of `bytes`.
    pub(crate) fn has_floats(&self, bytes: u32) -> bool {
        if bytes == 4 { self.has("f") || self.has("zfinx") } else { bytes == 8 && self.has("d") }
    }

    /// Whether there are instructions for every atomic operation on a word.
    pub(crate) fn has_atomics(&self) -> bool {
        self.has("a") || self.has("zalrsc")
    }
}
