//! What the compiler knows of the C library: the types of its functions, for `__builtin_NAME` and for calls without
//! a declaration, and which of them need no call.

use tickrv_ir::Effects;

use super::Checker;
use crate::names::Name;
use crate::source::Span;
use crate::tree::{Builtin, Expr, Format, GlobalId};
use crate::types::{FloatKind, FunctionType, IntKind, Qualifiers, Type};

/// The result, then the parameters: `v`oid, `i`nt, `u`nsigned or `size_t`, `l`ong, `L`ong long, `p`ointer, `s`tring,
/// `P` and `S` for those two to constants, `I` for `int *`, and `.` for more.
fn general_signature(name: &str) -> Option<&'static str> {
    Some(match name {
        "abort" => "v",
        "exit" | "_exit" | "_Exit" => "vi",
        "malloc" | "alloca" => "pu",
        "calloc" | "aligned_alloc" => "puu",
        "realloc" => "ppu",
        "free" => "vp",
        "__clear_cache" => "vpp",
        "memcpy" | "memmove" | "mempcpy" => "ppPu",
        "memset" => "ppiu",
        "memcmp" | "bcmp" => "iPPu",
        "memchr" => "pPiu",
        "bzero" => "vpu",
        "bcopy" => "vPpu",
        "strlen" => "uS",
        "strnlen" => "uSu",
        "strcpy" | "stpcpy" | "strcat" => "ssS",
        "strncpy" | "stpncpy" | "strncat" => "ssSu",
        "strcmp" | "strcasecmp" => "iSS",
        "strncmp" | "strncasecmp" => "iSSu",
        "strchr" | "strrchr" | "index" | "rindex" => "sSi",
        "strstr" | "strpbrk" => "sSS",
        "strspn" | "strcspn" => "uSS",
        "strdup" => "sS",
        "strndup" => "sSu",
        "printf" | "scanf" => "iS.",
        "sprintf" => "isS.",
        "snprintf" => "isuS.",
        "sscanf" => "iSS.",
        "fprintf" => "ipS.",
        "vprintf" => "iSp",
        "vsprintf" => "isSp",
        "vsnprintf" => "isuSp",
        "vfprintf" => "ipSp",
        "puts" => "iS",
        "fputs" => "iSp",
        "fputc" | "putc" => "iip",
        "fwrite" => "uPuup",
        "abs" | "putchar" | "tolower" | "toupper" | "isalnum" | "isalpha" | "isascii" | "isblank" | "iscntrl"
        | "isdigit" | "isgraph" | "islower" | "isprint" | "ispunct" | "isspace" | "isupper" | "isxdigit" => "ii",
        "labs" => "ll",
        "llabs" | "imaxabs" => "LL",
        _ => return None,
    })
}

/// As above, with `x` for the function's floating type, `X` for a pointer to it, and `z` for its complex type.
fn math_signature(name: &str) -> Option<&'static str> {
    Some(match name {
        "acos" | "acosh" | "asin" | "asinh" | "atan" | "atanh" | "cbrt" | "ceil" | "cos" | "cosh" | "erf" | "erfc"
        | "exp" | "exp2" | "expm1" | "fabs" | "floor" | "lgamma" | "log" | "log10" | "log1p" | "log2" | "logb"
        | "nearbyint" | "rint" | "round" | "sin" | "sinh" | "sqrt" | "tan" | "tanh" | "tgamma" | "trunc" => "xx",
        "atan2" | "copysign" | "fdim" | "fmax" | "fmin" | "fmod" | "hypot" | "nextafter" | "pow" | "remainder" => "xxx",
        "fma" => "xxxx",
        "ldexp" | "scalbn" => "xxi",
        "frexp" => "xxI",
        "modf" => "xxX",
        "ilogb" => "ix",
        "lrint" | "lround" => "lx",
        "llrint" | "llround" => "Lx",
        "cabs" | "carg" | "cimag" | "creal" => "xz",
        "conj" | "cexp" | "csqrt" | "cproj" => "zz",
        _ => return None,
    })
}

/// A name such as `sqrtf` as `sqrt` and its type, for a family that `is_known`.
pub fn split_float_suffix(name: &str, is_known: impl Fn(&str) -> bool) -> Option<(&str, FloatKind)> {
    let suffixes = [("", FloatKind::Double), ("f", FloatKind::Float), ("l", FloatKind::LongDouble)];
    suffixes.into_iter().find_map(|(suffix, kind)| {
        name.strip_suffix(suffix).filter(|family| is_known(family)).map(|family| (family, kind))
    })
}

pub fn signature(name: &str) -> Option<(&'static str, FloatKind)> {
    general_signature(name).map(|letters| (letters, FloatKind::Double)).or_else(|| {
        let (family, kind) = split_float_suffix(name, |family| math_signature(family).is_some())?;
        Some((math_signature(family)?, kind))
    })
}

