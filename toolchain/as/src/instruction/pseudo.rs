//! Pseudo-instructions that no alias can describe, built from described instructions by name.

use object::elf::{self, RelocationType};
use tickrv_isa::{MAX_OPERANDS, OperandKind, register};

use super::compress::Compression;
use super::operands::{Matched, Mismatch, end, punctuation};
use crate::Fallible;
use crate::assembler::Assembler;
use crate::expression::Value;
use crate::sections::Distances;
use crate::source::Cursor;

const RA: u32 = register::RA as u32;
/// Holds the address in a tail call, as the psABI says.
const T1: u32 = 6;

#[derive(Clone, Copy)]
pub enum Pseudo {
    LoadImmediate,
    /// `la`, which follows `.option pic`.
    LoadAddress,
    /// An `auipc` with this relocation, then this instruction.
    Relative(RelocationType, &'static str),
    /// A load from a symbol or a store to one, with this instruction.
    Load(&'static str),
    Store(&'static str),
    Call,
    Tail,
    Jump,
    /// Without Zbb: a shift left by this much, and this shift back.
    Extend(u32, &'static str),
    /// `add rd, rs1, tp, %tprel_add(symbol)`
    AddThreadPointer,
    /// `c.nop` with a number, which is a hint.
    Hint,
    /// `c.unimp`
    Illegal,
    /// A hint of Zihintntl: this instruction adds this register to `zero`.
    Locality(&'static str, u32),
}

const LOCAL_ADDRESS: Pseudo = Pseudo::Relative(elf::R_RISCV_PCREL_HI20, "addi");
const GLOBAL_ADDRESS: Pseudo = Pseudo::Relative(elf::R_RISCV_GOT_HI20, "lw");

pub const ALL: [(&str, Pseudo); 35] = [
    ("li", Pseudo::LoadImmediate),
    ("la", Pseudo::LoadAddress),
    ("lla", LOCAL_ADDRESS),
    ("lga", GLOBAL_ADDRESS),
    ("la.tls.gd", Pseudo::Relative(elf::R_RISCV_TLS_GD_HI20, "addi")),
    ("la.tls.ie", Pseudo::Relative(elf::R_RISCV_TLS_GOT_HI20, "lw")),
    ("lb", Pseudo::Load("lb")),
    ("lbu", Pseudo::Load("lbu")),
    ("lh", Pseudo::Load("lh")),
    ("lhu", Pseudo::Load("lhu")),
    ("lw", Pseudo::Load("lw")),
    ("flw", Pseudo::Load("flw")),
    ("fld", Pseudo::Load("fld")),
    ("sb", Pseudo::Store("sb")),
    ("sh", Pseudo::Store("sh")),
    ("sw", Pseudo::Store("sw")),
    ("fsw", Pseudo::Store("fsw")),
    ("fsd", Pseudo::Store("fsd")),
    ("call", Pseudo::Call),
    ("tail", Pseudo::Tail),
    ("jump", Pseudo::Jump),
    ("sext.b", Pseudo::Extend(24, "srai")),
    ("sext.h", Pseudo::Extend(16, "srai")),
    ("zext.h", Pseudo::Extend(16, "srli")),
    ("add", Pseudo::AddThreadPointer),
    ("c.nop", Pseudo::Hint),
    ("c.unimp", Pseudo::Illegal),
    ("ntl.p1", Pseudo::Locality("add", 2)),
    ("ntl.pall", Pseudo::Locality("add", 3)),
    ("ntl.s1", Pseudo::Locality("add", 4)),
    ("ntl.all", Pseudo::Locality("add", 5)),
    ("c.ntl.p1", Pseudo::Locality("c.add", 2)),
    ("c.ntl.pall", Pseudo::Locality("c.add", 3)),
    ("c.ntl.s1", Pseudo::Locality("c.add", 4)),
    ("c.ntl.all", Pseudo::Locality("c.add", 5)),
];

impl Assembler<'_> {
    /// The outer error says that the operands do not fit; the inner one, that they did but emitting failed.
    pub(super) fn pseudo<'t>(&mut self, pseudo: Pseudo, whole: &mut Cursor<'t>) -> Matched<'t, Fallible> {
        let cursor = &mut { *whole };
        let outcome = match pseudo {
            Pseudo::LoadImmediate => {
                let (rd, number) = (self.register_and_comma(cursor, false)?, self.immediate(cursor)?);
                end(*cursor).map(|()| self.load_immediate(rd, number))?
            }
            Pseudo::LoadAddress => {
                return self.pseudo(if self.mode.pic { GLOBAL_ADDRESS } else { LOCAL_ADDRESS }, whole);
            }
            Pseudo::Relative(upper, lower) => {
                let (rd, address) = (self.register_and_comma(cursor, false)?, self.value(cursor)?);
                end(*cursor)?;
                match self.known(address, Distances::Final) {
                    Some(number) => self.load_immediate(rd, number),
                    None => self.relative(upper, address, lower, rd, rd, elf::R_RISCV_PCREL_LO12_I),
                }
            }
            Pseudo::Load(name) => self.access(name, elf::R_RISCV_PCREL_LO12_I, cursor)?,
            Pseudo::Store(name) => self.access(name, elf::R_RISCV_PCREL_LO12_S, cursor)?,
            Pseudo::Call => {
                let mut ahead = *cursor;
                let has_link = self.forms.register(ahead.word()).is_some() && ahead.eat(b',');
                let link = has_link.then(|| self.register_and_comma(cursor, false)).transpose()?;
                let target = self.callee(cursor)?;
                end(*cursor).map(|()| self.call(link.unwrap_or(RA), link.map_or(RA, |_| T1), target))?
            }
            Pseudo::Tail => {
                let target = self.callee(cursor)?;
                end(*cursor).map(|()| self.call(0, T1, target))?
            }
            Pseudo::Jump => {
                let target = self.callee(cursor)?;
                punctuation(cursor, b',')?;
                let scratch = self.register(cursor, false)?;
                end(*cursor).map(|()| self.call(0, scratch, target))?
            }
            Pseudo::Extend(amount, back) => {
                let (rd, rs) = (self.register_and_comma(cursor, false)?, self.register(cursor, false)?);
                end(*cursor)?;
                self.named("slli", &[rd, rs, amount], None).and_then(|()| self.named(back, &[rd, rd, amount], None))
            }
            Pseudo::AddThreadPointer => self.add_thread_pointer(cursor)?,
            Pseudo::Hint | Pseudo::Illegal | Pseudo::Locality("c.add", _)
                if !self.is_enabled(self.forms.id("c.nop")) =>
            {
                Err(self.missing_extensions("this", [self.forms.id("c.nop")]))
            }
            Pseudo::Hint => {
                let number = self.immediate(cursor)?.try_into().unwrap_or(i32::MAX);
                end(*cursor).map(|()| self.named("c.addi", &[0, number as u32], None))?
            }
            Pseudo::Locality(name, register) => {
                let operands = if name == "add" { &[0, 0, register][..] } else { &[0, register] };
                end(*cursor).map(|()| self.named(name, operands, None))?
            }
            Pseudo::Illegal => end(*cursor).map(|()| self.emit_bits(0))?,
        };
        whole.take_rest();
        Ok(outcome)
    }

    fn register_and_comma<'t>(&self, cursor: &mut Cursor<'t>, float: bool) -> Matched<'t, u32> {
        let register = self.register(cursor, float)?;
        punctuation(cursor, b',').map(|()| register)
    }

