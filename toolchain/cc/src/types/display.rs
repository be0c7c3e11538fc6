//! Types as C writes them, for messages.

use super::{Length, Qualifiers, Type, TypeKind, Types};
use crate::names::{Name, Names};

/// Parameter lists deeper than this are left out.
const DEEPEST_LIST: u32 = 3;

impl Types {
    pub fn show(&self, ty: Type, names: &Names) -> String {
        self.declare(ty, String::new(), names, 0)
    }

    /// The declaration of `inner` as a `ty`.
    fn declare(&self, ty: Type, inner: String, names: &Names, depth: u32) -> String {
        let named = |base: &str, qualifiers: Qualifiers| {
            format!("{}{base} {inner}", qualifiers.spelling()).trim_end().to_owned()
        };
        if let Some((name, target)) = self.variant(ty).typedef {
            return named(&names.text(name), ty.qualifiers.without(target.qualifiers));
        }
        let tagged = |keyword: &str, tag: Option<Name>| {
            format!("{keyword} {}", tag.map_or("<anonymous>".into(), |tag| names.text(tag)))
        };
        let enclosed = if inner.starts_with('*') { format!("({inner})") } else { inner.clone() };
        let base = match self.kind(ty) {
            TypeKind::Void => "void".to_owned(),
            TypeKind::Integer(kind) => kind.spelling().to_owned(),
            TypeKind::Float(kind) => kind.spelling().to_owned(),
            TypeKind::Complex(kind) => format!("_Complex {}", kind.spelling()),
            TypeKind::Enum(index) => tagged("enum", self.enums[index as usize].tag),
            TypeKind::Record(index) => {
                let record = &self.records[index as usize];
                tagged(if record.is_union { "union" } else { "struct" }, record.tag)
            }
            TypeKind::Pointer(pointee) => {
                return self.declare(pointee, format!("*{}{inner}", ty.qualifiers.spelling()), names, depth);
            }
            TypeKind::Array(element, length) => {
                let length = match length {
                    Length::Unknown => String::new(),
                    Length::Fixed(length) => length.to_string(),
                    Length::Variable(_) => "*".into(),
                };
                return self.declare(element, format!("{enclosed}[{length}]"), names, depth);
            }
            TypeKind::Function(index) => {
                let function = &self.functions[index as usize];
                let parameters = function.parameters.iter().flatten().filter(|_| depth < DEEPEST_LIST);
                let mut list: Vec<String> =
                    parameters.map(|&ty| self.declare(ty, String::new(), names, depth + 1)).collect();
                list.extend(function.is_variadic.then(|| "...".into()));
                list.extend(function.parameters.as_ref().is_some_and(Vec::is_empty).then(|| "void".into()));
                return self.declare(function.result, format!("{enclosed}({})", list.join(", ")), names, depth);
            }
        };
        named(&base, ty.qualifiers)
    }
}
