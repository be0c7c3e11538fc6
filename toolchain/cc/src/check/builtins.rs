//! GCC's `__builtin_*` functions, other than atomics and those of the C library.

use tickrv_ir::Unary;

use super::expression::integer;
use super::library::{self, split_float_suffix};
use super::{Checker, atomics};
use crate::context::Result;
use crate::float::Float;
use crate::literal::{self, Number};
use crate::names::Name;
use crate::options::Target;
use crate::source::Span;
use crate::syntax::{self, BinaryOp, TypeName};
use crate::tree::{Builtin, Expr, ExprKind};
use crate::types::{FloatKind, IntKind, Type, TypeKind};

/// How a builtin is checked.
#[derive(Clone, Copy)]
enum Form {
    /// It has fixed types: the one parameter's, and the result's.
    Unary(Builtin, Type, Type),
    Nullary(Builtin),
    /// Takes any number of real floating arguments, which convert to their common type.
    OnFloats(Builtin, usize),
    /// What it gives for a NaN, an infinity, a normal number, a subnormal one and zero.
    Classify([i128; 5]),
    FpClassify,
    Constant(Float),
    Nan {
        kind: FloatKind,
        is_quiet: bool,
    },
    /// The operands' type, if the name fixes it.
    Overflow(BinaryOp, Option<IntKind>),
    OverflowTest(BinaryOp),
    Frame(Builtin),
    ComplexPart(&'static str, FloatKind),
    Expect,
    IsConstant,
    /// Gives its first argument, a pointer.
    Identity,
    /// Evaluates its arguments, and does nothing.
    Nothing,
    /// One instruction, whose `%0` is the parameter or the result.
    Instruction {
        template: &'static str,
        parameter: Option<Type>,
        result: Type,
    },
    /// An instruction on so many words, which one of these extensions must have.
    Arithmetic(Builtin, usize, &'static [&'static str]),
    Rotate {
        is_left: bool,
        kind: IntKind,
    },
    ObjectSize,
    ClassifyType,
    VaStart,
    VaCopy,
    Line,
    File,
    Function,
}

fn bit_operation(name: &str) -> Option<Form> {
    let widths = [("ll", IntKind::LongLong), ("imax", IntKind::LongLong), ("l", IntKind::Long), ("", IntKind::Int)];
    let (family, kind) = widths.into_iter().find_map(|(suffix, kind)| Some((name.strip_suffix(suffix)?, kind)))?;
    let (builtin, kind) = match family {
        "clz" => (Builtin::Unary(Unary::Clz), kind.to_unsigned()),
        "ctz" => (Builtin::Unary(Unary::Ctz), kind.to_unsigned()),
        "popcount" => (Builtin::Unary(Unary::PopCount), kind.to_unsigned()),
        "parity" => (Builtin::Parity, kind.to_unsigned()),
        "ffs" => (Builtin::FirstSet, kind),
        "clrsb" => (Builtin::RedundantSignBits, kind),
        _ => return None,
    };
    Some(Form::Unary(builtin, Type::integer(kind), Type::INT))
}

/// Clang's names, which end in `_32`, and GCC 14's, which mostly do not.
fn bit_manipulation(name: &str) -> Option<Form> {
    let name = name.strip_prefix("riscv_")?;
    let (mnemonic, count, extensions): (_, _, &[_]) = match name.strip_suffix("_32").unwrap_or(name) {
        "clz" => return Some(Form::Arithmetic(Builtin::Unary(Unary::Clz), 1, &["zbb"])),
        "ctz" => return Some(Form::Arithmetic(Builtin::Unary(Unary::Ctz), 1, &["zbb"])),
        "orc_b" => ("orc.b", 1, &["zbb"]),
        "clmul" => ("clmul", 2, &["zbc", "zbkc"]),
        "clmulh" => ("clmulh", 2, &["zbc", "zbkc"]),
        "clmulr" => ("clmulr", 2, &["zbc"]),
        "brev8" => ("brev8", 1, &["zbkb"]),
        "zip" => ("zip", 1, &["zbkb"]),
        "unzip" => ("unzip", 1, &["zbkb"]),
        "pack" => ("pack", 2, &["zbkb"]),
        "packh" => ("packh", 2, &["zbkb"]),
        _ => return None,
    };
    Some(Form::Arithmetic(Builtin::Arithmetic(mnemonic), count, extensions))
}

