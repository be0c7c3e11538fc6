//! A function's instructions.

use std::fmt;

use tickrv_ir::debug::Loc;
use tickrv_ir::{self as ir, Cond, Interrupt, Module, SymbolId};
use tickrv_isa::register::{self, NAMES};

use super::dwarf::{FunctionLayout, Locations, Scopes};
use super::{Addend, Output, Quoted, put};
use crate::frame::{self, Frame};
use crate::mir::*;
use crate::opcode::Opcode;

impl fmt::Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(NAMES[usize::from(self.register())])
    }
}

/// Gives symbols and labels their names.
#[derive(Clone, Copy)]
struct Names<'a> {
    module: &'a Module,
    first_block: u32,
    first_table: u32,
    first_literal: u32,
}

impl<'a> Names<'a> {
    fn block(self, block: BlockId) -> impl fmt::Display {
        fmt::from_fn(move |f| write!(f, ".LB{}", self.first_block + block.0))
    }

    fn imm(self, imm: Imm) -> impl fmt::Display + use<'a> {
        fmt::from_fn(move |f| {
            let (operator, name, offset) = match imm {
                Imm::None => return Ok(()),
                Imm::Int(number) => return write!(f, "{number}"),
                Imm::Frame(..) => unreachable!("places in the frame are resolved first"),
                Imm::Whole(name, offset) => ("", name, offset),
                Imm::High(name, offset) => ("%hi(", name, offset),
                Imm::Low(name, offset) => ("%lo(", name, offset),
                Imm::ThreadHigh(name, offset) => ("%tprel_hi(", name, offset),
                Imm::ThreadAdd(name, offset) => ("%tprel_add(", name, offset),
                Imm::ThreadLow(name, offset) => ("%tprel_lo(", name, offset),
            };
            let end = if operator.is_empty() { "" } else { ")" };
            match name {
                Name::Symbol(symbol) => write!(f, "{operator}{}{}{end}", self.module[symbol].name, Addend(offset)),
                Name::Table(table) => write!(f, "{operator}.LT{}{end}", self.first_table + table.0),
                Name::Literal(literal) => write!(f, "{operator}.LK{}{end}", self.first_literal + literal.0),
            }
        })
    }
}

pub(super) struct Writer<'a, 'o> {
    pub out: &'a mut Output<'o>,
    pub f: &'a Function,
    pub frame: &'a Frame,
    pub has_debug: bool,
    /// Whether the frame information so far says that the prologue has run, unless it says something between.
    pub is_framed: Option<bool>,
    names: Names<'a>,
    is_huge: bool,
    loc: Loc,
    scopes: Scopes<'a>,
    locations: Locations,
}

impl Output<'_> {
    pub fn function(&mut self, module: &Module, id: SymbolId, source: &ir::Function, f: &Function, frame: &Frame) {
        let (symbol, has_debug) = (&module[id], module.debug.is_some());
        let name = &symbol.name;
        // `mtvec` can only hold a multiple of four.
        let least = if self.target.compressed && !self.target.aligns_code() && f.interrupt.is_none() && !f.is_naked {
            2
        } else {
            4
        };
        put!(self.text, "\t.section\t{}", self.sections.of_function(symbol, self.target));
        self.binding(symbol);
        put!(self.text, "\t.p2align\t{}\n\t.type\t{name}, @function\n{name}:", symbol.align.max(least).ilog2());
        let names = Names {
            module,
            first_block: self.take_labels(f.blocks.len()),
            first_table: self.take_labels(f.tables.len()),
            first_literal: self.take_labels(f.literals.len()),
        };
        let parents = source.debug.as_ref().map_or(&[][..], |debug| &debug.scope_parents);
        let mut writer = Writer {
            out: self,
            f,
            frame,
            has_debug,
            is_framed: Some(false),
            names,
            is_huge: frame::is_huge(f) && f.scratch.is_some(),
            loc: Loc::default(),
            scopes: Scopes::new(parents),
            locations: Locations::default(),
        };
        if has_debug {
            writer.mark(Some(0));
            writer.locate(source.loc);
            put!(writer.out.text, "\t.cfi_startproc");
        }
        writer.blocks();
        if has_debug {
            put!(writer.out.text, "\t.cfi_endproc");
            writer.mark(None);
            let layout = FunctionLayout::new(id, source, f, frame, writer.scopes, writer.locations);
            self.functions.push(layout);
        }
        put!(self.text, "\t.size\t{name}, .-{name}");
        self.tables(symbol, f, names);
        self.literals(f, names);
    }

    /// They go in a section in which the linker merges equal ones.
    fn literals(&mut self, f: &Function, names: Names) {
        if !f.literals.is_empty() {
            let small = if self.target.options.small_data_limit >= 8 { "s" } else { "" };
            put!(self.text, "\t.section\t.{small}rodata.cst8,\"aM\",@progbits,8\n\t.p2align\t3");
        }
        for (literal, [low, high]) in f.literals.iter() {
            put!(self.text, "{}:\n\t.4byte\t{low:#x},{high:#x}", names.imm(Imm::Whole(Name::Literal(literal), 0)));
        }
    }

    fn tables(&mut self, symbol: &ir::Symbol, f: &Function, names: Names) {
        for block in f.order.iter().map(|&block| &f[block]).filter(|block| !block.succs.is_empty()) {
            let Op::JumpTable(table) = block.terminator().op else { continue };
            put!(self.text, "\t.section\t{}\n\t.p2align\t2", self.sections.of_tables(symbol, self.target));
            put!(self.text, "{}:", names.imm(Imm::Whole(Name::Table(table), 0)));
            for &edge in &f.tables[table] {
                put!(self.text, "\t.4byte\t{}", names.block(block.succs[edge as usize].to));
            }
        }
    }
}

