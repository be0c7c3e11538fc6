//! Attributes. Each is obeyed, or cannot change what a program does, or is refused.

use tickrv_ir::{Effects, Inlining, Interrupt};

use super::{Binding, Checker};
use crate::context::Result;
use crate::parse::turns_optimisation_off;
use crate::syntax::{self, Attribute, ExprKind};
use crate::tree::{Attributes, Format};
use crate::types::{FloatKind, IntKind, Type, TypeKind};

const OBEYED: &str = "alias aligned always_inline cleanup cold common const constructor destructor externally_visible gnu_inline \
    interrupt may_alias mode naked noclone nocommon noinit noinline noipa noreturn optimize packed persistent pure retain \
    returns_twice section used weak format unused warn_unused_result";
/// Hints and requests for warnings.
const IGNORED: &str = "access alloc_align alloc_size artificial assume_aligned deprecated designated_init error \
    fallthrough flatten format_arg gcc_struct hot leaf malloc no_icf no_instrument_function \
    no_profile_instrument_function no_reorder no_sanitize no_sanitize_address no_sanitize_thread \
    no_sanitize_undefined no_split_stack no_stack_limit no_stack_protector nonnull nonstring noplt nothrow \
    returns_nonnull sentinel tls_model unavailable visibility warn_if_not_aligned warning";
const REFUSED: &str = "copy ifunc ms_struct patchable_function_entry scalar_storage_order symver target \
    transparent_union vector_size weakref zero_call_used_regs";

/// C23's own, each with the value of `__has_c_attribute`.
const STANDARD: [(&str, u32); 8] = [
    ("deprecated", 201904),
    ("fallthrough", 201904),
    ("maybe_unused", 201904),
    ("nodiscard", 202003),
    ("noreturn", 202202),
    ("_Noreturn", 202202),
    ("reproducible", 202207),
    ("unsequenced", 202207),
];

/// What `aligned` alone asks for.
const BIGGEST_ALIGNMENT: u32 = 16;
const MOST_ALIGNMENT: u32 = 1 << 28;

fn is_in(list: &str, name: &str) -> bool {
    list.split(' ').any(|known| known == name)
}

/// `packed` for `__packed__`.
fn plain(name: &str) -> &str {
    name.strip_prefix("__").and_then(|rest| rest.strip_suffix("__")).unwrap_or(name)
}

pub fn has_attribute(name: &str) -> bool {
    is_in(OBEYED, plain(name)) || is_in(IGNORED, plain(name))
}

/// For a name as `[[...]]` spells it, such as `nodiscard` or `gnu::packed`: `None` if it is unknown.
pub fn c_attribute_version(name: &str) -> Option<u32> {
    match name.split_once("::") {
        Some((vendor, name)) if plain(vendor) == "gnu" => {
            (has_attribute(name) || is_in(REFUSED, plain(name))).then_some(has_attribute(name).into())
        }
        _ => STANDARD.iter().find(|(known, _)| *known == plain(name)).map(|&(_, version)| version),
    }
}

