//! Prints a module. Values are numbered afresh, so the text does not depend on a function's history.

use super::lexer::is_word_byte;
use crate::debug::Loc;
use crate::*;
use std::fmt::{self, Display, Formatter, Result, from_fn};

fn quoted(bytes: &[u8]) -> impl Display {
    from_fn(move |out| {
        out.write_str("\"")?;
        for &byte in bytes {
            match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => write!(out, "{}", byte as char)?,
                _ => write!(out, "\\{byte:02x}")?,
            }
        }
        out.write_str("\"")
    })
}

fn list<T: Display>(items: impl IntoIterator<Item = T> + Clone) -> impl Display {
    from_fn(move |out| {
        let mut items = items.clone().into_iter().enumerate();
        items.try_for_each(|(index, item)| write!(out, "{}{item}", if index == 0 { "" } else { ", " }))
    })
}

fn flag(set: bool, name: impl Display) -> impl Display {
    from_fn(move |out| if set { write!(out, " {name}") } else { Ok(()) })
}

fn setting(name: &str, value: Option<impl Display>) -> impl Display {
    from_fn(move |out| value.as_ref().map_or(Ok(()), |value| write!(out, " {name}={value}")))
}

/// A named choice, unless it is the default.
fn choice<T: Default + PartialEq + Display>(value: T) -> impl Display {
    flag(value != T::default(), value)
}

fn offset(offset: i32) -> impl Display {
    from_fn(move |out| if offset == 0 { Ok(()) } else { write!(out, "{offset:+}") })
}

fn symbol(module: &Module, id: SymbolId) -> impl Display {
    let name = &module[id].name;
    let is_word = !name.is_empty() && name.bytes().all(is_word_byte);
    from_fn(move |out| if is_word { write!(out, "@{name}") } else { write!(out, "@{}", quoted(name.as_bytes())) })
}

fn debug(out: &mut Formatter, indent: &str, info: Option<&impl serde::Serialize>) -> Result {
    info.map_or(Ok(()), |info| writeln!(out, "{indent}debug {}", serde_json::to_string(info).map_err(|_| fmt::Error)?))
}

impl Display for Loc {
    fn fmt(&self, out: &mut Formatter) -> Result {
        if *self == Self::default() {
            Ok(())
        } else {
            write!(out, " !{}:{}:{}:{}", self.file, self.line, self.column, self.scope)
        }
    }
}

impl Display for AbiType {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Self::Scalar(scalar) => scalar.fmt(out),
            Self::Aggregate(aggregate) => {
                write!(out, "struct({}, {}", aggregate.size, aggregate.align)?;
                aggregate.fields.iter().try_for_each(|(offset, scalar)| write!(out, ", {offset}: {scalar}"))?;
                out.write_str(")")
            }
        }
    }
}

impl Display for Signature {
    fn fmt(&self, out: &mut Formatter) -> Result {
        let mut params: Vec<String> = self.params.iter().map(AbiType::to_string).collect();
        if let Some(named) = self.variadic {
            params.insert(params.len().min(named as usize), "...".into());
        }
        write!(out, "({})", list(&params))?;
        self.result.as_ref().map_or(Ok(()), |result| write!(out, " -> {result}"))
    }
}

impl Display for Op {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Op::Unary(op) => op.fmt(out),
            Op::Binary(op) => op.fmt(out),
            Op::Compare(cond) => cond.fmt(out),
            Op::Expect(likely) => write!(out, "expect {likely}"),
            Op::Load(access) | Op::Store(access) => {
                write!(out, "{} {}", if let Op::Load(_) = self { "load" } else { "store" }, access.scalar)?;
                write!(out, "{}", setting("offset", Some(access.offset).filter(|&offset| offset != 0)))?;
                let align = Some(access.align).filter(|&align| u32::from(align) != access.scalar.bytes());
                write!(out, "{}{}", setting("align", align), flag(access.volatile, "volatile"))?;
                write!(out, "{}{}", choice(access.class), setting("member", access.member))
            }
            Op::MemCopy(bulk) => write!(out, "mem_copy align={}{}", bulk.align, flag(bulk.volatile, "volatile")),
            Op::MemSet(bulk) => write!(out, "mem_set align={}{}", bulk.align, flag(bulk.volatile, "volatile")),
            Op::AtomicRmw(op, scalar, order) => write!(out, "atomic {op} {scalar} {order}"),
            Op::CompareExchange(scalar, order) => write!(out, "compare_exchange {scalar} {order}"),
            Op::Fence(order) => write!(out, "fence {order}"),
            Op::Call(call) => {
                write!(out, "call {}{}", call.signature, choice(call.effects))?;
                write!(out, "{}{}", flag(call.returns_twice, "returns_twice"), flag(call.tail, "tail"))
            }
            Op::Asm(asm) => {
                write!(out, "asm {}", quoted(asm.template.as_bytes()))?;
                for operand in &asm.operands {
                    let register = setting("register", operand.register.as_ref().map(|name| quoted(name.as_bytes())));
                    write!(
                        out,
                        " {}({} {}{register})",
                        operand.kind,
                        operand.ty,
                        quoted(operand.constraint.as_bytes())
                    )?;
                }
                asm.clobbers.iter().try_for_each(|name| write!(out, " clobber={}", quoted(name.as_bytes())))?;
                write!(out, "{}{}", flag(asm.clobbers_memory, "clobbers_memory"), flag(asm.volatile, "volatile"))
            }
            Op::Bind(it) => write!(out, "bind local={} offset={} size={}", it.local, it.offset, it.bytes),
            Op::Result(index) => write!(out, "result index={index}"),
            _ => out.write_str(super::PLAIN.iter().find(|(_, op)| op == self).map_or("?", |(name, _)| name)),
        }
    }
}

