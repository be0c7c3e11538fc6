//! Interned spellings. Punctuators and keywords have fixed numbers, so that the parser can match on them.

use std::borrow::Cow;
use std::rc::Rc;

use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Name(u32);

impl Name {
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn is_keyword(self) -> bool {
        (s::AUTO..=s::BUILTIN_TYPES_COMPATIBLE).contains(&self)
    }
}

macro_rules! fixed_names {
    ($($constant:ident $text:literal)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Number { $($constant),* }
        /// The fixed spellings.
        pub mod s {
            $(pub const $constant: super::Name = super::Name(super::Number::$constant as u32);)*
        }
        const FIXED: &[&str] = &[$($text),*];
    };
}

fixed_names! {
    EMPTY "" OPEN_PAREN "(" CLOSE_PAREN ")" OPEN_BRACKET "[" CLOSE_BRACKET "]" OPEN_BRACE "{" CLOSE_BRACE "}"
    DOT "." ARROW "->" INCREMENT "++" DECREMENT "--" AMPERSAND "&" STAR "*" PLUS "+" MINUS "-" TILDE "~" BANG "!"
    SLASH "/" PERCENT "%" SHIFT_LEFT "<<" SHIFT_RIGHT ">>" LESS "<" GREATER ">" LESS_EQUAL "<=" GREATER_EQUAL ">="
    EQUAL "==" NOT_EQUAL "!=" CARET "^" BAR "|" AND "&&" OR "||" QUESTION "?" COLON ":" SEMICOLON ";" ELLIPSIS "..."
    ASSIGN "=" STAR_ASSIGN "*=" SLASH_ASSIGN "/=" PERCENT_ASSIGN "%=" PLUS_ASSIGN "+=" MINUS_ASSIGN "-="
    SHIFT_LEFT_ASSIGN "<<=" SHIFT_RIGHT_ASSIGN ">>=" AMPERSAND_ASSIGN "&=" CARET_ASSIGN "^=" BAR_ASSIGN "|="
    COMMA "," HASH "#" PASTE "##"

    AUTO "auto" BREAK "break" CASE "case" CHAR "char" CONST "const" CONTINUE "continue" DEFAULT "default" DO "do"
    DOUBLE "double" ELSE "else" ENUM "enum" EXTERN "extern" FLOAT "float" FOR "for" GOTO "goto" IF "if"
    INLINE "__inline__" INT "int" LONG "long" REGISTER "register" RESTRICT "__restrict__" RETURN "return"
    SHORT "short" SIGNED "signed" SIZEOF "sizeof" STATIC "static" STRUCT "struct" SWITCH "switch" TYPEDEF "typedef"
    UNION "union" UNSIGNED "unsigned" VOID "void" VOLATILE "volatile" WHILE "while" ALIGNAS "_Alignas"
    ALIGNOF "_Alignof" ATOMIC "_Atomic" BOOL "_Bool" COMPLEX "_Complex" GENERIC "_Generic" NORETURN "_Noreturn"
    STATIC_ASSERT "_Static_assert" THREAD_LOCAL "_Thread_local" ASM "__asm__" ATTRIBUTE "__attribute__"
    AUTO_TYPE "__auto_type" EXTENSION "__extension__" IMAG "__imag__" LABEL "__label__" REAL "__real__"
    TYPEOF "__typeof__" BUILTIN_CHOOSE "__builtin_choose_expr" BUILTIN_OFFSETOF "__builtin_offsetof"
    BUILTIN_VA_ARG "__builtin_va_arg" BUILTIN_TYPES_COMPATIBLE "__builtin_types_compatible_p"

    DEFINED "defined" VA_ARGS "__VA_ARGS__" VA_OPT "__VA_OPT__" ZERO "0" ONE "1"
    BUILTIN_VA_LIST "__builtin_va_list" CONSTANT_LIST "a list of numbers"
}

pub struct Names {
    numbers: FxHashMap<Rc<[u8]>, Name>,
    spellings: Vec<Rc<[u8]>>,
}

impl Names {
    pub fn new() -> Self {
        let numbers = FxHashMap::with_capacity_and_hasher(4096, Default::default());
        let mut names = Self { numbers, spellings: Vec::with_capacity(4096) };
        for text in FIXED {
            names.intern(text);
        }
        names
    }

    pub fn intern(&mut self, spelling: impl AsRef<[u8]>) -> Name {
        let spelling = spelling.as_ref();
        if let Some(&name) = self.numbers.get(spelling) {
            return name;
        }
        let name = Name(self.spellings.len() as u32);
        let spelling: Rc<[u8]> = spelling.into();
        self.spellings.push(spelling.clone());
        self.numbers.insert(spelling, name);
        name
    }

    pub fn all(&self) -> impl Iterator<Item = Name> {
        (0..self.spellings.len() as u32).map(Name)
    }

    pub fn bytes(&self, name: Name) -> &[u8] {
        &self.spellings[name.index()]
    }

    pub fn text(&self, name: Name) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes(name))
    }
}

/// A table with an entry for every name, the default until it is written.
#[derive(Default)]
pub struct ByName<T>(Vec<T>);

impl<T: Default> ByName<T> {
    pub fn get(&self, name: Name) -> Option<&T> {
        self.0.get(name.index())
    }

    pub fn entry(&mut self, name: Name) -> &mut T {
        if name.index() >= self.0.len() {
            self.0.resize_with(name.index() + 1, T::default);
        }
        &mut self.0[name.index()]
    }
}

/// What names mean in nested scopes. Leaving a scope uncovers what it hid.
pub struct Scoped<T> {
    /// The meaning, and the depth of the scope that gave it.
    current: ByName<Option<(T, u32)>>,
    hidden: Vec<(Name, Option<(T, u32)>)>,
    starts: Vec<usize>,
}

impl<T: Copy> Scoped<T> {
    pub fn new() -> Self {
        Self { current: ByName(Vec::new()), hidden: Vec::new(), starts: Vec::new() }
    }

    pub fn enter(&mut self) {
        self.starts.push(self.hidden.len());
    }

    pub fn leave(&mut self) {
        let start = self.starts.pop().expect("a scope was entered");
        for (name, binding) in self.hidden.drain(start..).rev() {
            *self.current.entry(name) = binding;
        }
    }

    /// 0 at file scope.
    pub fn depth(&self) -> u32 {
        self.starts.len() as u32
    }

    pub fn leave_to(&mut self, depth: u32) {
        while self.depth() > depth {
            self.leave();
        }
    }

    pub fn declare(&mut self, name: Name, binding: T) {
        let depth = self.depth();
        let previous = self.current.entry(name).replace((binding, depth));
        if depth > 0 {
            self.hidden.push((name, previous));
        }
    }

    pub fn get(&self, name: Name) -> Option<T> {
        self.current.get(name).copied().flatten().map(|(binding, _)| binding)
    }

    /// All that the innermost scope declares.
    pub fn innermost(&self) -> Vec<(Name, T)> {
        let declared = &self.hidden[self.starts.last().copied().unwrap_or(0)..];
        declared.iter().filter_map(|&(name, _)| Some((name, self.get(name)?))).collect()
    }

    /// The meaning, if the innermost scope gave it.
    pub fn get_innermost(&self, name: Name) -> Option<T> {
        let (binding, depth) = self.current.get(name).copied().flatten()?;
        (depth == self.depth()).then_some(binding)
    }
}