/// Clang's `rotateleft8` to `rotateright64`.
fn rotation(name: &str) -> Option<Form> {
    let width = name.strip_prefix("rotateleft").or_else(|| name.strip_prefix("rotateright"))?;
    let kind = match width {
        "8" => IntKind::UnsignedChar,
        "16" => IntKind::UnsignedShort,
        "32" => IntKind::Int.to_unsigned(),
        "64" => IntKind::UnsignedLongLong,
        _ => return None,
    };
    Some(Form::Rotate { is_left: name.contains("left"), kind })
}

/// `add_overflow`, `umull_overflow`, `sub_overflow_p` and their kin.
fn overflow(name: &str) -> Option<Form> {
    let (head, tail) = name.split_once("_overflow")?;
    let operators = [("add", BinaryOp::Add), ("sub", BinaryOp::Subtract), ("mul", BinaryOp::Multiply)];
    let (op, (sign, width)) = operators.into_iter().find_map(|(word, op)| Some((op, head.split_once(word)?)))?;
    let kind = ["", "l", "ll"]
        .iter()
        .position(|&known| known == width)
        .map(|index| [IntKind::Int, IntKind::Long, IntKind::LongLong][index])?;
    match (sign, width, tail) {
        ("", "", "") => Some(Form::Overflow(op, None)),
        ("", "", "_p") => Some(Form::OverflowTest(op)),
        ("s", _, "") => Some(Form::Overflow(op, Some(kind))),
        ("u", _, "") => Some(Form::Overflow(op, Some(kind.to_unsigned()))),
        _ => None,
    }
}

fn float_family(family: &str, kind: FloatKind) -> Option<Form> {
    Some(match family {
        "inf" | "huge_val" => Form::Constant(Float::infinity(kind)),
        "nan" | "nans" => Form::Nan { kind, is_quiet: family == "nan" },
        "isnan" => Form::Classify([1, 0, 0, 0, 0]),
        "isinf" => Form::OnFloats(Builtin::InfinitySign, 1),
        "finite" | "isfinite" => Form::Classify([0, 0, 1, 1, 1]),
        "signbit" => Form::OnFloats(Builtin::SignBit, 1),
        "creal" => Form::ComplexPart("real", kind),
        "cimag" => Form::ComplexPart("imaginary", kind),
        "conj" => Form::ComplexPart("conjugate", kind),
        _ => return None,
    })
}

/// For the name after `__builtin_`.
fn form(name: &str) -> Option<Form> {
    let swap = |kind| Form::Unary(Builtin::Unary(Unary::ByteSwap), Type::integer(kind), Type::integer(kind));
    let compare = |op| Form::OnFloats(Builtin::QuietCompare(op), 2);
    Some(match name {
        "bswap16" => swap(IntKind::UnsignedShort),
        "bswap32" => swap(IntKind::UnsignedLong),
        "bswap64" => swap(IntKind::UnsignedLongLong),
        "trap" => Form::Nullary(Builtin::Trap),
        "unreachable" => Form::Nullary(Builtin::Unreachable),
        "isgreater" => compare(BinaryOp::Greater),
        "isgreaterequal" => compare(BinaryOp::GreaterEqual),
        "isless" => compare(BinaryOp::Less),
        "islessequal" => compare(BinaryOp::LessEqual),
        "islessgreater" => compare(BinaryOp::NotEqual),
        "isunordered" => Form::OnFloats(Builtin::Unordered, 2),
        "isinf_sign" => Form::OnFloats(Builtin::InfinitySign, 1),
        "isnormal" => Form::Classify([0, 0, 1, 0, 0]),
        "fpclassify" => Form::FpClassify,
        "complex" => Form::OnFloats(Builtin::Complex, 2),
        "frame_address" => Form::Frame(Builtin::FrameAddress),
        "return_address" => Form::Frame(Builtin::ReturnAddress),
        "expect" | "expect_with_probability" => Form::Expect,
        "constant_p" => Form::IsConstant,
        "assume_aligned" | "extract_return_addr" | "frob_return_addr" => Form::Identity,
        "prefetch" | "va_end" => Form::Nothing,
        "object_size" | "dynamic_object_size" => Form::ObjectSize,
        "classify_type" => Form::ClassifyType,
        "thread_pointer" => Form::Instruction { template: "mv %0, tp", parameter: None, result: Type::VOID_POINTER },
        "riscv_frflags" => Form::Instruction { template: "frflags %0", parameter: None, result: Type::UNSIGNED },
        "riscv_fsflags" => {
            Form::Instruction { template: "fsflags %0", parameter: Some(Type::UNSIGNED), result: Type::VOID }
        }
        "riscv_pause" => {
            Form::Instruction { template: ".insn i 0x0f, 0, x0, x0, 0x10", parameter: None, result: Type::VOID }
        }
        "va_start" => Form::VaStart,
        "va_copy" => Form::VaCopy,
        "LINE" => Form::Line,
        "FILE" => Form::File,
        "FUNCTION" => Form::Function,
        _ => {
            let in_family = || split_float_suffix(name, |family| float_family(family, FloatKind::Double).is_some());
            return bit_operation(name)
                .or_else(|| overflow(name))
                .or_else(|| bit_manipulation(name))
                .or_else(|| rotation(name))
                .or_else(|| in_family().and_then(|(family, kind)| float_family(family, kind)));
        }
    })
}

