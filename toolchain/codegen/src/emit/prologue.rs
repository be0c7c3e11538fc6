//! Setting up and taking down the frame, with the call frame information that lets a debugger unwind through it.
//! DWARF numbers the registers as [`tickrv_isa::register`] does.

use std::fmt::Arguments;

use tickrv_isa::register::{self, SP};

use super::function::Writer;
use super::put;
use crate::mir::Reg;
use crate::registers::S0;

impl Writer<'_, '_> {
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

    fn describe_saves(&mut self) {
        for &(register, depth) in &self.frame.saved {
            self.cfi(format_args!("offset {register}, -{depth}"));
        }
    }

    fn describe_restores(&mut self) {
        for &(register, _) in &self.frame.saved {
            self.cfi(format_args!("restore {register}"));
        }
    }

    fn transfer_saved(&mut self, mnemonic: &str) {
        for &(register, depth) in &self.frame.saved {
            let file = if register::is_float(register) { "f" } else { "" };
            put!(self.out.text, "\t{file}{mnemonic}\t{},{}(sp)", Reg::machine(register), self.frame.first_step - depth);
        }
    }

    pub(super) fn prologue(&mut self) {
        let frame = self.frame;
        self.move_sp(-(frame.first_step as i32), frame.first_step, true);
        self.transfer_saved("sw");
        self.describe_saves();
        if let Some(depth) = frame.float_status {
            put!(self.out.text, "\tfrcsr\tt0\n\tsw\tt0,{}(sp)", frame.first_step - depth);
        }
        if self.f.has_frame_pointer {
            put!(self.out.text, "\taddi\ts0,sp,{}", frame.first_step - frame.pointer_depth);
            self.cfi(format_args!("def_cfa {S0}, {}", frame.pointer_depth));
        }
        self.move_sp(frame.first_step as i32 - frame.size as i32, frame.size, !self.f.has_frame_pointer);
        self.is_framed = true;
    }

    pub(super) fn epilogue(&mut self) {
        let frame = self.frame;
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
        self.transfer_saved("lw");
        self.describe_restores();
        self.move_sp(frame.first_step as i32, 0, true);
        self.is_framed = false;
    }

    /// At the start of a block, which need not find the frame as the text before it left it.
    pub(super) fn describe_frame(&mut self, is_framed: bool) {
        if std::mem::replace(&mut self.is_framed, is_framed) == is_framed {
            return;
        }
        if is_framed {
            let (base, depth) =
                if self.f.has_frame_pointer { (S0, self.frame.pointer_depth) } else { (SP, self.frame.size) };
            self.cfi(format_args!("def_cfa {base}, {depth}"));
            self.describe_saves();
        } else {
            self.cfi(format_args!("def_cfa {SP}, 0"));
            self.describe_restores();
        }
    }
}
