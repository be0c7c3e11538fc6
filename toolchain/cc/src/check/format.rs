//! `-Wformat`: the arguments of `printf`, `scanf` and their like, against a literal format string.

use super::Checker;
use crate::constant::Constant;
use crate::tree::{Address, Base, Expr, ExprKind, Format};
use crate::types::{FloatKind, IntKind, Type};

/// What a conversion takes. As in GCC, signs do not count, but `int` and `long` differ.
#[derive(Clone, Copy)]
enum Wanted {
    Value(Type),
    PointerTo(Type),
    AnyPointer,
}

/// One `%...`, and the arguments that it takes.
struct Conversion<'f> {
    text: &'f str,
    /// `None` if its letter is unknown.
    wanted: Option<Vec<Wanted>>,
}

/// Reads the conversion that starts `format`. `None` for one with numbered arguments or decimal floats.
fn conversion(format: &str, is_scan: bool) -> Option<Conversion<'_>> {
    let after_flags = format[1..].trim_start_matches(|it: char| it.is_ascii_digit() || "-+ #'I.*".contains(it));
    let stars = format[..format.len() - after_flags.len()].matches('*').count();
    let after_size = after_flags.trim_start_matches(['h', 'l', 'L', 'q', 'j', 'z', 'Z', 't']);
    let size = &after_flags[..after_flags.len() - after_size.len()];
    let mut rest = after_size.chars();
    let integer = Type::integer(match size {
        "hh" if is_scan => IntKind::SignedChar,
        "h" if is_scan => IntKind::Short,
        "l" => IntKind::Long,
        "ll" | "L" | "q" | "j" => IntKind::LongLong,
        _ => IntKind::Int,
    });
    let float = Type::float(match size {
        "" if is_scan => FloatKind::Float,
        "" | "l" => FloatKind::Double,
        _ => FloatKind::LongDouble,
    });
    let number = if is_scan { Wanted::PointerTo } else { Wanted::Value };
    let string = if size.is_empty() { Wanted::PointerTo(Type::integer(IntKind::Char)) } else { Wanted::AnyPointer };
    let wanted = match rest.next() {
        Some('$' | 'H' | 'D') => return None,
        // `%ms` and the older `%as` allocate.
        Some('m') if is_scan => return None,
        Some('a') if is_scan && rest.as_str().starts_with(['s', 'S', '[']) => return None,
        Some('%' | 'm') => Some(None),
        Some('d' | 'i' | 'u' | 'o' | 'x' | 'X' | 'b' | 'B') => Some(Some(number(integer))),
        Some('a' | 'A' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G') => Some(Some(number(float))),
        Some('c' | 'C') if !is_scan => Some(Some(Wanted::Value(Type::INT))),
        Some('c' | 's') => Some(Some(string)),
        Some('[') if is_scan => {
            let set = rest.as_str().strip_prefix('^').unwrap_or(rest.as_str());
            rest = set.strip_prefix(']').unwrap_or(set).split_once(']')?.1.chars();
            Some(Some(string))
        }
        Some('p' | 'n' | 'C' | 'S') => Some(Some(Wanted::AnyPointer)),
        _ => None,
    };
    let widths = std::iter::repeat_n(Wanted::Value(Type::INT), if is_scan { 0 } else { stars });
    let wanted = wanted.map(|wanted| widths.chain(wanted.filter(|_| !is_scan || stars == 0)).collect());
    Some(Conversion { text: &format[..format.len() - rest.as_str().len()], wanted })
}

impl Checker<'_> {
    pub(super) fn check_format(&self, format: Format, arguments: &[Expr]) {
        let Some(string) = arguments.get(format.string).filter(|_| !self.is_unevaluated) else { return };
        let Some(Constant::Address(Address { base: Base::String(bytes), offset: 0, .. })) = self.unit.evaluate(string)
        else {
            return;
        };
        let text = String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default());
        // The string's place decides whether a warning is wanted, as a system header's macro may hold it.
        let warn = |name, message: String| self.context.warn(string.span, name, message);
        let mut values = format.first.and_then(|first| arguments.get(first..)).map(<[Expr]>::iter);
        let mut rest = &text[..];
        while let Some(start) = rest.find('%') {
            let Some(Conversion { text, wanted }) = conversion(&rest[start..], format.is_scan) else { return };
            rest = &rest[start + text.len()..];
            let Some(wanted) = wanted else {
                return warn("format", format!("`{}` is not a conversion", text.escape_debug()));
            };
            let Some(values) = &mut values else { continue };
            for wanted in wanted {
                let Some(value) = values.next() else { return warn("format", format!("`{text}` has no argument")) };
                if !self.is_wanted(value, wanted) {
                    let (wanted, given) = (self.describe(wanted), self.show(value.ty));
                    warn("format", format!("`{text}` takes {wanted}, but its argument is `{given}`"));
                    self.context.note(value.span, "the argument is here");
                }
            }
        }
        if values.is_some_and(|values| values.len() > 0) {
            warn("format-extra-args", "this format has more arguments than conversions".into());
        }
    }

    fn is_wanted(&self, value: &Expr, wanted: Wanted) -> bool {
        let types = self.types();
        let is_like = |given: Type, wanted: Type| match (types.int_kind(given), types.int_kind(wanted)) {
            (Some(given), Some(wanted)) => {
                given.to_unsigned() == wanted.to_unsigned() || given.size() + wanted.size() == 2
            }
            _ => types.kind(given) == types.kind(wanted),
        };
        match wanted {
            // GCC gives a bit-field a type of its own width, so only sizes can be compared.
            Wanted::Value(ty) if matches!(&value.kind, ExprKind::Convert(inner) if inner.bits().is_some()) => {
                types.is_integer(ty) && types.size(ty) == types.size(value.ty)
            }
            Wanted::Value(ty) => is_like(value.ty, ty),
            Wanted::PointerTo(ty) => types.pointee(value.ty).is_some_and(|pointee| is_like(pointee, ty)),
            Wanted::AnyPointer => types.is_pointer(value.ty),
        }
    }

    fn describe(&self, wanted: Wanted) -> String {
        match wanted {
            Wanted::Value(ty) => format!("`{}`", self.show(ty)),
            Wanted::PointerTo(ty) => format!("`{} *`", self.show(ty)),
            Wanted::AnyPointer => "a pointer".into(),
        }
    }
}
