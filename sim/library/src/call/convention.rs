//! Where the psABI puts scalar arguments and results.

use elf::abi;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_image::{Prototype, Scalar, Type};
use tickrv_isa::register::{A0, F0};

use super::{Argument, Value};
use crate::Machine;

const FA0: u8 = F0 + A0;
const FLOAT_REGISTERS: u8 = 8;
const WORD: Type = Type::Scalar(Scalar::Signed(4));

pub(super) struct Convention {
    /// The widest float that goes in a float register.
    float_bytes: u8,
    is_embedded: bool,
}

impl Convention {
    pub fn of(elf_flags: u32) -> Self {
        let float_bytes = match elf_flags & abi::EF_RISCV_FLOAT_ABI_MASK {
            abi::EF_RISCV_FLOAT_ABI_SOFT => 0,
            abi::EF_RISCV_FLOAT_ABI_SINGLE => 4,
            _ => 8,
        };
        Self { float_bytes, is_embedded: elf_flags & abi::EF_RISCV_RVE != 0 }
    }

    /// Fills the registers in, and gives what goes on the stack. `addresses` are those of the buffers.
    pub fn pass(&self, machine: &mut Machine, types: &[Type], arguments: &[Argument], addresses: &[u32]) -> Vec<u8> {
        let (mut integers, mut floats) = (A0..A0 + if self.is_embedded { 6 } else { 8 }, FA0..FA0 + FLOAT_REGISTERS);
        let mut stack = Vec::new();
        for ((&kind, argument), &address) in types.iter().zip(arguments).zip(addresses) {
            let scalar = if let Type::Scalar(scalar) = kind { scalar } else { Scalar::Unsigned(4) };
            let bits = match (scalar, argument) {
                (Scalar::Float(4), _) => u64::MAX << 32 | u64::from((as_float(argument) as f32).to_bits()),
                (Scalar::Float(_), _) => as_float(argument).to_bits(),
                (_, &Argument::Integer(value)) => value as u64,
                _ => address.into(),
            };
            if self.is_in_float_register(scalar)
                && let Some(register) = floats.next()
            {
                machine.set_whole_register(register, bits);
                continue;
            }
            let words = usize::from(scalar.bytes()).div_ceil(4);
            if integers.is_empty() && !self.is_embedded {
                stack.resize(stack.len().next_multiple_of(4 * words), 0);
            }
            for word in [bits as u32, (bits >> 32) as u32].into_iter().take(words) {
                match integers.next() {
                    Some(register) => machine.set_register(register, word),
                    None => stack.extend(word.to_le_bytes()),
                }
            }
        }
        stack
    }

    pub fn result(&self, machine: &Machine, kind: Type) -> Value {
        let scalar = match kind {
            Type::Scalar(scalar) => scalar,
            Type::Pointer(_) => Scalar::Unsigned(4),
            Type::Void | Type::Other => return Value::Void,
        };
        let in_pair = machine.whole_register(A0) | machine.whole_register(A0 + 1) << 32;
        let bits = if self.is_in_float_register(scalar) { machine.whole_register(FA0) } else { in_pair };
        let unused = 64 - 8 * u32::from(scalar.bytes());
        match scalar {
            Scalar::Signed(_) => Value::Integer(((bits << unused).cast_signed() >> unused).into()),
            Scalar::Unsigned(_) => Value::Integer((bits << unused >> unused).into()),
            Scalar::Float(4) => Value::Float(f32::from_bits(bits as u32).into()),
            Scalar::Float(_) => Value::Float(f64::from_bits(bits)),
        }
    }

    fn is_in_float_register(&self, scalar: Scalar) -> bool {
        matches!(scalar, Scalar::Float(bytes) if bytes <= self.float_bytes)
    }
}

fn as_float(argument: &Argument) -> f64 {
    match *argument {
        Argument::Float(value) => value,
        Argument::Integer(value) => value as f64,
        Argument::Buffer { .. } | Argument::Alias(_) => f64::NAN,
    }
}

/// A type for each argument, all of which have been found to fit. Where none is declared, it is a word.
pub(super) fn complete(known: Option<Prototype>, arguments: &[Argument]) -> Result<Prototype> {
    let mut prototype = known.unwrap_or(Prototype { result: WORD, parameters: Vec::new(), is_variadic: true });
    let (declared, given) = (prototype.parameters.len(), arguments.len());
    if given < declared || given > declared && !prototype.is_variadic {
        return Err(Diagnostic::error(format!("it takes {declared} arguments, and was given {given}")));
    } else if prototype.result == Type::Other {
        return Err(Diagnostic::error("its result is no integer, float or pointer"));
    }
    prototype.parameters.resize(given, Type::Pointer(None));
    for (index, &kind) in prototype.parameters.iter().enumerate() {
        let argument = match arguments[index] {
            Argument::Alias(earlier) => {
                arguments[..index].get(earlier).filter(|it| matches!(it, Argument::Buffer { .. }))
            }
            ref argument => Some(argument),
        };
        let outcome = argument.map_or(Err("is the alias of no buffer".into()), |it| check(it, kind, index < declared));
        outcome.map_err(|why| Diagnostic::error(format!("argument {} {why}", index + 1)))?;
    }
    Ok(prototype)
}

fn check(argument: &Argument, kind: Type, is_declared: bool) -> Result<(), String> {
    let half = |bytes: u8| 1i128 << (8 * bytes - 1);
    let (range, name) = match (kind, argument) {
        (Type::Void | Type::Other, _) => return Err("has a type that is no integer, float or pointer".into()),
        (Type::Scalar(Scalar::Float(_)), Argument::Integer(_) | Argument::Float(_)) => return Ok(()),
        (Type::Pointer(Some(wanted)), &Argument::Buffer { element: Some(found), .. })
            if !may_stand_for(found, wanted) =>
        {
            return Err(format!("is an array of {found}, and the parameter points to {wanted}"));
        }
        (Type::Pointer(_), Argument::Buffer { .. }) => return Ok(()),
        (_, Argument::Float(_)) if !is_declared => {
            return Err("is a float, and its parameter's type is not known: build with -g, or give a signature".into());
        }
        (Type::Pointer(_), _) if !is_declared => (-half(4)..2 * half(4), "a word".to_owned()),
        (Type::Pointer(_), _) => (0..2 * half(4), "a pointer".to_owned()),
        (Type::Scalar(scalar @ Scalar::Signed(bytes)), _) => (-half(bytes)..half(bytes), scalar.to_string()),
        (Type::Scalar(scalar), _) => (0..2 * half(scalar.bytes()), scalar.to_string()),
    };
    match argument {
        Argument::Integer(value) if range.contains(value) => Ok(()),
        Argument::Integer(value) => Err(format!("is {value}, which does not fit in {name}")),
        Argument::Float(_) => Err(format!("is a float, and the parameter is {name}")),
        Argument::Buffer { .. } | Argument::Alias(_) => Err(format!("is an array, and the parameter is {name}")),
    }
}

/// Bytes stand for anything, and signs are left to the caller.
fn may_stand_for(found: Scalar, wanted: Scalar) -> bool {
    let is_float = |scalar| matches!(scalar, Scalar::Float(_));
    found.bytes() == 1 || wanted.bytes() == 1 || (found.bytes(), is_float(found)) == (wanted.bytes(), is_float(wanted))
}