impl Form {
    /// An extension that `target` would need for it.
    fn lacking(self, target: &Target) -> Option<&'static str> {
        let Self::Arithmetic(_, _, extensions) = self else { return None };
        (!extensions.iter().any(|it| target.has(it))).then_some(extensions[0])
    }
}

pub fn has_builtin(name: &str, target: &Target) -> bool {
    let is_usable = |form: Form| form.lacking(target).is_none();
    let is_keyword = |rest| matches!(rest, "va_arg" | "offsetof" | "choose_expr" | "types_compatible_p");
    name.strip_prefix("__builtin_")
        .is_some_and(|rest| form(rest).is_some_and(is_usable) || library::signature(rest).is_some() || is_keyword(rest))
        || atomics::form(name).is_some()
}

impl Checker<'_> {
    pub(super) fn builtin(&mut self, builtin: Builtin, arguments: Vec<Expr>, ty: Type, span: Span) -> Result<Expr> {
        if builtin == Builtin::Alloca {
            self.note_alloca(span)?;
        }
        Ok(self.folded(ExprKind::Builtin(builtin, arguments), ty, span))
    }

    /// `None` if `name` is not one of these builtins.
    pub(super) fn builtin_call(&mut self, name: Name, arguments: &[syntax::Expr], span: Span) -> Result<Option<Expr>> {
        let context = self.context;
        if !context.names.bytes(name).starts_with(b"__") {
            return Ok(None);
        }
        let name = context.names.text(name);

        if let Some(form) = atomics::form(&name) {
            return self.atomic_call(form, arguments, span).map(Some);
        }
        name.strip_prefix("__builtin_").and_then(form).map(|form| self.in_form(form, arguments, span)).transpose()
    }

    pub(super) fn exactly<const N: usize>(&mut self, arguments: &[syntax::Expr], span: Span) -> Result<[Expr; N]> {
        self.require_count(arguments.len(), N, false, span)?;
        Ok(self.values(arguments)?.try_into().ok().expect("they were counted"))
    }

    pub(super) fn argument(&self, value: Expr, ty: Type) -> Result<Expr> {
        self.assigned(value, ty, "this argument")
    }

    fn in_form(&mut self, form: Form, arguments: &[syntax::Expr], span: Span) -> Result<Expr> {
        match form {
            Form::Unary(builtin, parameter, result) => {
                let [value] = self.exactly(arguments, span)?;
                self.builtin(builtin, vec![self.argument(value, parameter)?], result, span)
            }
            Form::Nullary(builtin) => {
                self.exactly(arguments, span).and_then(|[]| self.builtin(builtin, Vec::new(), Type::VOID, span))
            }
            Form::OnFloats(builtin, count) => {
                self.require_count(arguments.len(), count, false, span)?;
                let (values, kind) = self.floats(arguments)?;
                self.builtin(
                    builtin,
                    values,
                    if builtin == Builtin::Complex { Type::complex(kind) } else { Type::INT },
                    span,
                )
            }
            Form::Classify(answers) => {
                self.require_count(arguments.len(), 1, false, span)?;
                self.classify(answers, arguments, span)
            }
            Form::FpClassify => {
                self.require_count(arguments.len(), 6, false, span)?;
                let mut answers = [0; 5];
                for (answer, argument) in answers.iter_mut().zip(arguments) {
                    *answer = IntKind::Int.wrap(self.integer_constant(argument)?);
                }
                self.classify(answers, &arguments[5..], span)
            }
            Form::Constant(value) => self.exactly(arguments, span).map(|[]| Expr {
                kind: ExprKind::Float(value),
                ty: Type::float(value.kind),
                span,
            }),
            Form::Nan { kind, is_quiet } => {
                self.require_count(arguments.len(), 1, false, span)?;
                let payload = literal::number(&self.text(&arguments[0])?).ok();
                let payload = if let Some(Number::Integer { value, .. }) = payload { Some(value.into()) } else { None };
                Ok(Expr { kind: ExprKind::Float(Float::nan(kind, payload, is_quiet)), ty: Type::float(kind), span })
            }
            Form::Overflow(op, kind) => self.overflow(op, kind, true, arguments, span),
            Form::OverflowTest(op) => self.overflow(op, None, false, arguments, span),
            Form::Frame(builtin) => {
                self.require_function(span, "this builtin")?;
                let [level] = self.exactly(arguments, span)?;
                if self.constant_value(&level)? != 0 {
                    return self.context.unsupported(level.span, "frames other than the current one");
                }
                self.builtin(builtin, Vec::new(), Type::VOID_POINTER, span)
            }
            Form::ComplexPart(part, kind) => {
                let [number] = self.exactly(arguments, span)?;
                let number = self.argument(number, Type::complex(kind))?;
                if part == "conjugate" {
                    return Ok(Expr {
                        kind: ExprKind::Unary(syntax::UnaryOp::Complement, Box::new(number)),
                        ty: Type::complex(kind),
                        span,
                    });
                }
                self.complex_part(number, part == "imaginary").and_then(|part| self.loaded(part))
            }
            Form::Expect => {
                let ([value, expected], long) =
                    (self.exactly(&arguments[..arguments.len().min(2)], span)?, Type::integer(IntKind::Long));
                let value = self.argument(value, long)?;
                match expected.integer() {
                    Some(expected) => self.builtin(Builtin::Expect(expected != 0), vec![value], long, span),
                    None => Ok(Self::sequence(vec![expected], value)),
                }
            }
            Form::IsConstant => {
                let [value] = self.exactly(arguments, span)?;
                let is_string =
                    matches!(&value.kind, ExprKind::Address(operand) if matches!(operand.kind, ExprKind::String(_)));
                let is_number = self.types().is_integer(value.ty)
                    || matches!(self.types().kind(value.ty), TypeKind::Float(FloatKind::Float | FloatKind::Double));
                if value.is_literal() || !is_number || !value.is_pure(self.types()) {
                    return Ok(integer((value.is_literal() || is_string).into(), Type::INT, span));
                }
                self.builtin(Builtin::IsConstant, vec![value], Type::INT, span)
            }
            Form::Identity => {
                self.require_count(arguments.len(), 1, true, span)?;
                let mut values = self.values(arguments)?;
                let pointer = self.argument(values.remove(0), Type::ANY_POINTER)?;
                Ok(Self::sequence(values, self.convert(pointer, Type::VOID_POINTER)))
            }
            Form::Nothing => {
                Ok(Self::sequence(self.values(arguments)?, self.convert(integer(0, Type::INT, span), Type::VOID)))
            }
            Form::Instruction { template, parameter, result } => {
                self.require_count(arguments.len(), parameter.iter().len(), false, span)?;
                let values = self.values(arguments)?.into_iter().zip(parameter);
                let values = values.map(|(value, ty)| self.argument(value, ty)).collect::<Result<_>>()?;
                self.builtin(Builtin::Instruction(template), values, result, span)
            }
            _ if let Some(extension) = form.lacking(&self.context.options.target) => {
                self.context.fail(span, format!("this builtin needs the extension `{extension}`"))
            }
            Form::Arithmetic(builtin, count, _) => self.on_one_type(builtin, count, Type::UNSIGNED, arguments, span),
            Form::Rotate { is_left, kind } => {
                self.on_one_type(Builtin::Rotate { is_left }, 2, Type::integer(kind), arguments, span)
            }
            Form::ObjectSize => {
                // "Unknown" is always a right answer.
                let [_, mode] = self.exactly(arguments, span)?;
                Ok(integer(
                    if self.constant_value(&mode)? & 2 == 0 { u32::MAX.into() } else { 0 },
                    Type::UNSIGNED,
                    span,
                ))
            }
            Form::ClassifyType => {
                self.exactly(arguments, span).map(|[value]| integer(self.type_class(value.ty), Type::INT, span))
            }
            Form::VaStart => {
                self.require_count(arguments.len(), 1, true, span)?;
                if !self.require_function(span, "`va_start`")?.is_variadic {
                    return self.context.fail(span, "`va_start` needs a function whose parameters end with `...`");
                }
                let list = self.va_list(&arguments[0]).map(|list| self.address_of(list))?;
                if let Some(&syntax::Expr { kind: syntax::ExprKind::Name(last), .. }) = arguments.get(1) {
                    self.mention(last);
                }
                self.builtin(Builtin::VaStart, vec![list], Type::VOID, span)
            }
            Form::VaCopy => {
                self.require_count(arguments.len(), 2, false, span)?;
                let (to, from) = (self.va_list(&arguments[0])?, self.value(&arguments[1])?);
                self.assign(to, from, span).map(|assignment| self.convert(assignment, Type::VOID))
            }
            Form::Line => Ok(integer(
                self.context.sources.position(self.context.sources.use_site(span)).line.into(),
                Type::INT,
                span,
            )),
            Form::File => {
                let file = self.context.sources.region(self.context.sources.use_site(span)).file.as_bytes().to_vec();
                self.string(file, self.plain_char(), span).and_then(|string| self.loaded(string))
            }
            Form::Function => self.function_name(span).and_then(|string| self.loaded(string)),
        }
    }

    /// A builtin whose `count` arguments and result all have the type `ty`.
    fn on_one_type(
        &mut self,
        builtin: Builtin,
        count: usize,
        ty: Type,
        arguments: &[syntax::Expr],
        span: Span,
    ) -> Result<Expr> {
        self.require_count(arguments.len(), count, false, span)?;
        let values =
            self.values(arguments)?.into_iter().map(|value| self.argument(value, ty)).collect::<Result<_>>()?;
        self.builtin(builtin, values, ty, span)
    }

    /// GCC's numbers for the kinds of type.
    fn type_class(&self, ty: Type) -> i128 {
        match self.types().kind(ty) {
            TypeKind::Void => 0,
            TypeKind::Integer(_) | TypeKind::Enum(_) => 1,
            TypeKind::Pointer(_) | TypeKind::Array(..) | TypeKind::Function(_) => 5,
            TypeKind::Float(_) => 8,
            TypeKind::Complex(_) => 9,
            TypeKind::Record(index) => 12 + i128::from(self.types().records[index as usize].is_union),
        }
    }

    fn floats(&mut self, arguments: &[syntax::Expr]) -> Result<(Vec<Expr>, FloatKind)> {
        let values = self.values(arguments)?;
        let kind = values.iter().filter_map(|value| self.types().float_kind(value.ty)).max();
        let Some(kind) = kind else { return self.wrong_type(&values[0], "a floating number") };
        Ok((values.into_iter().map(|value| self.argument(value, Type::float(kind))).collect::<Result<_>>()?, kind))
    }

    fn classify(&mut self, answers: [i128; 5], number: &[syntax::Expr], span: Span) -> Result<Expr> {
        let arguments =
            answers.map(|answer| integer(answer, Type::INT, span)).into_iter().chain(self.floats(number)?.0);
        self.builtin(Builtin::Classify, arguments.collect(), Type::INT, span)
    }

    fn overflow(
        &mut self,
        op: BinaryOp,
        kind: Option<IntKind>,
        stores: bool,
        arguments: &[syntax::Expr],
        span: Span,
    ) -> Result<Expr> {
        let [mut left, mut right, mut result] = self.exactly(arguments, span)?;
        if let Some(ty) = kind.map(Type::integer) {
            let pointer = self.unit.types.pointer_to(ty);
            (left, right, result) =
                (self.argument(left, ty)?, self.argument(right, ty)?, self.argument(result, pointer)?);
        }
        if let Some(operand) = [&left, &right].into_iter().find(|operand| !self.types().is_integer(operand.ty)) {
            return self.wrong_type(operand, "an integer");
        }
        let target = if stores { self.types().pointee(result.ty) } else { Some(result.ty) };
        if target.and_then(|ty| self.types().int_kind(ty)).is_none_or(|kind| kind == IntKind::Bool) {
            return self.wrong_type(&result, if stores { "a pointer to an integer" } else { "an integer" });
        }
        self.builtin(Builtin::Overflow(op), vec![left, right, result], Type::BOOL, span)
    }

    fn va_list(&mut self, list: &syntax::Expr) -> Result<Expr> {
        let list = self.expression(list)?;
        if list.is_lvalue() && self.types().is_pointer(list.ty) {
            Ok(list)
        } else {
            self.wrong_type(&list, "a `va_list`")
        }
    }

    pub(super) fn va_arg(&mut self, list: &syntax::Expr, name: &TypeName, span: Span) -> Result<Expr> {
        let list = self.va_list(list).map(|list| self.address_of(list))?;
        let ty = self.type_name(name)?.unqualified();
        if !self.types().is_complete(ty) || self.types().is_array(ty) {
            return self.context.fail(span, format!("no argument can have the type `{}`", self.show(ty)));
        }
        let passed = self.types().argument_promoted(ty);
        if passed != ty {
            self.context.warn(span, "varargs", format!("`{}` is passed as `{}`", self.show(ty), self.show(passed)));
        }
        self.builtin(Builtin::VaArg, vec![list], passed, span).map(|value| self.convert(value, ty))
    }
}
