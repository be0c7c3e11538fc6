//! Declaration specifiers (C17 6.7.1 to 6.7.5).

use super::{Parser, is_identifier};
use crate::context::Result;
use crate::lexer::Token;
use crate::names::{Name, s};
use crate::syntax::{
    Attribute, BaseType, EnumSpecifier, Identifier, RecordSpecifier, Specifiers, StorageClass, TypeOrExpr,
};
use crate::types::{FloatKind, IntKind, Qualifiers};

fn storage_class(name: Name) -> Option<StorageClass> {
    Some(match name {
        s::TYPEDEF => StorageClass::Typedef,
        s::EXTERN => StorageClass::Extern,
        s::STATIC => StorageClass::Static,
        s::AUTO => StorageClass::Auto,
        s::REGISTER => StorageClass::Register,
        _ => return None,
    })
}

pub fn qualifier(name: Name) -> Option<Qualifiers> {
    Some(match name {
        s::CONST => Qualifiers::CONST,
        s::VOLATILE => Qualifiers::VOLATILE,
        s::RESTRICT => Qualifiers::RESTRICT,
        s::ATOMIC => Qualifiers::ATOMIC,
        _ => return None,
    })
}

fn is_basic_type(name: Name) -> bool {
    matches!(
        name,
        s::VOID
            | s::BOOL
            | s::CHAR
            | s::SHORT
            | s::INT
            | s::LONG
            | s::FLOAT
            | s::DOUBLE
            | s::SIGNED
            | s::UNSIGNED
            | s::COMPLEX
    )
}

/// The type that keywords such as `unsigned long int` name, in any order.
fn basic_type(mut words: Vec<Name>) -> Option<BaseType> {
    let mut take = |word| words.iter().position(|&found| found == word).map(|index| words.remove(index)).is_some();
    let (is_complex, is_unsigned) = (take(s::COMPLEX), take(s::UNSIGNED));
    let is_signed = !is_unsigned && take(s::SIGNED);
    let has_int = take(s::INT);
    let (is_plain, only_sign) = (!is_signed && !is_unsigned && !has_int, !has_int);
    let float = |kind| if is_complex { BaseType::Complex(kind) } else { BaseType::Float(kind) };
    let kind = match words[..] {
        [s::FLOAT] if is_plain => return Some(float(FloatKind::Float)),
        [s::DOUBLE] | [] if is_plain => return Some(float(FloatKind::Double)),
        [s::LONG, s::DOUBLE] | [s::DOUBLE, s::LONG] if is_plain => return Some(float(FloatKind::LongDouble)),
        _ if is_complex => return None,
        [s::VOID] if is_plain => return Some(BaseType::Void),
        [s::BOOL] if is_plain => IntKind::Bool,
        [s::CHAR] if is_plain => IntKind::Char,
        [s::CHAR] if only_sign => IntKind::SignedChar,
        [s::SHORT] => IntKind::Short,
        [] => IntKind::Int,
        [s::LONG] => IntKind::Long,
        [s::LONG, s::LONG] => IntKind::LongLong,
        _ => return None,
    };
    Some(BaseType::Integer(if is_unsigned { kind.to_unsigned() } else { kind }))
}