impl Display for Module {
    fn fmt(&self, out: &mut Formatter) -> Result {
        self.files.iter().try_for_each(|file| writeln!(out, "file {}", quoted(file.as_bytes())))?;
        self.asm.iter().try_for_each(|text| writeln!(out, "asm {}", quoted(text.as_bytes())))?;
        self.reserved_registers.iter().try_for_each(|name| writeln!(out, "reserve {}", quoted(name.as_bytes())))?;
        debug(out, "", self.debug.as_ref())?;
        for (id, it) in self.symbols.iter() {
            let name = symbol(self, id);
            match &it.definition {
                Definition::Extern => write!(out, "extern {name}{}", attributes(it))?,
                Definition::Label => write!(out, "label {name}{}", attributes(it))?,
                Definition::Alias(target) => write!(out, "alias {name} = {}{}", symbol(self, *target), attributes(it))?,
                Definition::Data(data) => {
                    write!(out, "data {name} = {}", quoted(&data.bytes))?;
                    for it in &data.relocations {
                        write!(out, ", {}: {}{}", it.offset, symbol(self, it.symbol), offset(it.addend))?;
                        write!(out, "{}", setting("minus", it.minus.map(|minus| symbol(self, minus))))?;
                    }
                    write!(out, "{}", attributes(it))?;
                }
                Definition::Function(f) => {
                    write!(out, "function {name}{}{}", f.signature, attributes(it))?;
                    Printer::new(self, f).function(out)?;
                }
            }
            writeln!(out)?;
            debug(out, "", it.debug.as_ref())?;
        }
        Ok(())
    }
}

fn attributes(it: &Symbol) -> impl Display {
    from_fn(move |out| {
        let nonzero = |name, number: u32| setting(name, Some(number).filter(|&number| number != 0));
        write!(out, "{}{}{}", choice(it.linkage), nonzero("size", it.size), nonzero("align", it.align))?;
        write!(out, "{}", setting("section", it.section.as_ref().map(|name| quoted(name.as_bytes()))))?;
        write!(out, "{}{}", flag(it.read_only, "read_only"), flag(it.thread_local, "thread_local"))?;
        write!(out, "{}{}{}", flag(it.used, "used"), flag(it.mergeable, "mergeable"), choice(it.effects))?;
        write!(out, "{}{}", setting("constructor", it.constructor), setting("destructor", it.destructor))
    })
}

pub(crate) struct Printer<'a> {
    module: &'a Module,
    f: &'a Function,
    numbers: PrimaryMap<Value, Option<u32>>,
}

impl<'a> Printer<'a> {
    fn new(module: &'a Module, f: &'a Function) -> Self {
        let mut numbers = filled(f.values.len(), None);
        let uses = f.use_counts();
        let values = f.blocks.values().flat_map(|block| block.params.iter().chain(&block.insts));
        for (number, &value) in (0..).zip(values.filter(|&&value| f.ty(value) != Type::Void || uses[value] > 0)) {
            numbers[value] = Some(number);
        }
        Self { module, f, numbers }
    }

