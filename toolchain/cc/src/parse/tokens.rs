//! Translation phase 7's first step: each keyword gets one spelling, and pragmas leave the stream of tokens.

use crate::context::Context;
use crate::lexer::{Token, TokenKind};
use crate::literal::{self, Number};
use crate::names::{ByName, Name, s};
use crate::source::Span;

pub struct Tokens {
    pub(super) tokens: Vec<Token>,
    /// What holds after each pragma, with the index of the next token.
    pub(super) settings: Vec<(usize, Settings)>,
}

/// What pragmas say about the declarations after them.
#[derive(Clone, Copy, Default)]
pub struct Settings {
    pub pack: Option<u32>,
    /// `#pragma GCC optimize("O0")`
    pub is_unoptimised: bool,
}

/// Whether the last level among the operands of `optimize`, such as `"O2"`, `"-O0"` or `0`, is 0.
pub fn turns_optimisation_off(operands: &str) -> Option<bool> {
    let mut words = operands.split([' ', '(', ')', ',', '"']).map(|word| word.trim_start_matches('-'));
    let level = words.rfind(|word| word.starts_with(|first: char| first == 'O' || first.is_ascii_digit()))?;
    Some(matches!(level, "0" | "O0"))
}

/// What pragmas say about the whole file.
#[derive(Default)]
pub struct Pragmas {
    /// `#pragma weak name`, or `#pragma weak name = target`.
    pub weak: Vec<(String, Option<String>, Span)>,
    /// The text of each `#pragma GCC optimize`.
    pub optimize: String,
    pub forbids_contraction: bool,
    pub uses_float_environment: bool,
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

pub fn prepare(context: &mut Context, mut tokens: Vec<Token>) -> (Tokens, Pragmas) {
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
    if context.options.short_wchar {
        // `wchar_t` is then the same type as `char16_t`.
        for token in tokens.iter_mut().filter(|token| matches!(token.kind, TokenKind::String | TokenKind::Character)) {
            if let Some(rest) = context.names.bytes(token.name).strip_prefix(b"L") {
                token.name = context.names.intern([b"u", rest].concat());
            }
        }
    }
    let mut reader = PragmaReader {
        context,
        pragmas: Pragmas::default(),
        settings: Settings::default(),
        pushed: Vec::new(),
        pushed_levels: Vec::new(),
    };
    let (mut settings, mut kept) = (Vec::new(), 0);
    tokens.retain_mut(|token| {
        if token.kind == TokenKind::Pragma {
            reader.read(token);
            settings.push((kept, reader.settings));
            return false;
        }
        token.name = keywords.get(token.name).copied().flatten().unwrap_or(token.name);
        kept += 1;
        true
    });
    for index in 1..tokens.len() {
        if tokens[index].name == s::OPEN_BRACKET && tokens[index - 1].name == s::OPEN_BRACKET {
            tokens[index - 1].name = s::ATTRIBUTE;
        }
    }
    tokens.shrink_to_fit();
    (Tokens { tokens, settings }, reader.pragmas)
}

struct PragmaReader<'c> {
    context: &'c Context<'c>,
    pragmas: Pragmas,
    settings: Settings,
    pushed_levels: Vec<bool>,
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
            ["GCC", "optimize", ..] => {
                self.pragmas.optimize += &text;
                self.settings.is_unoptimised = turns_optimisation_off(&text).unwrap_or(self.settings.is_unoptimised);
            }
            ["GCC", "push_options"] => self.pushed_levels.push(self.settings.is_unoptimised),
            ["GCC", "pop_options"] => self.settings.is_unoptimised = self.pushed_levels.pop().unwrap_or(false),
            ["GCC", "reset_options"] => self.settings.is_unoptimised = false,
            ["STDC", "FP_CONTRACT", "OFF"] => self.pragmas.forbids_contraction = true,
            ["STDC", "FENV_ACCESS", "ON"] => self.pragmas.uses_float_environment = true,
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
            "push" => self.pushed.push((self.settings.pack, label)),
            "pop" => match self.pushed.iter().rposition(|(_, saved)| label.is_none() || *saved == label) {
                Some(index) => self.settings.pack = self.pushed.drain(index..).next().and_then(|(pack, _)| pack),
                None => self.context.warn(span, "pragmas", "`#pragma pack(pop)` has no matching `push`"),
            },
            _ => self.settings.pack = None,
        }
        if let Some(size) = size {
            self.settings.pack = Some(size).filter(|&size| size > 0);
        }
    }
}