impl Checker<'_> {
    /// Adds to `found`. `mode` changes `ty`.
    pub(super) fn read_attributes(&mut self, list: &[Attribute], found: &mut Attributes, ty: &mut Type) -> Result<()> {
        let context = self.context;
        for Attribute { name, arguments } in list {
            let span = name.span;
            match (plain(&context.names.text(name.name)), &arguments[..]) {
                ("aligned", []) => found.align = found.align.max(Some(BIGGEST_ALIGNMENT)),
                ("aligned", [bytes]) => found.align = found.align.max(self.alignment(bytes)?),
                ("packed", []) => found.is_packed = true,
                ("may_alias", []) => found.may_alias = true,
                ("mode", [mode]) => *ty = self.in_mode(*ty, mode)?,
                ("section", [name]) => found.section = Some(self.text(name)?),
                (section @ ("noinit" | "persistent"), []) => found.section = Some(format!(".{section}")),
                ("alias", [target]) => found.alias = Some(self.text(target)?),
                ("weak", []) => found.is_weak = true,
                ("used" | "retain" | "externally_visible", []) => (found.is_used, found.may_be_unused) = (true, true),
                ("naked", []) => found.is_naked = true,
                ("cold", []) => found.is_cold = true,
                ("noreturn" | "_Noreturn", []) => found.is_noreturn = true,
                ("gnu_inline", []) => found.is_gnu_inline = true,
                ("returns_twice", []) => found.returns_twice = true,
                ("noinline" | "noipa", []) => found.inlining = Some(Inlining::Never),
                ("noclone" | "reproducible" | "unsequenced", []) => {}
                ("unused" | "maybe_unused", _) => found.may_be_unused = true,
                ("warn_unused_result" | "nodiscard", _) => found.is_nodiscard = true,
                ("format", [kind, string, first]) => found.format = self.format(kind, string, first)?,
                ("always_inline", []) => found.inlining = found.inlining.or(Some(Inlining::Always)),
                ("const", []) => found.effects = Some(Effects::None),
                ("pure", []) => found.effects = found.effects.or(Some(Effects::Reads)),
                (name @ ("common" | "nocommon"), []) => found.common = Some(name == "common"),
                ("constructor", [] | [_]) => found.constructor = Some(self.priority(arguments.first())?),
                ("destructor", [] | [_]) => found.destructor = Some(self.priority(arguments.first())?),
                ("interrupt", []) => found.interrupt = Some(Interrupt::Machine),
                ("interrupt", [mode]) => {
                    let complaint = || context.error(mode.span, "expected \"machine\", \"supervisor\" or \"user\"");
                    found.interrupt = Some(Interrupt::from_name(&self.text(mode)?).ok_or_else(complaint)?);
                }
                ("cleanup", [syntax::Expr { kind: ExprKind::Name(function), span }]) => match self.names.get(*function)
                {
                    Some((Binding::Global(id), _)) if self.types().is_function(self.unit.globals[id].ty) => {
                        found.cleanup = Some(id)
                    }
                    _ => return context.fail(*span, "`cleanup` takes the name of a function"),
                },
                ("optimize", _) => {
                    for flags in arguments {
                        let is_text = matches!(flags.kind, ExprKind::String(_));
                        let flags = if is_text { self.text(flags)? } else { self.integer_constant(flags)?.to_string() };
                        found.is_unoptimised = turns_optimisation_off(&flags).or(found.is_unoptimised);
                        self.limit_assumptions(&flags);
                    }
                }
                (name, _) if is_in(IGNORED, name) => {
                    // As in `malloc(release)`.
                    if let Some(&syntax::Expr { kind: ExprKind::Name(name), .. }) = arguments.first() {
                        self.mention(name);
                    }
                }
                (name, _) if is_in(OBEYED, name) => {
                    return context.fail(span, format!("the attribute `{name}` has the wrong arguments"));
                }
                (name, _) if is_in(REFUSED, name) => {
                    return context.unsupported(span, &format!("the attribute `{name}`"));
                }
                (name, _) => {
                    context.warn(span, "attributes", format!("the attribute `{name}` is unknown, and ignored"))
                }
            }
        }
        Ok(())
    }

    /// Obeys, for the whole file, those flags of `optimize` that change what a program means.
    pub(super) fn limit_assumptions(&mut self, flags: &str) {
        self.unit.wrapping |= flags.contains("wrapv") || flags.contains("no-strict-overflow");
        self.unit.strict_aliasing &= !flags.contains("no-strict-aliasing");
        self.unit.contract &= !flags.contains("fp-contract=off");
    }

    /// `None` for zero, which asks for nothing.
    pub(super) fn alignment(&mut self, bytes: &syntax::Expr) -> Result<Option<u32>> {
        match u32::try_from(self.integer_constant(bytes)?) {
            Ok(0) => Ok(None),
            Ok(align) if align.is_power_of_two() && align <= MOST_ALIGNMENT => Ok(Some(align)),
            _ => self.context.fail(bytes.span, format!("an alignment must be a power of two, up to {MOST_ALIGNMENT}")),
        }
    }

    /// `None` for a kind of format that is not checked.
    fn format(&mut self, kind: &syntax::Expr, string: &syntax::Expr, first: &syntax::Expr) -> Result<Option<Format>> {
        let ExprKind::Name(kind) = kind.kind else { return Ok(None) };
        let is_scan = match plain(&self.spell(kind)).trim_start_matches("gnu_") {
            "printf" => false,
            "scanf" => true,
            _ => return Ok(None),
        };
        let index = |number: i128| usize::try_from(number - 1).ok();
        let (string, first) = (index(self.integer_constant(string)?), index(self.integer_constant(first)?));
        Ok(string.map(|string| Format { is_scan, string, first }))
    }

    fn priority(&mut self, number: Option<&syntax::Expr>) -> Result<u16> {
        let Some(number) = number else { return Ok(u16::MAX) };
        u16::try_from(self.integer_constant(number)?)
            .map_err(|_| self.context.error(number.span, "a priority must be from 0 to 65535"))
    }

    fn in_mode(&self, ty: Type, mode: &syntax::Expr) -> Result<Type> {
        let ExprKind::Name(name) = mode.kind else {
            return self.context.fail(mode.span, "expected the name of a mode");
        };
        let name = self.spell(name);
        let integer = |size| IntKind::of_size(size, self.types().is_signed(ty)).map(Type::integer);
        let changed = match (self.types().kind(ty), plain(&name)) {
            (TypeKind::Integer(_) | TypeKind::Enum(_), mode) => match mode {
                "QI" | "byte" => integer(1),
                "HI" => integer(2),
                "SI" | "word" | "pointer" | "unwind_word" => integer(4),
                "DI" => integer(8),
                _ => None,
            },
            (TypeKind::Float(_), "SF") => Some(Type::FLOAT),
            (TypeKind::Float(_), "DF") => Some(Type::DOUBLE),
            (TypeKind::Float(_), "TF") => Some(Type::float(FloatKind::LongDouble)),
            _ => None,
        };
        let Some(mut changed) = changed else {
            return self.context.unsupported(mode.span, &format!("the mode `{name}` on this type"));
        };
        changed.qualifiers = ty.qualifiers;
        Ok(changed)
    }
}

impl Attributes {
    /// Adds what a later declaration says.
    pub(super) fn merge(&mut self, later: Self) {
        self.align = self.align.max(later.align);
        self.section = later.section.or(self.section.take());
        self.alias = later.alias.or(self.alias.take());
        self.constructor = later.constructor.or(self.constructor);
        self.destructor = later.destructor.or(self.destructor);
        self.interrupt = later.interrupt.or(self.interrupt);
        self.inlining = self.inlining.into_iter().chain(later.inlining).min();
        self.effects = later.effects.or(self.effects);
        self.common = later.common.or(self.common);
        self.is_unoptimised = later.is_unoptimised.or(self.is_unoptimised);
        self.format = later.format.or(self.format);
        self.may_be_unused |= later.may_be_unused;
        self.is_nodiscard |= later.is_nodiscard;
        self.is_weak |= later.is_weak;
        self.is_used |= later.is_used;
        self.is_naked |= later.is_naked;
        self.is_cold |= later.is_cold;
        self.is_noreturn |= later.is_noreturn;
        self.is_gnu_inline |= later.is_gnu_inline;
        self.returns_twice |= later.returns_twice;
    }
}