impl Writer<'_, '_> {
    fn blocks(&mut self) {
        let f = self.f;
        let mut is_target = filled(f.blocks.len(), false);
        let mut labels: Vec<(BlockId, SymbolId)> = f.labels.iter().map(|&label| (f.entry(), label)).collect();
        for (index, &block) in f.order.iter().enumerate() {
            let op = f[block].terminator().op;
            let falls = |to: BlockId| matches!(op, Op::Jump | Op::Branch(_)) && f.order.get(index + 1) == Some(&to);
            f[block].successors().filter(|&to| !falls(to)).for_each(|to| is_target[to] = true);
            if op == Op::JumpLabel {
                labels.iter_mut().zip(f[block].successors()).for_each(|(label, to)| label.0 = to);
            }
        }
        labels.sort_unstable();
        let saved = self.frame.saved.iter().map(|saved| saved.0).collect();
        for (index, &block) in f.order.iter().enumerate() {
            if f[block].is_aligned {
                put!(self.out.text, "\t.p2align\t2");
            }
            let own = &labels[labels.partition_point(|label| label.0 < block)..];
            for &(_, label) in own.iter().take_while(|label| label.0 == block) {
                put!(self.out.text, "{}:", self.names.module[label].name);
            }
            if is_target[block] {
                put!(self.out.text, "{}:", self.names.block(block));
            }
            if is_target[block] {
                self.locations.clear();
            }
            self.describe_frame(f[block].has_frame);
            for inst in f[block].body().iter().filter(|inst| inst.op != Op::Entry) {
                self.locate(inst.loc);
                self.locate_variables(inst);
                self.inst(inst);
                self.locations.leave(f, inst, saved);
                if inst.op == Op::Call {
                    self.mark_variables(true);
                }
            }
            self.terminator(&f[block], f.order.get(index + 1).copied());
        }
        self.locations.clear();
        self.mark_variables(false);
    }

    fn locate_variables(&mut self, inst: &Inst) {
        self.locations.arrive(inst);
        self.mark_variables(false);
    }

    /// Puts a label here if any variable has moved.
    fn mark_variables(&mut self, is_after_call: bool) {
        if self.has_debug && self.locations.update(self.out.label_count, is_after_call) {
            let label = self.out.take_labels(1);
            put!(self.out.text, ".LD{label}:");
        }
    }

    /// Puts a label where the code enters `scope`, or ends.
    fn mark(&mut self, scope: Option<u16>) {
        let label = self.out.take_labels(1);
        put!(self.out.text, ".LD{label}:");
        self.scopes.enter(scope, label);
    }

