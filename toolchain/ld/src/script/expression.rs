//! Parses expressions, which have C's operators, and the statements made of them.

use tickrv_diagnostic::Result;

use super::scanner::{Parser, in_section_name, in_symbol};
use super::{Assignment, Binary, Expression, Query, Span, Statement, Unary};

/// With their precedence; each before any that it begins with.
const OPERATORS: [(&str, Binary, u8); 18] = [
    ("||", Binary::Or, 1),
    ("&&", Binary::And, 2),
    ("|", Binary::BitOr, 3),
    ("^", Binary::BitXor, 4),
    ("&", Binary::BitAnd, 5),
    ("==", Binary::Equal, 6),
    ("!=", Binary::NotEqual, 6),
    ("<<", Binary::ShiftLeft, 8),
    (">>", Binary::ShiftRight, 8),
    ("<=", Binary::LessOrEqual, 7),
    (">=", Binary::GreaterOrEqual, 7),
    ("<", Binary::Less, 7),
    (">", Binary::Greater, 7),
    ("+", Binary::Add, 9),
    ("-", Binary::Subtract, 9),
    ("*", Binary::Multiply, 10),
    ("/", Binary::Divide, 10),
    ("%", Binary::Remainder, 10),
];

const UPDATES: [&str; 9] = ["+=", "-=", "*=", "/=", "<<=", ">>=", "&=", "|=", "^="];

fn operator(text: &str) -> Option<(&'static str, Binary, u8)> {
    // A fill pattern may stand right before the next section's name.
    OPERATORS.into_iter().find(|(sign, ..)| text.starts_with(sign) && !text.starts_with("/DISCARD/"))
}

