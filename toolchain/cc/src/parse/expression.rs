//! Expressions (C17 6.5).

use super::Parser;
use crate::context::Result;
use crate::lexer::TokenKind;
use crate::names::{Name, s};
use crate::source::Span;
use crate::syntax::{BinaryOp, Designator, Expr, ExprKind, TypeName, TypeOrExpr, UnaryOp};

fn assignment_operator(name: Name) -> Option<Option<BinaryOp>> {
    Some(Some(match name {
        s::ASSIGN => return Some(None),
        s::STAR_ASSIGN => BinaryOp::Multiply,
        s::SLASH_ASSIGN => BinaryOp::Divide,
        s::PERCENT_ASSIGN => BinaryOp::Remainder,
        s::PLUS_ASSIGN => BinaryOp::Add,
        s::MINUS_ASSIGN => BinaryOp::Subtract,
        s::SHIFT_LEFT_ASSIGN => BinaryOp::ShiftLeft,
        s::SHIFT_RIGHT_ASSIGN => BinaryOp::ShiftRight,
        s::AMPERSAND_ASSIGN => BinaryOp::And,
        s::CARET_ASSIGN => BinaryOp::Xor,
        s::BAR_ASSIGN => BinaryOp::Or,
        _ => return None,
    }))
}

fn unary_operator(name: Name) -> Option<UnaryOp> {
    Some(match name {
        s::PLUS => UnaryOp::Plus,
        s::MINUS => UnaryOp::Negate,
        s::TILDE => UnaryOp::Complement,
        s::BANG => UnaryOp::Not,
        s::AMPERSAND => UnaryOp::Address,
        s::STAR => UnaryOp::Dereference,
        s::REAL => UnaryOp::RealPart,
        s::IMAG => UnaryOp::ImaginaryPart,
        _ => return None,
    })
}