    fn locate(&mut self, loc: Loc) {
        if !self.has_debug || loc.line == 0 || loc == self.loc {
            return;
        }
        if loc.scope != self.loc.scope {
            self.mark(Some(loc.scope));
        }
        put!(self.out.text, "\t.loc\t{} {} {}", u32::from(loc.file) + 1, loc.line, loc.column);
        self.loc = loc;
    }

    fn inst(&mut self, inst: &Inst) {
        match inst.op {
            Op::Machine(opcode) => self.machine(opcode, inst),
            Op::Move if inst.reg(1) == Reg::ZERO => put!(self.out.text, "\tli\t{},0", inst.reg(0)),
            Op::Move if inst.reg(0).is_float() => {
                let width = if self.f.has_doubles { 'd' } else { 's' };
                put!(self.out.text, "\tfmv.{width}\t{},{}", inst.reg(0), inst.reg(1));
            }
            Op::MovePair if inst.reg(0).register() == register::A0 => {
                put!(self.out.text, "\tcm.mva01s\t{},{}", inst.reg(2), inst.reg(3));
            }
            Op::MovePair => put!(self.out.text, "\tcm.mvsa01\t{},{}", inst.reg(0), inst.reg(1)),
            Op::Move => put!(self.out.text, "\tmv\t{},{}", inst.reg(0), inst.reg(1)),
            Op::LoadAddress => put!(self.out.text, "\tlla\t{},{}", inst.reg(0), self.names.imm(inst.imm)),
            Op::Call if inst.imm == Imm::None => put!(self.out.text, "\tjalr\t{}", inst.reg(0)),
            Op::Call => put!(self.out.text, "\tcall\t{}", self.names.imm(inst.imm)),
            Op::Text(text) => self.text(&self.f.texts[text], inst),
            Op::Prologue => self.prologue(),
            Op::Epilogue => self.epilogue(),
            _ => unreachable!("only a terminator ends a block"),
        }
    }

    /// A base and an offset that fits an immediate, for `base + offset`.
    pub(super) fn within_reach(&mut self, base: Reg, offset: i32) -> (Reg, i32) {
        if fits_immediate(offset) {
            return (base, offset);
        }
        let scratch = Reg::machine(self.f.scratch.expect("a large frame has a scratch register"));
        let (high, low) = tickrv_isa::Operand::split_hi_lo(offset);
        put!(self.out.text, "\tlui\t{scratch},{:#x}\n\tadd\t{scratch},{scratch},{base}", high as u32 >> 12);
        (scratch, low)
    }

    fn machine(&mut self, opcode: Opcode, inst: &Inst) {
        let (first, mut second, mut imm) = (inst.reg(0), inst.operands.get(1).map_or(Reg::ZERO, |it| it.reg), inst.imm);
        if let Imm::Frame(area, offset) = imm {
            let near = self.within_reach(second, self.frame.offset_of(self.f, area).wrapping_add(offset));
            (second, imm) = (near.0, Imm::Int(near.1));
        }
        let (text, mnemonic, shown) = (&mut self.out.text, opcode.mnemonic(), self.names.imm(imm));
        match (opcode, imm) {
            _ if opcode.is_load() || opcode.is_store() => put!(text, "\t{mnemonic}\t{first},{shown}({second})"),
            (Opcode::Lui, Imm::Int(number)) => put!(text, "\tlui\t{first},{:#x}", number as u32 >> 12),
            (Opcode::Lui, _) => put!(text, "\tlui\t{first},{shown}"),
            (Opcode::Addi, Imm::Int(_)) if second == Reg::ZERO => put!(text, "\tli\t{first},{shown}"),
            (Opcode::Addi, Imm::Int(0)) => put!(text, "\tmv\t{first},{second}"),
            _ if opcode.truncates() => put!(text, "\t{mnemonic}\t{first},{second},rtz"),
            _ => {
                text.extend(["\t", mnemonic, "\t"]);
                let rest = inst.operands[2..].iter().map(|operand| operand.reg);
                for reg in [first, second].into_iter().chain(rest) {
                    text.extend([NAMES[usize::from(reg.register())], ","]);
                }
                if imm == Imm::None {
                    text.pop();
                }
                put!(text, "{shown}");
            }
        }
    }