/// The header for the names that are most often used without it.
pub fn header_of(name: &str) -> Option<&'static str> {
    Some(match name {
        "bool" | "true" | "false" => "stdbool.h",
        "NULL" | "size_t" | "ptrdiff_t" | "wchar_t" => "stddef.h",
        "va_list" => "stdarg.h",
        "FILE" | "EOF" | "stdin" | "stdout" | "stderr" => "stdio.h",
        _ => name
            .trim_start_matches('u')
            .strip_prefix("int")?
            .strip_suffix("_t")
            .filter(|width| matches!(*width, "8" | "16" | "32" | "64" | "ptr" | "max"))
            .map(|_| "stdint.h")?,
    })
}

impl Checker<'_> {
    pub(super) fn library_type(&mut self, name: &str) -> Option<Type> {
        let (letters, float) = signature(name)?;
        let character = Type::integer(self.plain_char());
        let types = &mut self.unit.types;
        let mut read = |letter: char| {
            let (pointee, qualifiers) = match letter {
                'v' => return Type::VOID,
                'i' => return Type::INT,
                'u' => return Type::UNSIGNED,
                'l' => return Type::integer(IntKind::Long),
                'L' => return Type::integer(IntKind::LongLong),
                'x' => return Type::float(float),
                'z' => return Type::complex(float),
                'p' => (Type::VOID, Qualifiers::NONE),
                'P' => (Type::VOID, Qualifiers::CONST),
                's' => (character, Qualifiers::NONE),
                'S' => (character, Qualifiers::CONST),
                'I' => (Type::INT, Qualifiers::NONE),
                _ => (Type::float(float), Qualifiers::NONE),
            };
            let pointee = types.qualified(pointee, qualifiers);
            types.pointer_to(pointee)
        };
        let mut list: Vec<Type> = letters.trim_end_matches('.').chars().map(&mut read).collect();
        let function =
            FunctionType { result: list.remove(0), parameters: Some(list), is_variadic: letters.ends_with('.') };
        Some(types.function_of(function))
    }

    /// The function that `__builtin_NAME` stands for, if the library has a `NAME`.
    pub(super) fn library_builtin(&mut self, name: Name, span: Span) -> Option<GlobalId> {
        if let Some(&id) = self.library.get(&name) {
            return Some(id);
        }
        let called = self.context.names.text(name);
        let (symbol, like) = match called.strip_prefix("__builtin_")? {
            "powi" => ("__powidf2", "ldexp"),
            "powif" => ("__powisf2", "ldexpf"),
            "powil" => ("__powitf2", "ldexpl"),
            name => (name, name),
        };
        let (symbol, ty) = (symbol.to_owned(), self.library_type(like)?);
        let id = self.add_global(Some(name), symbol, ty, span);
        self.unit.globals[id].is_external = true;
        self.mark_library(id);
        self.library.insert(name, id);
        Some(id)
    }

    /// Notes whether a newly declared function is the library's.
    pub(super) fn recognise_library(&mut self, id: GlobalId) {
        let global = &mut self.unit.globals[id];
        if !global.is_external || !self.unit.types.is_function(global.ty) {
            return;
        }
        global.attributes.returns_twice =
            matches!(global.symbol.trim_start_matches('_'), "setjmp" | "sigsetjmp" | "vfork" | "getcontext");
        if signature(&global.symbol).is_some() && self.context.options.knows_library_function(&global.symbol) {
            let (name, ty) = (global.symbol.clone(), global.ty);
            if let Some(known) = self.library_type(&name).filter(|&known| self.types().compatible(known, ty)) {
                // As in GCC, `double fabs();` takes the library's prototype.
                self.unit.globals[id].ty = self.unit.types.composite(ty, known);
                self.mark_library(id);
            }
        }
    }

    fn mark_library(&mut self, id: GlobalId) {
        let global = &mut self.unit.globals[id];
        global.is_library = true;
        match global.symbol.as_str() {
            "abort" | "exit" | "_exit" | "_Exit" => global.attributes.is_noreturn = true,
            "strlen" | "strcmp" | "strncmp" | "memcmp" | "strchr" | "strrchr" | "memchr" => {
                global.attributes.effects = Some(Effects::Reads)
            }
            name if let Some((letters, _)) =
                signature(name).filter(|_| name.ends_with("printf") || name.ends_with("scanf")) =>
            {
                let string = letters.rfind('S').expect("it has a format") - 1;
                let first = letters.ends_with('.').then_some(string + 1);
                global.attributes.format = Some(Format { is_scan: name.ends_with("scanf"), string, first });
            }
            _ => {}
        }
    }

    /// The operation that does all the work of a library function.
    pub(super) fn library_operation(&self, name: &str, arguments: &[Expr]) -> Option<Builtin> {
        match (name, arguments) {
            ("abs" | "labs" | "llabs" | "imaxabs" | "fabs" | "fabsf" | "fabsl", [_]) => Some(Builtin::Abs),
            ("copysign" | "copysignf" | "copysignl", [_, _]) => Some(Builtin::CopySign),
            ("alloca", [_]) => Some(Builtin::Alloca),
            _ => None,
        }
    }
}
