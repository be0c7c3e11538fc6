//! Primary, postfix and unary expressions (C17 6.5.1 to 6.5.3).

use super::{Binding, Checker};
use crate::constant_list::Items;
use crate::context::Result;
use crate::float::Float;
use crate::limits;
use crate::literal::{self, Number};
use crate::names::Name;
use crate::source::Span;
use crate::syntax::{self, BinaryOp, Designator, ExprKind as Syntax, Identifier, TypeName, TypeOrExpr, UnaryOp};
use crate::tree::{Builtin, Definition, Expr, ExprKind};
use crate::types::{Field, IntKind, Type, TypeKind};

pub fn integer(value: i128, ty: Type, span: Span) -> Expr {
    Expr { kind: ExprKind::Integer(value), ty, span }
}

fn number_expr(number: Number, span: Span) -> Expr {
    let real = |value: Float| Expr { kind: ExprKind::Float(value), ty: Type::float(value.kind), span };
    match number {
        Number::Integer { value, kind } => integer(value.into(), Type::integer(kind), span),
        Number::Float { value, is_imaginary: false, .. } => real(value),
        Number::Float { value, kind, .. } => {
            let parts = vec![real(Float { bits: 0, kind }), real(value)];
            Expr { kind: ExprKind::Builtin(Builtin::Complex, parts), ty: Type::complex(kind), span }
        }
    }
}