fn step(operator: Name, is_postfix: bool, operand: Expr) -> ExprKind {
    let op = if operator == s::INCREMENT { BinaryOp::Add } else { BinaryOp::Subtract };
    ExprKind::Step { op, is_postfix, operand: Box::new(operand) }
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Result<Expr> {
        let mut left = self.assignment()?;
        while self.at(s::COMMA) {
            self.chain()?;
            let span = self.advance().span;
            left = Expr { kind: ExprKind::Comma(Box::new([left, self.assignment()?])), span };
        }
        Ok(left)
    }

    pub(super) fn assignment(&mut self) -> Result<Expr> {
        self.nested(|this| {
            let left = this.conditional()?;
            let Some(op) = assignment_operator(this.peek().name) else { return Ok(left) };
            let span = this.advance().span;
            Ok(Expr { kind: ExprKind::Assign(op, Box::new([left, this.assignment()?])), span })
        })
    }

    pub(super) fn constant_expression(&mut self) -> Result<Expr> {
        self.nested(Self::conditional)
    }

    fn conditional(&mut self) -> Result<Expr> {
        let condition = self.binary(0)?;
        if !self.at(s::QUESTION) {
            return Ok(condition);
        }
        let span = self.advance().span;
        let then = if self.at(s::COLON) { None } else { Some(self.expression()?) };
        self.expect(s::COLON)?;
        Ok(Expr { kind: ExprKind::Conditional(Box::new((condition, then, self.constant_expression()?))), span })
    }

    /// Reads operators whose precedence is `above` the given one.
    fn binary(&mut self, above: u8) -> Result<Expr> {
        let mut left = self.unary()?;
        while let Some((op, precedence)) = BinaryOp::from_name(self.peek().name).filter(|found| found.1 > above) {
            self.chain()?;
            self.warn_of_grouping(op, &left);
            let (is_negated, span) = (self.is_bare_not(&left), self.advance().span);
            let right = self.nested(|this| this.binary(precedence))?;
            self.warn_of_grouping(op, &right);
            if is_negated {
                self.warn_of_not_with_mask(op, &right, span);
            }
            left = Expr { kind: ExprKind::Binary(op, Box::new([left, right])), span };
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Expr> {
        self.position += 1;
        self.nested(Self::unary)
    }

    fn at_parenthesised_type(&self) -> bool {
        self.at(s::OPEN_PAREN) && self.starts_type(self.peek_at(1))
    }

    /// A unary or cast expression.
    fn unary(&mut self) -> Result<Expr> {
        let (name, span) = (self.peek().name, self.span());
        let kind = match name {
            s::INCREMENT | s::DECREMENT => step(name, false, self.operand()?),
            s::EXTENSION => return self.operand(),
            s::AND => {
                self.advance();
                ExprKind::LabelAddress(self.identifier()?)
            }
            s::SIZEOF => ExprKind::SizeOf(self.measured()?),
            s::ALIGNOF => ExprKind::AlignOf(self.measured()?),
            s::OPEN_PAREN if self.at_parenthesised_type() => {
                let ty = self.in_parentheses(Self::type_name)?;
                if self.at(s::OPEN_BRACE) {
                    return self.compound_literal(ty, span);
                }
                ExprKind::Cast(Box::new((ty, self.nested(Self::unary)?)))
            }
            _ => match unary_operator(name) {
                Some(op) => ExprKind::Unary(op, Box::new(self.operand()?)),
                None => return self.primary().and_then(|primary| self.postfix(primary)),
            },
        };
        Ok(Expr { kind, span })
    }

    /// `sizeof` or `_Alignof`, and its operand.
    fn measured(&mut self) -> Result<Box<TypeOrExpr>> {
        let span = self.advance().span;
        if !self.at_parenthesised_type() {
            return Ok(Box::new(TypeOrExpr::Expr(self.nested(Self::unary)?)));
        }
        let ty = self.in_parentheses(Self::type_name)?;
        let is_literal = self.at(s::OPEN_BRACE);
        Ok(Box::new(if is_literal {
            TypeOrExpr::Expr(self.compound_literal(ty, span)?)
        } else {
            TypeOrExpr::Type(Box::new(ty))
        }))
    }

    fn compound_literal(&mut self, ty: TypeName, span: Span) -> Result<Expr> {
        let kind = ExprKind::CompoundLiteral(Box::new((ty, self.initializer()?)));
        self.postfix(Expr { kind, span })
    }

    fn postfix(&mut self, mut operand: Expr) -> Result<Expr> {
        while let name @ (s::OPEN_BRACKET | s::OPEN_PAREN | s::DOT | s::ARROW | s::INCREMENT | s::DECREMENT) =
            self.peek().name
        {
            self.chain()?;
            let mut span = self.advance().span;
            let kind = match name {
                s::OPEN_BRACKET => {
                    let index = self.expression()?;
                    self.expect(s::CLOSE_BRACKET)?;
                    ExprKind::Index(Box::new([operand, index]))
                }
                s::OPEN_PAREN => {
                    span = operand.span;
                    ExprKind::Call(Box::new(operand), self.arguments()?)
                }
                s::DOT | s::ARROW => ExprKind::Member {
                    object: Box::new(operand),
                    member: self.identifier()?,
                    is_arrow: name == s::ARROW,
                },
                _ => step(name, true, operand),
            };
            operand = Expr { kind, span };
        }
        Ok(operand)
    }

    /// What follows the `(` of a call.
    pub(super) fn arguments(&mut self) -> Result<Vec<Expr>> {
        let arguments = if self.at(s::CLOSE_PAREN) { Vec::new() } else { self.separated(Self::assignment)? };
        self.expect(s::CLOSE_PAREN)?;
        Ok(arguments)
    }

    pub(super) fn string(&mut self) -> Result<Expr> {
        let (span, mut pieces) = (self.span(), Vec::new());
        while self.peek().kind == TokenKind::String {
            pieces.push(self.advance().name);
        }
        if pieces.is_empty() {
            Err(self.expected("a string"))
        } else {
            Ok(Expr { kind: ExprKind::String(pieces), span })
        }
    }

    fn primary(&mut self) -> Result<Expr> {
        let span = self.span();
        let kind = match (self.peek().kind, self.peek().name) {
            (TokenKind::Number, _) => ExprKind::Number(self.advance().name),
            (TokenKind::Character, _) => ExprKind::Character(self.advance().name),
            (TokenKind::String, _) => return self.string(),
            (TokenKind::ConstantList, _) => {
                self.advance();
                ExprKind::ConstantList
            }
            (_, s::OPEN_PAREN) if self.peek_at(1).name == s::OPEN_BRACE => {
                ExprKind::Statements(Some(self.in_parentheses(|this| this.scoped(Self::block))?).into())
            }
            (_, s::OPEN_PAREN) => return self.parenthesised_expression(),
            (
                _,
                s::GENERIC | s::BUILTIN_VA_ARG | s::BUILTIN_OFFSETOF | s::BUILTIN_CHOOSE | s::BUILTIN_TYPES_COMPATIBLE,
            ) => {
                let keyword = self.advance().name;
                self.in_parentheses(|this| this.special_form(keyword))?
            }
            _ if self.at_identifier() && !self.starts_type(self.peek()) => ExprKind::Name(self.advance().name),
            _ => return Err(self.expected("an expression")),
        };
        Ok(Expr { kind, span })
    }

    fn then_comma<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let item = read(self)?;
        self.expect(s::COMMA)?;
        Ok(item)
    }

    /// The operands of a keyword that is written like a call.
    fn special_form(&mut self, keyword: Name) -> Result<ExprKind> {
        let start = self.position;
        Ok(match keyword {
            s::GENERIC => {
                let controlling = self.then_comma(Self::assignment)?;
                let associations = self.separated(|this| {
                    let ty = if this.accept(s::DEFAULT) { None } else { Some(this.type_name()?) };
                    this.expect(s::COLON)?;
                    Ok((ty, this.assignment()?))
                })?;
                ExprKind::Generic(Box::new((controlling, associations, self.names_since(start))))
            }
            s::BUILTIN_VA_ARG => {
                let list = self.then_comma(Self::assignment)?;
                ExprKind::VaArg(Box::new((self.type_name()?, list)))
            }
            s::BUILTIN_OFFSETOF => {
                let ty = self.then_comma(Self::type_name)?;
                let mut path = vec![Designator::Member(self.identifier()?)];
                path.extend(self.designators()?);
                ExprKind::OffsetOf(Box::new(ty), path)
            }
            s::BUILTIN_CHOOSE => {
                let (condition, then) = (self.then_comma(Self::assignment)?, self.then_comma(Self::assignment)?);
                ExprKind::Choose(Box::new(([condition, then, self.assignment()?], self.names_since(start))))
            }
            _ => ExprKind::TypesCompatible(Box::new([self.then_comma(Self::type_name)?, self.type_name()?])),
        })
    }
}
