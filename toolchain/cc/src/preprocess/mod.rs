//! The preprocessor (C17 6.10).
//!
//! Tokens come from a stack of pending ones, and from the innermost open file when that is empty. Expanding a macro
//! pushes a marker and then the replacement, and the macro is off until its marker is popped; its name, if met
//! meanwhile, is painted and never expands. That gives the standard's rescanning rule with no set of names on each
//! token. An argument or a directive's line is expanded on the same stack, above an `End` token.

mod condition;
mod define;
mod directive;
mod embed;
mod expand;
mod include;
mod predefined;
pub mod print;
mod special;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Dependency;
use crate::context::{Context, Result};
use crate::lexer::{Lexer, Token, TokenKind};
use crate::limits;
use crate::names::{ByName, Name, s};
use crate::options::Language;
use crate::source::{Span, Text};
use define::Macro;

/// The names of the texts that stand for the options.
const COMMAND_LINE: &str = "<command-line>";
const MACRO_OPTIONS: &str = "<command line>";

#[derive(Default)]
struct MacroSlot {
    definition: Option<Rc<Macro>>,
    is_expanding: bool,
}

struct OpenFile {
    lexer: Lexer,
    path: PathBuf,
    /// Where `#include_next` goes on in the search path.
    next_directory: usize,
    is_system: bool,
    conditionals: Vec<Conditional>,
}

struct Conditional {
    span: Span,
    was_taken: bool,
    has_else: bool,
}

struct Preprocessor<'c, 'a> {
    context: &'c mut Context<'a>,
    files: Vec<OpenFile>,
    /// The next token is last.
    pending: Vec<Token>,
    macros: ByName<MacroSlot>,
    pushed_macros: FxHashMap<Name, Vec<Option<Rc<Macro>>>>,
    /// Each path tried, and its text if it exists.
    texts: FxHashMap<PathBuf, Option<Rc<Text>>>,
    /// The texts that have `#pragma once`.
    once: FxHashSet<Vec<u8>>,
    dependencies: Vec<Dependency>,
    output: Vec<Token>,
    /// What an empty expansion passes on to the next token: whether it follows space, and starts a line.
    carried: (bool, bool),
    in_condition: bool,
    counter: u32,
    argument_depth: usize,
    includes: usize,
    expanded_tokens: usize,
    made_bytes: usize,
}

pub struct Output {
    /// The last is `End`.
    pub tokens: Vec<Token>,
    pub dependencies: Vec<Dependency>,
    /// The `#define` line of each macro left at the end, if the options ask for them.
    pub definitions: Vec<u8>,
}

pub fn run(context: &mut Context, path: &Path, source: &[u8]) -> Result<Output> {
    let mut preprocessor = Preprocessor {
        context,
        files: Vec::new(),
        pending: Vec::new(),
        macros: ByName::default(),
        pushed_macros: FxHashMap::default(),
        texts: FxHashMap::default(),
        once: FxHashSet::default(),
        dependencies: Vec::new(),
        output: Vec::with_capacity(source.len().min(1 << 22) / 2),
        carried: (false, false),
        in_condition: false,
        counter: 0,
        argument_depth: 0,
        includes: 0,
        expanded_tokens: 0,
        made_bytes: 0,
    };
    preprocessor.start(path, source)?;
    preprocessor.read_all()?;
    preprocessor.context.fail_if_errors()?;
    let options = preprocessor.context.options;
    let definitions =
        if options.list_macros || options.append_macros { preprocessor.list_macros() } else { Vec::new() };
    Ok(Output { tokens: preprocessor.output, dependencies: preprocessor.dependencies, definitions })
}

impl Preprocessor<'_, '_> {
    /// Opens the source, and above it the text that stands for the options.
    fn start(&mut self, path: &Path, source: &[u8]) -> Result<()> {
        let options = self.context.options;
        self.define_special_macros();
        self.open(path.to_owned(), Rc::new(Text::new(source, options.standard.is_strict)), 0, false, None)?;
        for (name, text) in [
            (COMMAND_LINE, predefined::includes(&options.forced_includes)),
            (MACRO_OPTIONS, predefined::macro_options(options) + &predefined::includes(&options.macro_files)),
        ] {
            self.open(name.into(), Rc::new(Text::new(text.as_bytes(), false)), 0, false, None)?;
        }
        let built_in = Text::new(predefined::built_in(options).as_bytes(), false);
        self.open("<built in>".into(), Rc::new(built_in), 0, true, None)
    }

    fn read_all(&mut self) -> Result<()> {
        let mut brackets = Vec::new();
        while !self.context.gave_up() {
            // An error has been recorded, and the next line may show another.
            let Ok(token) = self.next_expanded() else { continue };
            match token.kind {
                TokenKind::Directive => self.directive(token),
                TokenKind::End => {
                    let file = self.files.pop().expect("a file is open");
                    if let Some(conditional) = file.conditionals.last() {
                        return self.context.fail(conditional.span, "this conditional has no `#endif`");
                    }
                    if file.path.as_os_str() == MACRO_OPTIONS {
                        self.output.clear();
                    }
                    if self.files.is_empty() {
                        self.output.push(token);
                        break;
                    }
                }
                _ if self.output.len() >= limits::TOKENS => {
                    let message = format!("the file has more than {} tokens, which is the limit", limits::TOKENS);
                    return Err(self.context.fatal(token.span, message));
                }
                _ => {
                    self.output.push(token);
                    match token.name {
                        s::OPEN_BRACE | s::OPEN_PAREN | s::OPEN_BRACKET => brackets.push(token.name),
                        s::CLOSE_BRACE | s::CLOSE_PAREN | s::CLOSE_BRACKET => _ = brackets.pop(),
                        _ => {}
                    }
                    if matches!(token.name, s::OPEN_BRACE | s::COMMA) && brackets.last() == Some(&s::OPEN_BRACE) {
                        self.read_constant_list();
                    }
                }
            }
        }
        Ok(())
    }

    fn read_constant_list(&mut self) {
        if self.pending.is_empty() && !self.is_assembly() {
            self.output.extend(self.files.last_mut().expect("a file is open").lexer.constant_list(self.context));
        }
    }

    fn file(&mut self) -> &mut OpenFile {
        self.files.last_mut().expect("a file is open")
    }

    fn lex(&mut self, within_line: bool) -> Token {
        self.files.last_mut().expect("a file is open").lexer.next(self.context, within_line)
    }

    fn rest_of_line(&mut self) -> Vec<Token> {
        std::iter::repeat_with(|| self.lex(true)).take_while(|token| token.kind != TokenKind::End).collect()
    }

    fn skip_line(&mut self) {
        self.files.last_mut().expect("a file is open").lexer.skip_line(self.context);
    }

    fn is_assembly(&self) -> bool {
        self.context.options.language == Language::Assembly
    }

    fn definition(&self, name: Name) -> Option<&Rc<Macro>> {
        self.macros.get(name)?.definition.as_ref()
    }

    /// The tokens as written, with one space for any white space between them.
    fn spell(&self, tokens: &[Token]) -> Vec<u8> {
        let mut text = Vec::new();
        for token in tokens {
            if token.follows_space && !text.is_empty() {
                text.push(b' ');
            }
            text.extend_from_slice(self.context.names.bytes(token.name));
        }
        text
    }
}
