//! The checker: resolves names, works out types and reports what C forbids, turning syntax into a [`Unit`].
//!
//! An error ends the checking of its statement or declaration, and the names that this would have declared are
//! marked, so that their uses draw no more errors.

mod asm;
mod atomics;
mod attributes;
mod builtins;
mod call;
mod conversion;
mod declaration;
mod declarator;
mod expression;
mod flow;
mod format;
mod function;
mod initializer;
mod library;
mod linkage;
mod operators;
mod statement;
mod tags;
mod unused;

use cranelift_entity::PrimaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::context::{Context, Reported, Result};
use crate::names::{Name, Scoped, s};
use crate::parse::{Parser, Pragmas, Tokens};
use crate::source::Span;
use crate::syntax::External;
use crate::tree::{Definition, Expr, GlobalId, Local, LocalId, Unit};
use crate::types::{IntKind, Type, TypeKind, Types};
pub use attributes::{c_attribute_version, has_attribute};
pub use builtins::has_builtin;
use declarator::Prototype;
use function::FunctionState;

/// What an ordinary identifier means.
#[derive(Clone, Copy)]
enum Binding {
    Local(LocalId),
    Global(GlobalId),
    Typedef(Type),
    Enumerator(i128, Type),
}

struct Checker<'c> {
    context: &'c Context<'c>,
    unit: Unit,
    /// Each with where it was declared.
    names: Scoped<(Binding, Span)>,
    tags: Scoped<(Type, Span)>,
    /// Every name with linkage, whichever scope declared it.
    linked: FxHashMap<Name, GlobalId>,
    /// The library functions that `__builtin_` names have stood for.
    library: FxHashMap<Name, GlobalId>,
    invalid_names: FxHashSet<Name>,
    /// The records whose members are being read.
    open_records: Vec<Type>,
    /// Assignments to the hidden lengths of arrays, which the construct that holds the type will carry out.
    lengths: Vec<Expr>,
    /// The scope of the last parameter list.
    prototype: Prototype,
    prototype_depth: u32,
    function: Option<FunctionState>,
    /// The records and enumerations that have the attribute `unused`.
    types_that_may_be_unused: FxHashSet<TypeKind>,
    range_elements: u64,
    /// The initialised bytes of all static objects so far.
    data_bytes: usize,
    string_bytes: usize,
    /// The size of the tree so far.
    operations: usize,
    /// Whether the operand being checked is never evaluated.
    is_unevaluated: bool,
}

pub fn run(context: &Context, tokens: Tokens, pragmas: &Pragmas) -> Result<Unit> {
    let options = context.options;
    let unit = Unit {
        types: Types::new(),
        globals: PrimaryMap::new(),
        locals: PrimaryMap::new(),
        labels: PrimaryMap::new(),
        cleanups: PrimaryMap::new(),
        defined: Vec::new(),
        asm: Vec::new(),
        strict_aliasing: options.strict_aliasing,
        wrapping: options.wrapping,
        contract: options.contract && !pragmas.forbids_contraction,
        float_environment: options.float_environment || pragmas.uses_float_environment,
    };
    let mut checker = Checker {
        context,
        unit,
        names: Scoped::new(),
        tags: Scoped::new(),
        linked: FxHashMap::default(),
        library: FxHashMap::default(),
        invalid_names: FxHashSet::default(),
        open_records: Vec::new(),
        lengths: Vec::new(),
        prototype: Prototype::default(),
        prototype_depth: 0,
        function: None,
        types_that_may_be_unused: FxHashSet::default(),
        range_elements: 0,
        data_bytes: 0,
        string_bytes: 0,
        operations: 0,
        is_unevaluated: false,
    };
    checker.names.declare(s::BUILTIN_VA_LIST, (Binding::Typedef(Type::VOID_POINTER), Span::default()));
    checker.limit_assumptions(&pragmas.optimize);
    let mut parser = Parser::new(context, tokens);
    while let Some(external) = parser.next_external() {
        // Errors have been recorded, and the end of the run finds them.
        checker.external(external).ok();
    }
    checker.finish(pragmas);
    if context.warnings.wants_optional() && !context.has_faults() {
        checker.warn_of_definitions();
    }
    context.fail_if_errors()?;
    Ok(checker.unit)
}

impl Checker<'_> {
    fn external(&mut self, external: External) -> Result<()> {
        match external {
            External::Declaration(declaration) => self.declaration(&declaration, &mut Vec::new()),
            External::Function(function) => self.function_definition(*function)?,
            External::Asm(text) => {
                let text = self.text(&text)?;
                self.unit.asm.push(text);
            }
        }
        Ok(())
    }

    /// As in GCC, only the functions that are needed are followed, and with all that the file says of their callees.
    fn warn_of_definitions(&self) {
        for global in self.unit.defined.iter().map(|&id| &self.unit.globals[id]) {
            match &global.definition {
                _ if !global.is_needed() => self.warn_of_unused_global(global),
                Definition::Function(body) if !global.attributes.is_naked => {
                    let taken = body.take();
                    taken.iter().for_each(|body| self.warn_of_flow(global, body));
                    body.set(taken);
                }
                _ => {}
            }
        }
    }

    fn types(&self) -> &Types {
        &self.unit.types
    }

    fn show(&self, ty: Type) -> String {
        self.types().show(ty, &self.context.names)
    }

    fn spell(&self, name: Name) -> String {
        self.context.names.text(name).into_owned()
    }

    fn plain_char(&self) -> IntKind {
        if self.context.options.char_is_signed { IntKind::CharWithSign } else { IntKind::Char }
    }

    fn scoped<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        self.names.enter();
        self.tags.enter();
        let result = check(self);
        self.names.leave();
        self.tags.leave();
        result
    }

    fn add_local(&mut self, name: Option<Name>, ty: Type, span: Span) -> LocalId {
        let align = self.types().align(ty);
        self.unit.locals.push(Local {
            name,
            ty,
            span,
            align,
            is_register: false,
            register: None,
            usage: Default::default(),
        })
    }

    /// Declares a name that may be declared only once in a scope.
    fn declare_once(&mut self, name: Name, binding: Binding, span: Span) -> Result<()> {
        if let Some((_, previous)) = self.names.get_innermost(name) {
            return Err(self.redeclared(name, "is already declared in this scope", span, previous));
        }
        self.names.declare(name, (binding, span));
        Ok(())
    }

    fn redeclared(&self, name: Name, how: &str, span: Span, previous: Span) -> Reported {
        self.context.conflict(
            span,
            format!("`{}` {how}", self.spell(name)),
            previous,
            "the earlier declaration is here",
        )
    }

    /// Reports an unknown name once, and not at all if its declaration was faulty.
    fn unknown(&mut self, name: Name, span: Span, complaint: &str) -> Reported {
        match (self.invalid_names.insert(name), self.context.fail_if_errors()) {
            (false, Err(reported)) => reported,
            _ => {
                let name = self.spell(name);
                let advice = library::header_of(&name)
                    .map_or(String::new(), |header| format!("; `#include <{header}>` declares it"));
                self.context.error(span, format!("`{name}` {complaint}{advice}"))
            }
        }
    }
}
