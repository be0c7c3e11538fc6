//! Declarations, declarators, initialisers and function definitions (C17 6.7, 6.9).

use super::specifiers::qualifier;
use super::{Parser, is_identifier};
use crate::context::Result;
use crate::limits;
use crate::names::s;
use crate::syntax::*;
use crate::types::Qualifiers;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Naming {
    Required,
    Optional,
    Forbidden,
}

impl Parser<'_> {
    pub(super) fn external(&mut self) -> Result<External> {
        while self.accept(s::EXTENSION) {}
        if self.accept(s::ASM) {
            self.accept(s::VOLATILE);
            let text = self.in_parentheses(Self::string)?;
            self.expect(s::SEMICOLON)?;
            return Ok(External::Asm(text));
        }
        if !self.starts_declaration(self.peek())
            && !self.at_identifier()
            && !self.at(s::STAR)
            && !self.at(s::OPEN_PAREN)
        {
            return Err(self.expected("a declaration"));
        }
        self.declaration_or_definition()
    }

    pub(super) fn declaration(&mut self) -> Result<Declaration> {
        match self.nested(Self::declaration_or_definition)? {
            External::Declaration(declaration) => Ok(declaration),
            External::Function(function) => {
                self.context
                    .unsupported::<()>(function.declarator.span, "nested functions; is a `}` missing before this one?")
                    .ok();
                Ok(Declaration::Invalid(function.declarator.name.into_iter().collect()))
            }
            External::Asm(_) => unreachable!("only `external` reads one"),
        }
    }

    fn declaration_or_definition(&mut self) -> Result<External> {
        if self.at(s::STATIC_ASSERT) {
            return self.static_assert().map(External::Declaration);
        }
        let specifiers = self.specifiers()?;
        let mut declarators = Vec::with_capacity(1);
        while declarators.is_empty() && !self.at(s::SEMICOLON) || self.accept(s::COMMA) {
            let mut declarator = self.declarator(Naming::Required)?;
            if let Some(name) = declarator.name {
                self.is_typedef.declare(name, specifiers.storage == Some(StorageClass::Typedef));
            }
            let has_body = match declarator.derivations.last() {
                Some(Derivation::OldFunction(names)) if !names.is_empty() && self.starts_declaration(self.peek()) => {
                    true
                }
                Some(Derivation::Function { .. } | Derivation::OldFunction(_)) => self.at(s::OPEN_BRACE),
                _ => false,
            };
            if has_body && declarators.is_empty() {
                return self.scoped(|this| this.definition(specifiers, declarator));
            }
            let asm_name = if self.accept(s::ASM) { Some(self.in_parentheses(Self::string)?) } else { None };
            self.attributes(&mut declarator.attributes)?;
            let initializer = if self.accept(s::ASSIGN) { Some(self.initializer()?) } else { None };
            declarators.push(InitDeclarator { declarator, asm_name, bit_width: None, initializer });
        }
        self.expect(s::SEMICOLON)?;
        Ok(External::Declaration(Declaration::Names(Box::new(specifiers), declarators)))
    }

    fn definition(&mut self, specifiers: Specifiers, declarator: Declarator) -> Result<External> {
        if let Some(Derivation::Function { parameters, .. }) = declarator.derivations.last() {
            let names = parameters.iter().filter_map(|parameter| parameter.declarator.name);
            names.for_each(|name| self.is_typedef.declare(name, false));
        }
        let mut old_parameters = Vec::new();
        while self.starts_declaration(self.peek()) {
            old_parameters.push(self.declaration()?);
        }
        let is_unoptimised = self.settings().is_unoptimised;
        let body = self.block()?;
        let end = self.tokens[self.position - 1].span;
        Ok(External::Function(Box::new(FunctionDefinition {
            specifiers,
            declarator,
            old_parameters,
            body,
            end,
            is_unoptimised,
        })))
    }

    fn static_assert(&mut self) -> Result<Declaration> {
        self.advance();
        let operands = self.in_parentheses(|this| {
            let condition = this.constant_expression()?;
            Ok((condition, if this.accept(s::COMMA) { Some(this.string()?) } else { None }))
        })?;
        self.expect(s::SEMICOLON)?;
        Ok(Declaration::StaticAssert(Box::new(operands)))
    }

    pub(super) fn member_declaration(&mut self) -> Result<Declaration> {
        if self.at(s::STATIC_ASSERT) {
            return self.static_assert();
        }
        let specifiers = self.type_specifiers()?;
        let mut declarators = Vec::new();
        if !self.at(s::SEMICOLON) && !self.at(s::CLOSE_BRACE) {
            declarators = self.separated(|this| {
                let mut declarator =
                    this.declarator(if this.at(s::COLON) { Naming::Forbidden } else { Naming::Required })?;
                let bit_width = if this.accept(s::COLON) { Some(this.constant_expression()?) } else { None };
                this.attributes(&mut declarator.attributes)?;
                Ok(InitDeclarator { declarator, asm_name: None, bit_width, initializer: None })
            })?;
        }
        if !self.at(s::CLOSE_BRACE) {
            self.expect(s::SEMICOLON)?;
        }
        Ok(Declaration::Names(Box::new(specifiers), declarators))
    }

    /// At least one specifier, and no storage class.
    fn type_specifiers(&mut self) -> Result<Specifiers> {
        let start = self.position;
        let specifiers = self.specifiers()?;
        if self.position == start {
            return Err(self.expected("a type"));
        }
        if specifiers.storage.is_some_and(|storage| storage != StorageClass::Register) {
            return self.context.fail(specifiers.span, "a storage class is not allowed here");
        }
        Ok(specifiers)
    }

    pub(super) fn type_name(&mut self) -> Result<TypeName> {
        self.nested(|this| {
            Ok(TypeName { specifiers: this.type_specifiers()?, declarator: this.declarator(Naming::Forbidden)? })
        })
    }

    fn qualifiers(&mut self, attributes: &mut Vec<Attribute>) -> Result<Qualifiers> {
        let mut qualifiers = Qualifiers::NONE;
        loop {
            self.attributes(attributes)?;
            let Some(qualifier) = qualifier(self.peek().name) else { return Ok(qualifiers) };
            qualifiers |= qualifier;
            self.advance();
        }
    }

    fn declarator(&mut self, naming: Naming) -> Result<Declarator> {
        self.declarators += usize::from(naming != Naming::Forbidden);
        if self.declarators > limits::DECLARATORS {
            let message = format!("the file declares more than {} names, which is the limit", limits::DECLARATORS);
            return Err(self.context.fatal(self.span(), message));
        }
        let mut declarator = Declarator { span: self.span(), ..Declarator::default() };
        self.derivations(naming, &mut declarator)?;
        self.attributes(&mut declarator.attributes)?;
        Ok(declarator)
    }

    fn derivations(&mut self, naming: Naming, declarator: &mut Declarator) -> Result<()> {
        self.attributes(&mut declarator.attributes)?;
        while self.accept(s::STAR) {
            let qualifiers = self.qualifiers(&mut declarator.attributes)?;
            declarator.derivations.push(Derivation::Pointer(qualifiers));
        }
        let after_pointers = declarator.derivations.len();
        if self.at(s::OPEN_PAREN) && (naming == Naming::Required || !self.at_parameter_list()) {
            self.nested(|this| this.in_parentheses(|this| this.derivations(naming, declarator)))?;
        } else if naming == Naming::Required || (naming == Naming::Optional && self.at_identifier()) {
            let identifier = self.identifier()?;
            (declarator.name, declarator.span) = (Some(identifier.name), identifier.span);
        }
        let mut suffixes = Vec::new();
        loop {
            self.c_attributes(&mut declarator.attributes)?;
            suffixes.push(match self.peek().name {
                s::OPEN_BRACKET => self.array_suffix()?,
                s::OPEN_PAREN => self.nested(|this| this.in_parentheses(|this| this.scoped(Self::parameters)))?,
                _ => break,
            });
        }
        declarator.derivations.splice(after_pointers..after_pointers, suffixes.into_iter().rev());
        Ok(())
    }

    /// Whether the `(` here opens parameters rather than an inner declarator.
    fn at_parameter_list(&self) -> bool {
        let ahead = 1 + self.attribute_length(1);
        self.peek_at(ahead).name == s::CLOSE_PAREN || self.starts_declaration(self.peek_at(ahead))
    }

    fn array_suffix(&mut self) -> Result<Derivation> {
        self.advance();
        self.accept(s::STATIC);
        let qualifiers = self.qualifiers(&mut Vec::new())?;
        self.accept(s::STATIC);
        let is_star = self.peek_at(1).name == s::CLOSE_BRACKET && self.accept(s::STAR);
        let length = if self.at(s::CLOSE_BRACKET) { None } else { Some(self.assignment()?) };
        self.expect(s::CLOSE_BRACKET)?;
        Ok(Derivation::Array { length, qualifiers, is_star })
    }

    fn parameters(&mut self) -> Result<Derivation> {
        if self.at(s::CLOSE_PAREN) {
            return Ok(Derivation::OldFunction(Vec::new()));
        }
        if self.at_identifier()
            && !self.starts_type(self.peek())
            && matches!(self.peek_at(1).name, s::COMMA | s::CLOSE_PAREN)
        {
            return Ok(Derivation::OldFunction(self.separated(Self::identifier)?));
        }
        let mut parameters = Vec::new();
        loop {
            let parameter =
                TypeName { specifiers: self.type_specifiers()?, declarator: self.declarator(Naming::Optional)? };
            parameter.declarator.name.into_iter().for_each(|name| self.is_typedef.declare(name, false));
            parameters.push(parameter);
            let has_more = self.accept(s::COMMA);
            if !has_more || self.accept(s::ELLIPSIS) {
                return Ok(Derivation::Function { parameters, is_variadic: has_more });
            }
        }
    }

    pub(super) fn initializer(&mut self) -> Result<Initializer> {
        if !self.at(s::OPEN_BRACE) {
            return self.assignment().map(Initializer::Expr);
        }
        let span = self.advance().span;
        let items = self.nested(|this| this.list_to_brace(|this| Ok((this.designation()?, this.initializer()?))))?;
        Ok(Initializer::List(span, items))
    }

    /// With GNU's older forms, `member: value` and `[index] value`.
    fn designation(&mut self) -> Result<Vec<Designator>> {
        if is_identifier(self.peek()) && self.peek_at(1).name == s::COLON {
            let member = self.identifier()?;
            self.advance();
            return Ok(vec![Designator::Member(member)]);
        }
        let designators = self.designators()?;
        match designators[..] {
            [] => {}
            [Designator::Index(..)] => _ = self.accept(s::ASSIGN),
            _ => self.expect(s::ASSIGN)?,
        }
        Ok(designators)
    }

    pub(super) fn designators(&mut self) -> Result<Vec<Designator>> {
        let mut designators = Vec::new();
        loop {
            if self.accept(s::DOT) {
                designators.push(Designator::Member(self.identifier()?));
            } else if self.accept(s::OPEN_BRACKET) {
                let (first, last) = self.range()?;
                self.expect(s::CLOSE_BRACKET)?;
                designators.push(Designator::Index(first, last));
            } else {
                return Ok(designators);
            }
            if designators.len() > limits::NESTING {
                return Err(self.context.too_deep(self.span()));
            }
        }
    }

    /// `first`, or GNU's `first ... last`.
    pub(super) fn range(&mut self) -> Result<(Expr, Option<Expr>)> {
        let first = self.constant_expression()?;
        Ok((first, if self.accept(s::ELLIPSIS) { Some(self.constant_expression()?) } else { None }))
    }
}