impl Parser<'_> {
    fn names_type(&self, token: &Token) -> bool {
        self.is_typedef.get(token.name) == Some(true)
    }

    pub(super) fn starts_type(&self, token: &Token) -> bool {
        if !token.name.is_keyword() {
            return self.names_type(token);
        }
        is_basic_type(token.name)
            || qualifier(token.name).is_some()
            || matches!(
                token.name,
                s::STRUCT | s::UNION | s::ENUM | s::TYPEOF | s::ATTRIBUTE | s::ALIGNAS | s::AUTO_TYPE
            )
    }

    pub(super) fn starts_declaration(&self, token: &Token) -> bool {
        self.starts_type(token)
            || storage_class(token.name).is_some()
            || matches!(token.name, s::INLINE | s::NORETURN | s::THREAD_LOCAL | s::STATIC_ASSERT)
    }

    pub(super) fn specifiers(&mut self) -> Result<Specifiers> {
        let mut specifiers = Specifiers { span: self.span(), ..Specifiers::default() };
        let mut words = Vec::new();
        loop {
            let token = *self.peek();
            let has_base = !matches!(specifiers.base, BaseType::Omitted);
            if token.name == s::ATTRIBUTE {
                self.attributes(&mut specifiers.attributes)?;
                continue;
            }
            if let Some(base) = self.named_base(has_base || !words.is_empty())? {
                if has_base {
                    return self
                        .context
                        .fail(token.span, "this declaration has two types; is a `;` missing before this?");
                }
                specifiers.base = base;
                continue;
            }
            match token.name {
                s::ALIGNAS => {
                    self.advance();
                    specifiers.alignments.push(self.type_or_expression()?);
                    continue;
                }
                s::INLINE => specifiers.is_inline = true,
                s::NORETURN => specifiers.is_noreturn = true,
                s::THREAD_LOCAL => specifiers.is_thread_local = true,
                s::EXTENSION => {}
                name if is_basic_type(name) && has_base => {
                    return self
                        .context
                        .fail(token.span, "this declaration has two types; is a `;` missing before this?");
                }
                name if is_basic_type(name) => words.push(name),
                name => match (qualifier(name), storage_class(name)) {
                    (Some(qualifier), _) => specifiers.qualifiers |= qualifier,
                    (_, Some(_)) if specifiers.storage.is_some() => {
                        return self.context.fail(token.span, "this declaration has two storage classes");
                    }
                    (_, Some(storage)) => specifiers.storage = Some(storage),
                    _ => break,
                },
            }
            self.advance();
        }
        if !words.is_empty() {
            let is_complex = words.contains(&s::COMPLEX);
            match basic_type(words).filter(|_| matches!(specifiers.base, BaseType::Omitted)) {
                Some(base) => specifiers.base = base,
                None if is_complex => return self.context.unsupported(specifiers.span, "complex integer types"),
                None => return self.context.fail(specifiers.span, "these keywords do not name a type together"),
            }
        }
        Ok(specifiers)
    }

    /// A type specifier other than the basic keywords, if one is next.
    fn named_base(&mut self, has_type: bool) -> Result<Option<BaseType>> {
        let (token, next) = (*self.peek(), *self.peek_at(1));
        let identifier = Identifier { name: token.name, span: token.span };
        Ok(Some(match token.name {
            s::STRUCT | s::UNION => BaseType::Record(Box::new(self.nested(Self::record)?)),
            s::ENUM => BaseType::Enum(Box::new(self.enumeration()?)),
            s::TYPEOF => {
                self.advance();
                BaseType::TypeOf(Box::new(self.type_or_expression()?))
            }
            s::ATOMIC if next.name == s::OPEN_PAREN => {
                self.advance();
                BaseType::Atomic(Box::new(self.in_parentheses(Self::type_name)?))
            }
            s::AUTO_TYPE => {
                self.advance();
                BaseType::Inferred
            }
            _ if !is_identifier(&token) => return Ok(None),
            _ if self.context.names.bytes(token.name) == b"__int128" => {
                return self.context.fail(token.span, "`__int128` does not exist on 32-bit targets");
            }
            // Before another name or a `*`, an unknown name was meant as a type, and the checker says so.
            _ if !has_type && (self.names_type(&token) || is_identifier(&next) || next.name == s::STAR) => {
                self.advance();
                BaseType::Typedef(identifier)
            }
            _ => return Ok(None),
        }))
    }

    fn type_or_expression(&mut self) -> Result<TypeOrExpr> {
        self.in_parentheses(|this| {
            if this.starts_type(this.peek()) {
                Ok(TypeOrExpr::Type(Box::new(this.type_name()?)))
            } else {
                Ok(TypeOrExpr::Expr(this.expression()?))
            }
        })
    }

    /// What follows `struct`, `union` or `enum`, through any `{`. Gives whether there was one.
    fn tag(&mut self, attributes: &mut Vec<Attribute>) -> Result<(Option<Identifier>, bool)> {
        self.attributes(attributes)?;
        let tag = if self.at(s::OPEN_BRACE) { None } else { Some(self.identifier()?) };
        Ok((tag, self.accept(s::OPEN_BRACE)))
    }

    fn record(&mut self) -> Result<RecordSpecifier> {
        let is_union = self.advance().name == s::UNION;
        let mut attributes = Vec::new();
        let (tag, has_body) = self.tag(&mut attributes)?;
        let stands_alone = !has_body && self.at(s::SEMICOLON);
        let mut record = RecordSpecifier { is_union, tag, members: None, attributes, pack: None, stands_alone };
        if has_body {
            let members = record.members.insert(Vec::new());
            while !self.accept(s::CLOSE_BRACE) {
                if !self.accept(s::SEMICOLON) {
                    members.push(self.member_declaration()?);
                }
            }
            record.pack = self.settings().pack;
            self.gnu_attributes(&mut record.attributes)?;
        }
        Ok(record)
    }

    fn enumeration(&mut self) -> Result<EnumSpecifier> {
        self.advance();
        let mut attributes = Vec::new();
        let (tag, has_body) = self.tag(&mut attributes)?;
        let mut enumerators = None;
        if has_body {
            enumerators = Some(self.list_to_brace(|this| {
                let name = this.identifier()?;
                this.attributes(&mut Vec::new())?;
                let value = if this.accept(s::ASSIGN) { Some(this.constant_expression()?) } else { None };
                this.is_typedef.declare(name.name, false);
                Ok((name, value))
            })?);
            self.gnu_attributes(&mut attributes)?;
        }
        Ok(EnumSpecifier { tag, enumerators, attributes })
    }
}