    fn value(&self, value: Value) -> impl Display {
        from_fn(move |out| match (&self.f[value].op, self.f.ty(value)) {
            (&Op::Const(bits), Type::I32) => write!(out, "{}", bits as i32),
            (&Op::Const(bits), Type::I64) => write!(out, "{}_i64", bits as i64),
            (&Op::Const(bits), Type::F32) if f32::from_bits(bits as u32).is_finite() => {
                write!(out, "{:?}_f32", f32::from_bits(bits as u32))
            }
            (&Op::Const(bits), Type::F64) if f64::from_bits(bits).is_finite() => {
                write!(out, "{:?}_f64", f64::from_bits(bits))
            }
            (&Op::Const(bits), ty) => write!(out, "{bits:#x}_{ty}"),
            (&Op::Addr(id, addend), _) => write!(out, "{}{}", symbol(self.module, id), offset(addend)),
            (&Op::SlotAddr(slot, addend), _) => write!(out, "&{}{}", slot.0, offset(addend)),
            _ => match self.numbers[value] {
                Some(number) => write!(out, "%{number}"),
                None => write!(out, "%removed{}", value.0),
            },
        })
    }

    fn values(&self, values: &[Value]) -> impl Display {
        flag(!values.is_empty(), list(values.iter().map(|&value| self.value(value))))
    }

    fn edge(&self, edge: &Edge) -> impl Display {
        from_fn(move |out| match edge.args.len() {
            0 => write!(out, "b{}", edge.block.0),
            _ => write!(out, "b{}({})", edge.block.0, list(edge.args.iter().map(|&value| self.value(value)))),
        })
    }

    fn function(&self, out: &mut Formatter) -> Result {
        let (f, it) = (self.f, &self.f.attributes);
        write!(out, "{}{}{}", choice(it.inlining), flag(it.naked, "naked"), flag(it.cold, "cold"))?;
        write!(out, "{}", setting("interrupt", it.interrupt))?;
        it.restrict.iter().try_for_each(|index| write!(out, " restrict={index}"))?;
        f.labels.iter().try_for_each(|&label| write!(out, " label={}", symbol(self.module, label)))?;
        writeln!(out, "{} {{", f.loc)?;
        debug(out, "    ", f.debug.as_ref())?;
        f.slots
            .iter()
            .try_for_each(|(slot, it)| writeln!(out, "    slot &{} size={} align={}", slot.0, it.size, it.align))?;
        for (block, data) in f.blocks.iter() {
            let typed = |value: Value| from_fn(move |out| write!(out, "{}: {}", self.value(value), f.ty(value)));
            match data.params.len() {
                0 => writeln!(out, "b{}:", block.0)?,
                _ => writeln!(out, "b{}({}):", block.0, list(data.params.iter().map(|&param| typed(param))))?,
            }
            for &value in &data.insts {
                let Inst { op, flags, args, loc, .. } = &f[value];
                out.write_str("    ")?;
                if self.numbers[value].is_some() {
                    write!(out, "{} = ", typed(value))?;
                }
                write!(out, "{op}{}{}", flag(flags.no_signed_wrap, "nsw"), flag(flags.contract, "contract"))?;
                let bound = if let Op::Bind(binding) = op { binding.value } else { None };
                let bound = bound.filter(|&it| f.is_constant(it) || self.numbers[it].is_some());
                writeln!(out, "{}{}{loc}", self.values(args), self.values(bound.as_slice()))?;
            }
            out.write_str("    ")?;
            self.terminator(out, &data.terminator)?;
            writeln!(out, "{}", data.terminator_loc)?;
        }
        out.write_str("}")
    }

    fn terminator(&self, out: &mut Formatter, terminator: &Terminator) -> Result {
        let name = match terminator {
            Terminator::Jump(edge) => return write!(out, "jump {}", self.edge(edge)),
            Terminator::Branch { likely: None, .. } => "branch",
            Terminator::Branch { likely: Some(true), .. } => "branch likely",
            Terminator::Branch { likely: Some(false), .. } => "branch unlikely",
            Terminator::Switch { .. } => "switch",
            Terminator::IndirectJump { .. } => "indirect_jump",
            Terminator::Return(_) => "return",
            Terminator::Trap => "trap",
            Terminator::Unreachable => "unreachable",
        };
        write!(out, "{name}{}", self.values(terminator.operands()))?;
        let mut cases = vec![Vec::new(); terminator.edges().len()];
        if let Terminator::Switch { cases: all, .. } = terminator {
            all.iter().for_each(|&(bits, edge)| cases[edge as usize].push(bits));
        }
        for (edge, cases) in terminator.edges().iter().zip(&cases) {
            write!(out, ", {}{}", self.edge(edge), flag(!cases.is_empty(), format_args!("[{}]", list(cases))))?;
        }
        Ok(())
    }
}
