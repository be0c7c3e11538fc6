//! The settings of the built-in compiler and assembler that follow from a list of flags and a target.

use std::ffi::OsString;
use std::path::PathBuf;

use tickrv_cc::MacroOption;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_ir::Level;
use tickrv_isa::Extensions;
use tickrv_isa::register::Register;
use tickrv_options::Given;

use super::options::OPTIONS;
use crate::Target;

/// What the flags say, one by one.
#[derive(Default)]
pub struct Flags {
    pub front: tickrv_cc::Options<'static>,
    back: BackEndFlags,
    back_words: Vec<String>,
    pub assembler_words: Vec<String>,
    pub whole_program: bool,
    pub never_inlines: bool,
    pub renamed_folders: Vec<(String, String)>,
    pub warnings: Vec<Diagnostic>,
    pub contract: Option<bool>,
    pub late_folders: Vec<PathBuf>,
    pub is_fast_math: bool,
    pub rounding_math: bool,
    pub signaling_nans: bool,
}

/// Where they depart from [`tickrv_codegen::Options::new`], which cannot be made without a target.
#[derive(Default)]
pub struct BackEndFlags {
    pub level: Option<Level>,
    pub any_address: bool,
    pub small_data_limit: Option<u32>,
    pub function_sections: bool,
    pub data_sections: bool,
    pub frame_pointer: bool,
    pub fixed_registers: Vec<Register>,
    pub no_relax: bool,
    pub no_tail_calls: bool,
    pub zero_in_data: bool,
    pub no_divide: bool,
    pub no_float_divide: bool,
    pub no_jump_tables: bool,
    /// `pic`, `PIC`, `pie` or `PIE`.
    pub position_independence: Option<String>,
}

impl Flags {
    /// For the option `given` to change.
    pub fn back(&mut self, given: &Given) -> &mut BackEndFlags {
        self.back_words.extend(given.words.iter().map(|word| word.to_string_lossy().into_owned()));
        &mut self.back
    }

    pub fn set_hosted(&mut self, is_hosted: bool) {
        (self.front.hosted, self.front.library_builtins) = (is_hosted, is_hosted);
    }
}

impl BackEndFlags {
    fn options(self, target: &Target) -> tickrv_codegen::Options<'_> {
        let mut options = tickrv_codegen::Options::new(&target.isa, target.extensions, &target.core);
        let divides = target.isa.extension_named("m").filter(|_| self.no_divide).map(Extensions::only);
        options.extensions = options.extensions.without(divides.unwrap_or_default());
        options.abi = target.abi;
        options.level = self.level.unwrap_or(options.level);
        options.any_address = self.any_address;
        options.small_data_limit = self.small_data_limit.unwrap_or(options.small_data_limit);
        options.function_sections = self.function_sections;
        options.data_sections = self.data_sections;
        options.frame_pointer = self.frame_pointer;
        options.fixed_registers = self.fixed_registers;
        options.relax = !self.no_relax;
        options.tail_calls = !self.no_tail_calls;
        options.zero_in_bss = !self.zero_in_data;
        options.float_divide = !self.no_float_divide;
        options.jump_tables = !self.no_jump_tables;
        if self.position_independence.is_some() {
            // Tables hold addresses, and `gp` is one.
            (options.any_address, options.jump_tables, options.small_data_limit) = (true, false, 0);
        }
        options
    }

    /// How they change the macros that the ISA gives.
    fn macros(&self) -> Vec<MacroOption> {
        let lacking = [(self.no_divide, ["div", "muldiv"]), (self.no_float_divide, ["fdiv", "fsqrt"])];
        let lacking = lacking.into_iter().filter(|(lacks, _)| *lacks).flat_map(|(_, names)| names);
        let mut macros: Vec<_> = lacking.map(|name| MacroOption::Undefine(format!("__riscv_{name}"))).collect();
        if let Some(kind) = &self.position_independence {
            let size = if kind.starts_with('P') { 2 } else { 1 };
            let names = &["pic", "PIC", "pie", "PIE"][..if kind.eq_ignore_ascii_case("pie") { 4 } else { 2 }];
            macros.extend(names.iter().map(|name| MacroOption::Define(format!("__{name}__={size}"))));
            macros.push(MacroOption::Define("__riscv_cmodel_pic".into()));
        }
        macros
    }
}

pub struct Settings<'a> {
    pub front: tickrv_cc::Options<'a>,
    pub back: tickrv_codegen::Options<'a>,
    /// The flags that made `back`. Objects are optimised together only if theirs are the same.
    pub back_flags: Vec<String>,
    pub assembler: tickrv_as::Invocation,
    pub whole_program: bool,
    pub inlines: bool,
    /// `-fdebug-prefix-map`: old and new beginnings of paths.
    pub renamed_folders: Vec<(String, String)>,
    pub warnings: Vec<Diagnostic>,
}

impl<'a> Settings<'a> {
    /// Works out what follows from several flags, whatever their order.
    pub fn new(target: &'a Target, words: &[OsString]) -> Result<Self> {
        let mut flags = Flags::default();
        OPTIONS.parse(&mut flags, words)?;
        let Flags { mut front, whole_program, renamed_folders, warnings, is_fast_math, .. } = flags;
        let (macros, back, inlines) = (flags.back.macros(), flags.back.options(target), !flags.never_inlines);

        front.system_directories.extend(flags.late_folders);
        front.contract = flags.contract.unwrap_or(is_fast_math || !front.standard.is_strict);
        front.math_errno &= !is_fast_math;
        front.float_environment = flags.rounding_math || flags.signaling_nans;
        front.small_code = back.level == Level::Os;
        let extensions = target.extensions.iter().map(|id| &target.isa.extensions[usize::from(id)]);
        front.target.extensions = extensions.map(|it| (it.name.clone(), it.version)).collect();
        (front.target.abi, front.target.any_address) = (back.abi, back.any_address);
        let implied = [
            ("__OPTIMIZE__", back.level != Level::O0),
            ("__OPTIMIZE_SIZE__", back.level == Level::Os),
            ("__NO_INLINE__", back.level == Level::O0 || !inlines),
            ("__FAST_MATH__", is_fast_math),
            ("__ROUNDING_MATH__", flags.rounding_math),
            ("__SUPPORT_SNAN__", flags.signaling_nans),
            ("__NO_MATH_ERRNO__", !front.math_errno),
        ];
        let implied = implied.into_iter().filter(|(_, holds)| *holds && front.predefined_macros);
        front
            .macros
            .splice(..0, implied.map(|(name, _)| MacroOption::Define(name.into())).chain(macros).collect::<Vec<_>>());

        let mut assembler = tickrv_as::Invocation::default();
        assembler.add_flags(target.flags().into_iter().chain(flags.assembler_words))?;
        assembler.options.extensions = target.custom;
        assembler.options.relax &= back.relax;
        assembler.include_folders.splice(..0, front.include_directories.iter().cloned());
        let back_flags = flags.back_words;
        Ok(Self { front, back, back_flags, assembler, whole_program, inlines, renamed_folders, warnings })
    }
}