    fn text(&mut self, text: &Text, inst: &Inst) {
        // The markers let the assembler blame the line of C.
        let file = self.names.module.files.get(usize::from(inst.loc.file));
        let file = file.filter(|_| text.is_from_source && inst.loc.line != 0);
        if let Some(file) = file {
            put!(self.out.text, "# {} {} 1", inst.loc.line, Quoted(file.as_bytes()));
        }
        let (unique, names) = (self.out.take_labels(1), self.names);
        let filled = fmt::from_fn(|f| {
            text.pieces.iter().try_for_each(|piece| match *piece {
                Piece::Literal(ref literal) => f.write_str(literal),
                Piece::Register(index) => write!(f, "{}", inst.reg(index)),
                Piece::RegisterNumber(index) => write!(f, "{}", inst.reg(index).register() % register::F0),
                Piece::Immediate(imm) => write!(f, "{}", names.imm(imm)),
                Piece::Unique => write!(f, "{unique}"),
            })
        });
        put!(self.out.text, "\t{filled}");
        if file.is_some() {
            put!(self.out.text, "# 0 \"\" 2");
        }
    }

    fn jump(&mut self, to: BlockId) {
        match self.f.scratch.filter(|_| self.is_huge) {
            Some(scratch) => put!(self.out.text, "\tjump\t{},{}", self.names.block(to), Reg::machine(scratch)),
            None => put!(self.out.text, "\tj\t{}", self.names.block(to)),
        }
    }

    fn branch(&mut self, cond: Cond, inst: &Inst, to: &dyn fmt::Display) {
        let (x, y) = (inst.reg(0), inst.reg(1));
        let (cond, x, y) = match cond.unsigned() {
            Cond::UGt | Cond::ULe => (cond.swapped(), y, x),
            Cond::Eq | Cond::Ne if x == Reg::ZERO => (cond, y, x),
            _ => (cond, x, y),
        };
        let mnemonic = match cond {
            Cond::Eq => "beq",
            Cond::Ne => "bne",
            Cond::SLt => "blt",
            Cond::SGe => "bge",
            Cond::ULt => "bltu",
            _ => "bgeu",
        };
        put!(self.out.text, "\t{mnemonic}\t{x},{y},{to}");
    }

    fn two_ways(&mut self, cond: Cond, block: &Block, next: Option<BlockId>) {
        let opposite = |cond: Cond| cond.negated().expect("branches compare integers");
        let (first, second) = (block.succs[0], block.succs[1]);
        let takes_first = Some(second.to) == next || Some(first.to) != next && first.probability >= second.probability;
        let (cond, taken, other) =
            if takes_first { (cond, first.to, second.to) } else { (opposite(cond), second.to, first.to) };
        if self.is_huge {
            let past = format!(".LB{}", self.out.take_labels(1));
            self.branch(opposite(cond), block.terminator(), &past);
            self.jump(taken);
            put!(self.out.text, "{past}:");
        } else {
            self.branch(cond, block.terminator(), &self.names.block(taken));
        }
        if Some(other) != next {
            self.jump(other);
        }
    }

    fn terminator(&mut self, block: &Block, next: Option<BlockId>) {
        let inst = block.terminator();
        if inst.op == Op::Unreachable || inst.op == Op::Jump && Some(block.succs[0].to) == next {
            return self.locations.arrive(inst);
        }
        self.locate(inst.loc);
        self.locate_variables(inst);
        match inst.op {
            Op::Jump => self.jump(block.succs[0].to),
            Op::Branch(cond) => self.two_ways(cond, block, next),
            Op::TailCall if inst.imm != Imm::None => put!(self.out.text, "\ttail\t{}", self.names.imm(inst.imm)),
            Op::TailCall | Op::JumpTable(_) | Op::JumpLabel => put!(self.out.text, "\tjr\t{}", inst.reg(0)),
            Op::PopReturn => {
                self.epilogue_before_pop();
                self.push_or_pop(if inst.operands.is_empty() { "cm.popret" } else { "cm.popretz" }, "");
            }
            Op::Trap => put!(self.out.text, "\tebreak"),
            _ => self.out.text.push_str(match self.f.interrupt {
                None => "\tret\n",
                Some(Interrupt::Machine) => "\tmret\n",
                Some(Interrupt::Supervisor) => "\tsret\n",
                Some(Interrupt::User) => "\turet\n",
            }),
        }
    }
}
