//! What the caller tells the back end. The comments give GCC's flag for each setting.

use tickrv_ir::{Abi, Level};
use tickrv_isa::register::Register;
use tickrv_isa::{Extensions, Isa};
use tickrv_timing::Core;

#[derive(Clone)]
pub struct Options<'a> {
    pub isa: &'a Isa,
    /// `-march`
    pub extensions: Extensions,
    /// `-mtune`
    pub core: &'a Core,
    pub level: Level,
    pub abi: Abi,
    /// `-mcmodel=medany`
    pub any_address: bool,
    /// `-msmall-data-limit`
    pub small_data_limit: u32,
    /// `-ffunction-sections`
    pub function_sections: bool,
    /// `-fdata-sections`
    pub data_sections: bool,
    /// `-fno-omit-frame-pointer`
    pub frame_pointer: bool,
    /// `-ffixed-REGISTER`
    pub fixed_registers: Vec<Register>,
    /// Off under `-mno-relax`.
    pub relax: bool,
    /// Off under `-fno-optimize-sibling-calls`.
    pub tail_calls: bool,
    /// Off under `-fno-zero-initialized-in-bss`.
    pub zero_in_bss: bool,
    /// Off under `-mno-fdiv`.
    pub float_divide: bool,
    /// Off under `-fno-jump-tables`.
    pub jump_tables: bool,
}

impl<'a> Options<'a> {
    /// GCC's defaults, but with the widest ABI that the ISA allows.
    pub fn new(isa: &'a Isa, extensions: Extensions, core: &'a Core) -> Self {
        Self {
            isa,
            extensions,
            core,
            level: Level::O0,
            abi: Abi::widest(|name| isa.has(extensions, name)),
            any_address: false,
            small_data_limit: 8,
            function_sections: false,
            data_sections: false,
            frame_pointer: false,
            fixed_registers: Vec::new(),
            relax: true,
            tail_calls: true,
            zero_in_bss: true,
            float_divide: true,
            jump_tables: true,
        }
    }

    /// What to give [`tickrv_ir::optimise`].
    pub fn ir(&self) -> tickrv_ir::Options {
        let mut target = tickrv_ir::Target::new(|name| self.has(name));
        target.float_divide &= self.float_divide;
        target.tables = self.jump_tables;
        tickrv_ir::Options { level: self.level, target }
    }

    pub(crate) fn has(&self, extension: &str) -> bool {
        self.isa.has(self.extensions, extension)
    }
}
