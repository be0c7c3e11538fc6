//! Setting up and taking down the frame, with the call frame information that lets a debugger unwind through it.
//! DWARF numbers the registers as [`tickrv_isa::register`] does.

use std::fmt::Arguments;

use tickrv_isa::register::{Register, SP};

use super::function::Writer;
use super::put;
use crate::frame::Push;
use crate::mir::Reg;
use crate::registers::{ALL, RegisterSet, S0};

impl<'a> Writer<'a, '_> {
    fn cfi(&mut self, directive: Arguments) {
        if self.has_debug {
            put!(self.out.text, "\t.cfi_{directive}");
        }
    }

    /// Leaves `sp` this far below the caller's.
    fn move_sp(&mut self, step: i32, depth: u32, is_frame_base: bool) {
        if step == 0 {
            return;
        }
        let (base, rest) = self.within_reach(Reg::SP, step);
        put!(self.out.text, "\taddi\tsp,{base},{rest}");
        if is_frame_base {
            self.cfi(format_args!("def_cfa_offset {depth}"));
        }
    }

    /// Those of `registers` that the frame saves, with their depths.
    fn saved_among(&self, registers: RegisterSet) -> impl Iterator<Item = (Register, u32)> + use<'a> {
        self.frame.saved.iter().copied().filter(move |saved| registers.contains(saved.0))
    }

    fn describe_saves(&mut self, registers: RegisterSet) {
        for (register, depth) in self.saved_among(registers) {
            self.cfi(format_args!("offset {register}, -{depth}"));
        }
    }

    fn describe_restores(&mut self, registers: RegisterSet) {
        for (register, _) in self.saved_among(registers) {
            self.cfi(format_args!("restore {register}"));
        }
    }

    fn transfer_saved(&mut self, registers: RegisterSet, is_store: bool) {
        for (register, depth) in self.saved_among(registers) {
            let reg = Reg::machine(register);
            let mnemonic = self.f.transfers(reg)[usize::from(is_store)].mnemonic();
            put!(self.out.text, "\t{mnemonic}\t{reg},{}(sp)", self.frame.first_step - depth);
        }
    }

    /// The registers that `cm.push` leaves to other instructions, and how far it moves `sp`.
    fn beside_push(&self) -> (RegisterSet, u32) {
        self.frame.push.map_or((ALL, 0), |push| (ALL - push.registers, push.bytes))
    }

    /// Writes one of Zcmp's pushes and pops, if the frame has them.
    pub(super) fn push_or_pop(&mut self, mnemonic: &str, sign: &str) {
        let Some(Push { registers, bytes }) = self.frame.push else { return };
        let saved = match registers.len() - 1 {
            0 => String::new(),
            1 => ",s0".into(),
            count => format!(",s0-s{}", count - 1),
        };
        put!(self.out.text, "\t{mnemonic}\t{{ra{saved}}},{sign}{bytes}");
    }

    pub(super) fn prologue(&mut self) {
        let (frame, (others, pushed_bytes)) = (self.frame, self.beside_push());
        if let Some(push) = frame.push {
            self.push_or_pop("cm.push", "-");
            self.cfi(format_args!("def_cfa_offset {}", push.bytes));
            self.describe_saves(push.registers);
        }
        self.move_sp(pushed_bytes as i32 - frame.first_step as i32, frame.first_step, true);
        self.transfer_saved(others, true);
        self.describe_saves(others);
        if let Some(depth) = frame.float_status {
            put!(self.out.text, "\tfrcsr\tt0\n\tsw\tt0,{}(sp)", frame.first_step - depth);
        }
        if self.f.has_frame_pointer {
            put!(self.out.text, "\taddi\ts0,sp,{}", frame.first_step - frame.pointer_depth);
            self.cfi(format_args!("def_cfa {S0}, {}", frame.pointer_depth));
        }
        self.move_sp(frame.first_step as i32 - frame.size as i32, frame.size, !self.f.has_frame_pointer);
        self.is_framed = Some(true);
    }

    pub(super) fn epilogue(&mut self) {
        self.epilogue_before_pop();
        if let Some(push) = self.frame.push {
            self.push_or_pop("cm.pop", "");
            self.describe_restores(push.registers);
            self.cfi(format_args!("def_cfa_offset 0"));
        }
        self.is_framed = Some(false);
    }

    pub(super) fn epilogue_before_pop(&mut self) {
        let (frame, (others, pushed_bytes)) = (self.frame, self.beside_push());
        if self.f.is_dynamic {
            put!(self.out.text, "\taddi\tsp,s0,-{}", frame.first_step - frame.pointer_depth);
        } else {
            self.move_sp((frame.size - frame.first_step) as i32, frame.first_step, !self.f.has_frame_pointer);
        }
        if self.f.has_frame_pointer {
            self.cfi(format_args!("def_cfa {SP}, {}", frame.first_step));
        }
        if let Some(depth) = frame.float_status {
            put!(self.out.text, "\tlw\tt0,{}(sp)\n\tfscsr\tt0", frame.first_step - depth);
        }
        self.transfer_saved(others, false);
        self.describe_restores(others);
        self.move_sp((frame.first_step - pushed_bytes) as i32, pushed_bytes, true);
        self.is_framed = (frame.epilogue_length() == 0).then_some(true);
    }

    /// At the start of a block, which need not find the frame as the text before it left it.
    pub(super) fn describe_frame(&mut self, is_framed: bool) {
        if self.is_framed.replace(is_framed) == Some(is_framed) {
            return;
        }
        if is_framed {
            let (base, depth) =
                if self.f.has_frame_pointer { (S0, self.frame.pointer_depth) } else { (SP, self.frame.size) };
            self.cfi(format_args!("def_cfa {base}, {depth}"));
            self.describe_saves(ALL);
        } else {
            self.cfi(format_args!("def_cfa {SP}, 0"));
            self.describe_restores(ALL);
        }
    }
}