impl Checker<'_> {
    /// The result may be an lvalue.
    pub(super) fn expression(&mut self, expr: &syntax::Expr) -> Result<Expr> {
        let span = expr.span;
        self.operations += 1;
        if self.operations > limits::OPERATIONS {
            return Err(self.context.too_many_operations(span, "file", limits::OPERATIONS));
        }
        match &expr.kind {
            &Syntax::Name(name) => self.name(name, span),
            &Syntax::Number(text) => {
                let number = literal::number_in(self.context.names.bytes(text), self.context.options);
                Ok(number_expr(number.map_err(|message| self.context.error(span, message))?, span))
            }
            Syntax::Value(number) => Ok(number_expr(**number, span)),
            // Outside an aggregate's initialiser a comma follows, so only the first of a scalar's values can matter.
            Syntax::ConstantList => match Items::new(self.context, span).next().expect("a list is long")? {
                syntax::Initializer::Expr(first) => self.expression(&first),
                syntax::Initializer::List(span, _) => self.context.fail(span, "expected an expression, found `{`"),
            },
            &Syntax::Character(text) => {
                match literal::character(self.context.names.bytes(text), self.context.options.char_is_signed) {
                    Ok((value, kind)) => Ok(integer(value, Type::integer(kind), span)),
                    Err(message) => self.context.fail(span, message),
                }
            }
            Syntax::String(pieces) => {
                let (bytes, element) = self.string_bytes(pieces, span)?;
                self.string(bytes, element, span)
            }
            Syntax::Unary(op, operand) => self.unary(*op, operand, span),
            Syntax::Step { op, is_postfix, operand } => {
                let target = self.expression(operand)?;
                self.modify(*op, target, integer(1, Type::INT, span), *is_postfix, span)
            }
            Syntax::Binary(op, operands) => {
                let left = self.value(&operands[0]);
                let is_unevaluated =
                    op.is_logical() && left.as_ref().is_ok_and(|left| left.is_literal() && self.decides(*op, left));
                let right = self.maybe_unevaluated(is_unevaluated, |this| this.value(&operands[1]));
                self.binary(*op, left?, right?, span)
            }
            Syntax::Assign(op, operands) => match (op, self.expression(&operands[0]), self.value(&operands[1])) {
                (None, target, value) => self.assign(target?, value?, span),
                (Some(op), target, value) => self.modify(*op, target?, value?, false, span),
            },
            Syntax::Comma(operands) => {
                Ok(Self::sequence(vec![self.discarded(&operands[0])?], self.value(&operands[1])?))
            }
            Syntax::Index(operands) => self.index(operands, span),
            Syntax::Conditional(parts) => self.conditional(&parts.0, parts.1.as_ref(), &parts.2, span),
            Syntax::Cast(cast) => self.with_lengths(|this| {
                let ty = this.type_name(&cast.0)?;
                let value = if this.types().is_void(ty) { this.discarded(&cast.1)? } else { this.value(&cast.1)? };
                this.cast(value, ty, span)
            }),
            Syntax::SizeOf(operand) => self.with_lengths(|this| this.size_of(operand, span)),
            Syntax::AlignOf(operand) => self.with_lengths(|this| this.align_of(operand, span)),
            Syntax::Call(callee, arguments) => self.call(callee, arguments, span),
            Syntax::Member { object, member, is_arrow } => self.member_access(object, *member, *is_arrow),
            Syntax::CompoundLiteral(literal) => {
                self.with_lengths(|this| this.compound_literal(&literal.0, &literal.1, span))
            }
            Syntax::Generic(parts) => {
                parts.2.iter().for_each(|&name| self.mention(name));
                self.generic(&parts.0, &parts.1)
            }
            Syntax::Statements(statements) => {
                self.statement_expression(statements.take().expect("each is checked once"), span)
            }
            &Syntax::LabelAddress(name) => {
                self.require_function(span, "the address of a label")?;
                Ok(Expr { kind: ExprKind::LabelAddress(self.use_label(name, false)), ty: Type::VOID_POINTER, span })
            }
            Syntax::VaArg(operands) => self.with_lengths(|this| this.va_arg(&operands.1, &operands.0, span)),
            Syntax::OffsetOf(ty, path) => self.offset_of(ty, path, span),
            Syntax::Choose(parts) => {
                let (operands, names) = &**parts;
                names.iter().for_each(|&name| self.mention(name));
                let holds = self.integer_constant(&operands[0])? != 0;
                self.expression(&operands[if holds { 1 } else { 2 }])
            }
            Syntax::TypesCompatible(names) => self.with_lengths(|this| {
                let (first, second) = (this.type_name(&names[0])?, this.type_name(&names[1])?);
                Ok(integer(this.types().compatible_unqualified(first, second).into(), Type::INT, span))
            }),
        }
    }

    pub(super) fn name(&mut self, name: Name, span: Span) -> Result<Expr> {
        self.mention(name);
        let (kind, ty) = match self.names.get(name).map(|(binding, _)| binding) {
            Some(Binding::Local(id)) => (ExprKind::Local(id), self.unit.locals[id].ty),
            Some(Binding::Global(id)) => (ExprKind::Global(id), self.unit.globals[id].ty),
            Some(Binding::Enumerator(value, ty)) => (ExprKind::Integer(value), ty),
            Some(Binding::Typedef(_)) => {
                return self.context.fail(span, format!("`{}` is a type, not a value", self.spell(name)));
            }
            None if matches!(
                self.context.names.bytes(name),
                b"__func__" | b"__FUNCTION__" | b"__PRETTY_FUNCTION__"
            ) =>
            {
                return self.function_name(span);
            }
            None => match self.library_builtin(name, span) {
                Some(id) => (ExprKind::Global(id), self.unit.globals[id].ty),
                None => return Err(self.unknown(name, span, "is not declared")),
            },
        };
        Ok(Expr { kind, ty, span })
    }

    pub(super) fn function_name(&mut self, span: Span) -> Result<Expr> {
        let name = self.function.as_ref().map_or(String::new(), |function| self.spell(function.name));
        let string = self.string(name.into_bytes(), self.plain_char(), span)?;
        Ok(Expr { ty: self.unit.types.qualified(string.ty, crate::types::Qualifiers::CONST), ..string })
    }

    /// Adjacent literals, joined, without a terminator.
    fn string_bytes(&self, pieces: &[Name], span: Span) -> Result<(Vec<u8>, IntKind)> {
        let pieces = pieces.iter().map(|&piece| literal::split_prefix(self.context.names.bytes(piece)));
        let element = pieces.clone().map(|(kind, _)| kind).max().unwrap_or(IntKind::Char);
        let mut bytes = Vec::new();
        for (kind, text) in pieces {
            if kind != element && kind != IntKind::Char {
                return self.context.fail(span, "strings with different prefixes cannot be joined");
            }
            literal::decode(text, element, &mut bytes).map_err(|message| self.context.error(span, message))?;
            if bytes.len() > limits::INITIALISED_BYTES {
                return self.too_much_data(span);
            }
        }
        Ok((bytes, if element == IntKind::Char { self.plain_char() } else { element }))
    }

    pub(super) fn string(&mut self, mut bytes: Vec<u8>, element: IntKind, span: Span) -> Result<Expr> {
        self.string_bytes += bytes.len();
        if self.string_bytes > limits::INITIALISED_BYTES {
            return self.too_much_data(span);
        }
        bytes.resize(bytes.len() + element.size() as usize, 0);
        let ty = self.fixed_array(Type::integer(element), bytes.len() as i128 / i128::from(element.size()), span)?;
        Ok(Expr { kind: ExprKind::String(bytes.into()), ty, span })
    }

    /// A string that the compiler itself reads, such as the name of a section.
    pub(super) fn text(&self, expr: &syntax::Expr) -> Result<String> {
        let Syntax::String(pieces) = &expr.kind else { return self.context.fail(expr.span, "expected a string") };
        match self.string_bytes(pieces, expr.span)? {
            (bytes, element) if element.size() == 1 => {
                Ok(String::from_utf8_lossy(&bytes).trim_end_matches('\0').to_owned())
            }
            _ => self.context.fail(expr.span, "a wide string is not allowed here"),
        }
    }

    fn unary(&mut self, op: UnaryOp, operand: &syntax::Expr, span: Span) -> Result<Expr> {
        let value = match op {
            UnaryOp::Address => return self.expression(operand).and_then(|operand| self.take_address(operand, span)),
            UnaryOp::Dereference => return self.value(operand).and_then(|pointer| self.dereference(pointer, span)),
            UnaryOp::RealPart | UnaryOp::ImaginaryPart => {
                return self
                    .expression(operand)
                    .and_then(|number| self.complex_part(number, op == UnaryOp::ImaginaryPart));
            }
            UnaryOp::Not => {
                let value = self.condition(operand)?;
                return Ok(self.folded(ExprKind::Unary(op, Box::new(value)), Type::INT, span));
            }
            _ => self.value(operand)?,
        };
        let types = self.types();
        if op == UnaryOp::Complement && !types.is_integer(value.ty) && !types.is_complex(value.ty) {
            return self.wrong_type(&value, "an integer");
        }
        if !types.is_arithmetic(value.ty) {
            return self.wrong_type(&value, "a number");
        }
        let value = self.promote(value);
        let ty = value.ty;
        Ok(if op == UnaryOp::Plus { value } else { self.folded(ExprKind::Unary(op, Box::new(value)), ty, span) })
    }

    fn take_address(&mut self, operand: Expr, span: Span) -> Result<Expr> {
        let complaint = match operand.kind {
            _ if !operand.is_lvalue() => "a value that is not an object",
            _ if operand.bits().is_some() => "a bit-field",
            ExprKind::Local(id) if self.unit.locals[id].is_register => "a `register` variable",
            ExprKind::Global(id) if matches!(self.unit.globals[id].definition, Definition::Register(_)) => {
                "a `register` variable"
            }
            _ => return Ok(Expr { span, ..self.address_of(operand) }),
        };
        self.context.fail(span, format!("{complaint} has no address"))
    }

    pub(super) fn dereference(&self, pointer: Expr, span: Span) -> Result<Expr> {
        let Some(ty) = self.types().pointee(pointer.ty) else { return self.wrong_type(&pointer, "a pointer") };
        Ok(Expr { kind: ExprKind::Dereference(Box::new(pointer)), ty, span })
    }

    pub(super) fn complex_part(&mut self, number: Expr, is_imaginary: bool) -> Result<Expr> {
        let span = number.span;
        match self.types().kind(number.ty) {
            TypeKind::Complex(kind) => {
                let field = Field {
                    name: None,
                    ty: Type::float(kind),
                    offset: u32::from(is_imaginary) * kind.size(),
                    align: kind.size(),
                    bits: None,
                };
                Ok(self.select(number, field, span))
            }
            _ if !self.types().is_arithmetic(number.ty) => self.wrong_type(&number, "a number"),
            _ if is_imaginary => {
                let zero = self.convert(integer(0, Type::INT, span), number.ty);
                Ok(Self::sequence(vec![number], zero))
            }
            _ => Ok(number),
        }
    }

    fn index(&mut self, operands: &[syntax::Expr; 2], span: Span) -> Result<Expr> {
        let (first, second) = (self.value(&operands[0])?, self.value(&operands[1])?);
        let (pointer, index) = if self.types().is_pointer(second.ty) && !self.types().is_pointer(first.ty) {
            (second, first)
        } else {
            (first, second)
        };
        self.element(pointer, index, span)
    }

    fn element(&mut self, pointer: Expr, index: Expr, span: Span) -> Result<Expr> {
        if !self.types().is_pointer(pointer.ty) {
            return self.wrong_type(&pointer, "an array or a pointer");
        }
        if !self.types().is_integer(index.ty) {
            return self.wrong_type(&index, "an integer");
        }
        let address = self.binary(BinaryOp::Add, pointer, index, span)?;
        self.dereference(address, span)
    }

    fn select(&mut self, object: Expr, field: Field, span: Span) -> Expr {
        let ty = self.unit.types.qualified(field.ty, object.ty.qualifiers.without(crate::types::Qualifiers::ATOMIC));
        Expr { kind: ExprKind::Member(Box::new((object, field))), ty, span }
    }

    fn member_access(&mut self, object: &syntax::Expr, member: Identifier, is_arrow: bool) -> Result<Expr> {
        let mut object = self.expression(object)?;
        if is_arrow {
            if self.types().record(object.ty).is_some() {
                return self
                    .context
                    .fail(object.span, format!("this is a `{}`, not a pointer: use `.`", self.show(object.ty)));
            }
            let pointer = self.loaded(object)?;
            let span = pointer.span;
            object = self.dereference(pointer, span)?;
        } else if self.types().is_pointer(object.ty) {
            return self.context.fail(object.span, format!("this is a pointer, `{}`: use `->`", self.show(object.ty)));
        }
        self.member(object, member)
    }

    fn member(&mut self, mut object: Expr, member: Identifier) -> Result<Expr> {
        loop {
            let field = self.find_field(object.ty, member)?.1;
            object = self.select(object, field, member.span);
            if field.name.is_some() {
                return Ok(object);
            }
        }
    }

    /// The field with that name, or the anonymous one that holds it.
    pub(super) fn find_field(&self, ty: Type, member: Identifier) -> Result<(usize, Field)> {
        let complaint = match (self.types().record(ty), self.types().layout(ty)) {
            (_, Some(layout)) => match layout.by_name.get(&member.name) {
                Some(&index) => return Ok((index, layout.fields[index])),
                None if self.invalid_names.contains(&member.name) => self.context.fail_if_errors().map(|()| "has")?,
                None => "has",
            },
            (Some(_), None) => "is incomplete, so it has",
            (None, None) => "is not a structure or union, so it has",
        };
        self.context
            .fail(member.span, format!("`{}` {complaint} no member `{}`", self.show(ty), self.spell(member.name)))
    }

    fn measured(&mut self, operand: &TypeOrExpr, span: Span) -> Result<(Type, Option<Expr>)> {
        let (ty, expr) = match operand {
            TypeOrExpr::Type(name) => (self.type_name(name)?, None),
            TypeOrExpr::Expr(expr) => {
                self.maybe_unevaluated(true, |this| this.expression(expr)).map(|expr| (expr.ty, Some(expr)))?
            }
        };
        if expr.as_ref().is_some_and(|expr| expr.is_lvalue() && expr.bits().is_some()) {
            return self.context.fail(span, "a bit-field has no size or alignment");
        }
        self.require_size(ty, span)?;
        Ok((ty, expr))
    }

    /// As in GNU C, `void` and functions have a size.
    pub(super) fn require_size(&self, ty: Type, span: Span) -> Result<()> {
        if self.types().is_complete(ty) || self.types().is_void(ty) || self.types().is_function(ty) {
            return Ok(());
        }
        self.context.fail(span, format!("`{}` is incomplete, so its size is not known", self.show(ty)))
    }

    fn size_of(&mut self, operand: &TypeOrExpr, span: Span) -> Result<Expr> {
        let (ty, expr) = self.measured(operand, span)?;
        Ok(match self.types().size(ty) {
            Some(size) => integer(size.into(), Type::UNSIGNED, span),
            None => Self::sequence(
                expr.into_iter().collect(),
                Expr { kind: ExprKind::SizeOf(ty), ty: Type::UNSIGNED, span },
            ),
        })
    }

    fn align_of(&mut self, operand: &TypeOrExpr, span: Span) -> Result<Expr> {
        let (ty, expr) = self.measured(operand, span)?;
        let align = match expr.map(|expr| expr.kind) {
            Some(ExprKind::Local(id)) => self.unit.locals[id].align,
            Some(ExprKind::Global(id)) => self.unit.globals[id].attributes.align.unwrap_or(self.types().align(ty)),
            Some(ExprKind::Member(member)) => member.1.align,
            _ => self.types().align(ty),
        };
        Ok(integer(align.into(), Type::UNSIGNED, span))
    }

    fn offset_of(&mut self, name: &TypeName, path: &[Designator], span: Span) -> Result<Expr> {
        let ty = self.type_name(name)?;
        let mut place =
            Expr { kind: ExprKind::Dereference(Box::new(integer(0, self.unit.types.pointer_to(ty), span))), ty, span };
        for step in path {
            place = match step {
                &Designator::Member(member) => self.member(place, member)?,
                Designator::Index(index, None) if self.types().is_array(place.ty) => {
                    let (pointer, index) = (self.loaded(place)?, self.value(index)?);
                    self.element(pointer, index, span)?
                }
                Designator::Index(index, _) => return self.context.fail(index.span, "expected one index of an array"),
            };
        }
        self.take_address(place, span).map(|address| self.convert(address, Type::UNSIGNED))
    }

    fn compound_literal(&mut self, name: &TypeName, initializer: &syntax::Initializer, span: Span) -> Result<Expr> {
        let mut ty = self.type_name(name)?;
        if self.function.is_none() {
            let id = self.add_global(None, format!(".Lliteral{}", self.unit.globals.len()), ty, span);
            self.define_object(id, initializer)?;
            return Ok(Expr { kind: ExprKind::Global(id), ty: self.unit.globals[id].ty, span });
        }
        let initializer = self.initializer(&mut ty, initializer, false)?;
        Ok(Expr { kind: ExprKind::CompoundLiteral(self.add_local(None, ty, span), Box::new(initializer)), ty, span })
    }

    fn generic(&mut self, controlling: &syntax::Expr, associations: &[syntax::Association]) -> Result<Expr> {
        let ty = self.value(controlling)?.ty;
        let (mut matched, mut default) = (None, None);
        for (name, expr) in associations {
            let choice = match name.as_ref().map(|name| self.type_name(name)).transpose()? {
                None => &mut default,
                Some(listed) if self.types().compatible(listed, ty) => &mut matched,
                Some(_) => continue,
            };
            if choice.replace(expr).is_some() {
                return self.context.fail(expr.span, "this `_Generic` has two associations for the same type");
            }
        }
        match matched.or(default) {
            Some(expr) => self.expression(expr),
            None => self
                .context
                .fail(controlling.span, format!("this `_Generic` has no association for `{}`", self.show(ty))),
        }
    }
}