    fn callee<'t>(&mut self, cursor: &mut Cursor<'t>) -> Matched<'t, Value> {
        self.value(cursor).inspect(|_| _ = cursor.eat_word_after(b'@', "plt"))
    }

    /// Emits the instruction `name`, with its operands in the order in which they are written.
    fn named(&mut self, name: &str, values: &[u32], fixup: Option<(RelocationType, Value)>) -> Fallible {
        let mut operands = [0; MAX_OPERANDS];
        operands[..values.len()].copy_from_slice(values);
        self.emit(self.forms.id(name), operands, fixup, Compression::Any).map(|_| ())
    }

    fn load_immediate(&mut self, rd: u32, number: i64) -> Fallible {
        self.warn_if_cut(number, 4, self.input.origin);
        let (upper, lower) = tickrv_isa::Operand::split_hi_lo(number as i32);
        let (upper, lower) = (upper as u32, lower as u32);
        let base = if upper == 0 { 0 } else { rd };
        if upper != 0 {
            self.named("lui", &[rd, upper], None)?;
        }
        if lower != 0 || base == 0 { self.named("addi", &[rd, base, lower], None) } else { Ok(()) }
    }

    /// `auipc base`, then the instruction `name`. The second one's relocation names the first.
    fn relative(
        &mut self,
        upper: RelocationType,
        address: Value,
        name: &str,
        register: u32,
        base: u32,
        lower: RelocationType,
    ) -> Fallible {
        let first = Value::symbol(self.label_here());
        self.named("auipc", &[base, 0], Some((upper, address)))?;
        let operands = if name == "addi" { [register, base, 0] } else { [register, 0, base] };
        self.named(name, &operands, Some((lower, first)))
    }

    /// Only an integer load can keep the address in its own register.
    fn access<'t>(&mut self, name: &str, lower: RelocationType, cursor: &mut Cursor<'t>) -> Matched<'t, Fallible> {
        let id = self.forms.id(name);
        if !self.is_enabled(id) {
            return Ok(Err(self.missing_extensions(&format!("`{name}`"), [id])));
        }
        let float = self.forms.isa.instruction(id).syntax.operands[0].kind == OperandKind::FloatRegister;
        let register = self.register_and_comma(cursor, float)?;
        let start = *cursor;
        let address = self.value(cursor)?;
        if address.constant().is_some() || cursor.peek() == b'(' || self.forms.register(start.rest()).is_some() {
            return Err(Mismatch::expected("a symbol, or an offset and a register", start));
        }
        let mut base = register;
        if float || lower == elf::R_RISCV_PCREL_LO12_S {
            if !cursor.eat(b',') {
                return Err(Mismatch::expected("`,` and a register to hold the address", *cursor));
            }
            base = self.register(cursor, false)?;
        }
        end(*cursor).map(|()| self.relative(elf::R_RISCV_PCREL_HI20, address, name, register, base, lower))
    }

    fn call(&mut self, link: u32, scratch: u32, target: Value) -> Fallible {
        self.named("auipc", &[scratch, 0], Some((elf::R_RISCV_CALL_PLT, target)))?;
        self.emit(self.forms.id("jalr"), [link, 0, scratch, 0, 0, 0], None, Compression::Never)?;
        self.sections.end_run(self.mode.relax);
        Ok(())
    }

    fn add_thread_pointer<'t>(&mut self, cursor: &mut Cursor<'t>) -> Matched<'t, Fallible> {
        let mut register = || self.register_and_comma(cursor, false);
        let registers = [register()?, register()?, register()?];
        if !cursor.eat_word_after(b'%', "tprel_add") {
            return Err(Mismatch::expected("`%tprel_add`", *cursor));
        }
        let symbol = self.value(cursor)?;
        end(*cursor).map(|()| self.named("add", &registers, Some((elf::R_RISCV_TPREL_ADD, symbol))))
    }
}
