//! Translation phase 7's first step: each keyword gets one spelling, and pragmas leave the stream of tokens.

use crate::context::Context;
use crate::lexer::{Kind, Token};
use crate::literal::{self, Number};
use crate::names::{ByName, Name, s};
use crate::source::Span;

pub struct Tokens {
    pub(super) tokens: Vec<Token>,
    /// Each change by `#pragma pack`, with the index of the token after it.
    pub(super) packs: Vec<(usize, Option<u32>)>,
    pub pragmas: Pragmas,
}

/// What pragmas say about the whole file.
#[derive(Default)]
pub struct Pragmas {
    /// `#pragma weak name`, or `#pragma weak name = target`.
    pub weak: Vec<(String, Option<String>, Span)>,
    /// The text of each `#pragma GCC optimize`.
    pub optimize: String,
    pub forbids_contraction: bool,
}

const SPELLINGS: [(Name, &str); 13] = [
    (s::INLINE, "__inline"),
    (s::RESTRICT, "__restrict"),
    (s::ASM, "__asm"),
    (s::TYPEOF, "__typeof"),
    (s::ATTRIBUTE, "__attribute"),
    (s::CONST, "__const __const__"),
    (s::VOLATILE, "__volatile __volatile__"),
    (s::SIGNED, "__signed __signed__"),
    (s::ALIGNOF, "__alignof __alignof__"),
    (s::COMPLEX, "__complex __complex__"),
    (s::REAL, "__real"),
    (s::IMAG, "__imag"),
    (s::THREAD_LOCAL, "__thread"),
];

pub fn prepare(context: &mut Context, mut tokens: Vec<Token>) -> Tokens {
    let standard = context.options.standard;
    let (is_gnu, is_c99) = (!standard.is_strict, standard.year >= 1999);
    let plain = [
        (s::INLINE, "inline", is_gnu || is_c99),
        (s::RESTRICT, "restrict", is_c99),
        (s::ASM, "asm", is_gnu),
        (s::TYPEOF, "typeof", is_gnu),
    ];
    let plain = plain.into_iter().filter_map(|(keyword, spelling, applies)| applies.then_some((keyword, spelling)));
    let mut keywords = ByName::<Option<Name>>::default();
    for (keyword, spellings) in SPELLINGS.into_iter().chain(plain) {
        spellings.split(' ').for_each(|spelling| *keywords.entry(context.names.intern(spelling)) = Some(keyword));
    }
    let mut reader = PragmaReader { context, pragmas: Pragmas::default(), pack: None, pushed: Vec::new() };
    let (mut packs, mut kept) = (Vec::new(), 0);
    tokens.retain_mut(|token| {
        if token.kind == Kind::Pragma {
            reader.read(token);
            packs.push((kept, reader.pack));
            return false;
        }
        token.name = keywords.get(token.name).copied().flatten().unwrap_or(token.name);
        kept += 1;
        true
    });
    Tokens { tokens, packs, pragmas: reader.pragmas }
}

struct PragmaReader<'c> {
    context: &'c Context<'c>,
    pragmas: Pragmas,
    pack: Option<u32>,
    /// Each saved packing, and the name that it was saved under.
    pushed: Vec<(Option<u32>, Option<String>)>,
}

impl PragmaReader<'_> {
    /// A pragma that is not known is ignored (C17 6.10.6), but not one that would change the program's meaning.
    fn read(&mut self, token: &Token) {
        let text = self.context.names.text(token.name);
        let words: Vec<&str> = text.split([' ', '(', ')', ',', '=', ';']).filter(|word| !word.is_empty()).collect();
        match words[..] {
            ["pack", ref words @ ..] => self.read_pack(words, token.span),
            ["weak", name, ref target @ ..] => {
                self.pragmas.weak.push((name.into(), target.first().map(|&target| target.into()), token.span));
            }
            ["GCC", "optimize", ..] => self.pragmas.optimize += &text,
            ["STDC", "FP_CONTRACT", "OFF"] => self.pragmas.forbids_contraction = true,
            ["redefine_extname", ..] | ["scalar_storage_order", "big-endian"] | ["GCC", "target", ..] => {
                self.context.unsupported::<()>(token.span, &format!("`#pragma {text}`")).ok();
            }
            _ => {}
        }
    }

    fn read_pack(&mut self, words: &[&str], span: Span) {
        let (action, operands) = match words {
            [action @ ("push" | "pop"), operands @ ..] => (*action, operands),
            _ => ("set", words),
        };
        let (mut label, mut size) = (None, None);
        for &operand in operands {
            match literal::number(operand) {
                Ok(Number::Integer { value: value @ (0 | 1 | 2 | 4 | 8 | 16), .. }) => size = Some(value as u32),
                _ if action != "set" && !operand.starts_with(|first: char| first.is_ascii_digit()) => {
                    label = Some(operand.to_owned())
                }
                _ => {
                    self.context.error(span, "`#pragma pack` takes 1, 2, 4, 8 or 16, written as a number");
                    return;
                }
            }
        }
        match action {
            "push" => self.pushed.push((self.pack, label)),
            "pop" => match self.pushed.iter().rposition(|(_, saved)| label.is_none() || *saved == label) {
                Some(index) => self.pack = self.pushed.drain(index..).next().and_then(|(pack, _)| pack),
                None => self.context.warn(span, "pragmas", "`#pragma pack(pop)` has no matching `push`"),
            },
            _ => self.pack = None,
        }
        if let Some(size) = size {
            self.pack = Some(size).filter(|&size| size > 0);
        }
    }
}