impl<'a> Parser<'a, '_> {
    /// An assignment or an assertion, if one comes next.
    pub fn statement(&mut self) -> Result<Option<Statement<'a>>> {
        let start = self.at;
        if self.peek(in_symbol) == "ASSERT" {
            return Ok(Some(Statement::Check(self.primary()?)));
        }
        for (keyword, provide, hidden) in
            [("PROVIDE", true, false), ("PROVIDE_HIDDEN", true, true), ("HIDDEN", false, true)]
        {
            match self.call(keyword, |it| it.assignment()?.ok_or_else(|| it.expected("an assignment")))? {
                Some(Statement::Assign(plain)) => {
                    return Ok(Some(Statement::Assign(Assignment {
                        provide,
                        hidden,
                        text: self.since(start),
                        ..plain
                    })));
                }
                Some(_) => return Err(self.since(start).error(format!("`{keyword}` is for symbols, not `.`"))),
                None => {}
            }
        }
        let assignment = self.assignment()?;
        if assignment.is_some() && !self.eat(",") {
            self.expect(";")?;
        }
        Ok(assignment)
    }

    pub fn assignment(&mut self) -> Result<Option<Statement<'a>>> {
        let start = self.at;
        if self.peek(in_section_name).is_empty() && !self.rest().starts_with('"') {
            return Ok(None);
        }
        let target = self.attempt(|it| {
            let belongs = if it.peek(in_symbol).is_empty() { in_section_name } else { in_symbol };
            let name = it.word(belongs, "a symbol").ok()?;
            let sign = UPDATES.into_iter().chain(["="]).find(|sign| it.rest().starts_with(sign))?;
            Some((name, it.advance(sign.len())))
        });
        let Some((name, sign)) = target else { return Ok(None) };
        let mut value = self.expression()?;
        if let Some((_, operation, _)) = operator(sign.text()) {
            value = Expression::Chain(Box::new(reference(name)), vec![(operation, sign, value)]);
        }
        Ok(Some(match name.text() {
            "." => Statement::Move { dot: self.since(start), to: value },
            _ => Statement::Assign(Assignment { name, value, provide: false, hidden: false, text: self.since(start) }),
        }))
    }

    pub fn expression(&mut self) -> Result<Expression<'a>> {
        let condition = self.operations(1)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        self.nested(|it| {
            let if_true = it.expression()?;
            it.expect(":")?;
            Ok(Expression::Choice(Box::new([condition, if_true, it.expression()?])))
        })
    }

    fn operations(&mut self, least_precedence: u8) -> Result<Expression<'a>> {
        let first = self.primary()?;
        let mut rest = Vec::new();
        while let Some((sign, operation, precedence)) = operator(self.rest()).filter(|it| it.2 >= least_precedence) {
            if self.rest().starts_with("/*") {
                return Err(self.expected("an operator"));
            }
            let sign = self.advance(sign.len());
            rest.push((operation, sign, self.nested(|it| it.operations(precedence + 1))?));
        }
        Ok(if rest.is_empty() { first } else { Expression::Chain(Box::new(first), rest) })
    }

    fn primary(&mut self) -> Result<Expression<'a>> {
        for (sign, operation) in [("-", Unary::Negate), ("!", Unary::Not), ("~", Unary::Complement)] {
            if self.eat(sign) {
                return Ok(Expression::Unary(operation, Box::new(self.nested(Self::primary)?)));
            }
        }
        if self.eat("+") {
            return self.nested(Self::primary);
        }
        if self.rest().starts_with('(') {
            return self.in_parentheses(Self::expression);
        }
        if self.rest().starts_with('"') {
            return Ok(Expression::Symbol(self.word(in_symbol, "a symbol")?));
        }
        let word = self.word(in_symbol, "an expression")?;
        match word.text() {
            text if let Some(value) = number(text) => Ok(Expression::Number(value)),
            text if text.starts_with(|c: char| c.is_ascii_digit()) => {
                Err(word.error(format!("`{text}` is not a number that fits 64 bits")))
            }
            "SIZEOF_HEADERS" | "sizeof_headers" => Ok(Expression::SizeOfHeaders),
            _ if self.rest().starts_with('(') && !self.sees_output_type() => {
                self.in_parentheses(|it| it.function(word))
            }
            _ => Ok(reference(word)),
        }
    }

    fn function(&mut self, name: Span<'a>) -> Result<Expression<'a>> {
        let query = |it: &mut Self, query| Ok(Expression::Query(query, it.word(in_section_name, "a name")?));
        let unary = |it: &mut Self, operation| Ok(Expression::Unary(operation, Box::new(it.expression()?)));
        let second = |it: &mut Self, first, operation| {
            it.expect(",")?;
            Ok(Expression::Chain(Box::new(first), vec![(operation, name, it.expression()?)]))
        };
        let binary = |it: &mut Self, operation| it.expression().and_then(|first| second(it, first, operation));
        match name.text() {
            "DEFINED" => query(self, Query::Defined),
            "ADDR" => query(self, Query::Address),
            "LOADADDR" => query(self, Query::LoadAddress),
            "SIZEOF" => query(self, Query::Size),
            "ALIGNOF" => query(self, Query::Alignment),
            "ORIGIN" => query(self, Query::Origin),
            "LENGTH" => query(self, Query::Length),
            "ABSOLUTE" => unary(self, Unary::Absolute),
            "BLOCK" => unary(self, Unary::AlignDot),
            "NEXT" => unary(self, Unary::Next),
            "LOG2CEIL" => unary(self, Unary::Log2Ceiling),
            "DATA_SEGMENT_END" => unary(self, Unary::DataSegmentEnd),
            "MAX" => binary(self, Binary::Max),
            "MIN" => binary(self, Binary::Min),
            "DATA_SEGMENT_ALIGN" => binary(self, Binary::DataSegmentAlign),
            "DATA_SEGMENT_RELRO_END" => binary(self, Binary::DataSegmentRelroEnd),
            "ALIGN" => match self.expression()? {
                first if self.rest().starts_with(',') => second(self, first, Binary::Align),
                only => Ok(Expression::Unary(Unary::AlignDot, Box::new(only))),
            },
            "CONSTANT" if self.eat_keyword("MAXPAGESIZE") || self.eat_keyword("COMMONPAGESIZE") => {
                Ok(Expression::PageSize)
            }
            "CONSTANT" => Err(self.expected("`MAXPAGESIZE` or `COMMONPAGESIZE`")),
            "SEGMENT_START" => {
                let segment = self.word(in_section_name, "a segment's name")?;
                self.expect(",")?;
                Ok(Expression::SegmentStart(segment, Box::new(self.expression()?)))
            }
            "ASSERT" => {
                let condition = Box::new(self.expression()?);
                self.expect(",")?;
                Ok(Expression::Assert { keyword: name, condition, message: self.word(in_symbol, "a message")?.text() })
            }
            unknown => Err(name.error(format!("there is no function `{unknown}`"))),
        }
    }
}

fn reference(name: Span<'_>) -> Expression<'_> {
    if name.text() == "." { Expression::Dot } else { Expression::Symbol(name) }
}

/// As in C, or with a suffix for the base, or `K` or `M` for the scale.
fn number(text: &str) -> Option<u64> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || c == '$') {
        return None;
    }
    let text = text.to_ascii_lowercase();
    let scaled =
        [('k', 1 << 10), ('m', 1 << 20)].into_iter().find_map(|(unit, by)| Some((text.strip_suffix(unit)?, by)));
    let (text, scale) = scaled.unwrap_or((&text, 1));
    let prefixed = text.strip_prefix("0x").or(text.strip_prefix('$')).map(|digits| (digits, 16));
    let suffixed = || {
        let bases = [('h', 16), ('x', 16), ('o', 8), ('b', 2), ('d', 10)];
        bases.into_iter().find_map(|(suffix, base)| Some((text.strip_suffix(suffix)?, base)))
    };
    let (digits, base) = prefixed.or_else(suffixed).unwrap_or((text, if text.starts_with('0') { 8 } else { 10 }));
    u64::from_str_radix(digits, base).ok()?.checked_mul(scale)
}
