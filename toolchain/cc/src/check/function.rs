//! Function definitions (C17 6.9.1), and the labels and cleanups of a body.

use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};

use super::declaration::Entity;
use super::declarator::{Declared, Prototype};
use super::{Binding, Checker};
use crate::context::Result;
use crate::names::{Name, Scoped};
use crate::source::Span;
use crate::syntax::{Declaration, Derivation, FunctionDefinition, Identifier, StorageClass};
use crate::tree::*;
use crate::types::{FunctionType, Type};

pub struct FunctionState {
    pub name: Name,
    pub result: Type,
    pub is_variadic: bool,
    labels: FxHashMap<Name, LabelId>,
    /// Those declared with `__label__`.
    pub local_labels: Scoped<LabelId>,
    /// Each use of a named label, with the cleanup around it if it is a jump.
    label_uses: Vec<(LabelId, Identifier, Option<CleanupScope>)>,
    /// The named labels that are meant to be used.
    pub label_definitions: Vec<(LabelId, Identifier)>,
    pub cleanup: CleanupScope,
    pub break_label: Option<LabelId>,
    pub continue_label: Option<LabelId>,
    /// The open `switch`es, each with the cleanup around it.
    pub switches: Vec<(Switch, CleanupScope)>,
}

impl Checker<'_> {
    /// Only for what the grammar confines to a function's body.
    pub(super) fn state(&mut self) -> &mut FunctionState {
        self.function.as_mut().expect("statements lie in functions")
    }

    pub(super) fn require_function(&mut self, span: Span, what: &str) -> Result<&mut FunctionState> {
        self.function.as_mut().ok_or_else(|| self.context.error(span, format!("{what} is allowed only in a function")))
    }

    pub(super) fn function_definition(&mut self, definition: FunctionDefinition) -> Result<()> {
        let FunctionDefinition { specifiers, declarator, .. } = &definition;
        let (name, span) = (declarator.name.expect("the parser requires a name"), declarator.span);
        let declared = self.specified(specifiers).and_then(|base| self.declared(&base, declarator));
        let Declared { mut ty, mut attributes } = declared.inspect_err(|_| self.invalid_names.extend([name]))?;
        attributes.is_unoptimised = attributes.is_unoptimised.or(definition.is_unoptimised.then_some(true));
        if !matches!(specifiers.storage, None | Some(StorageClass::Static | StorageClass::Extern)) {
            return self.context.fail(specifiers.span, "a function can only be `static` or `extern`");
        }
        let mut prototype = std::mem::take(&mut self.prototype);
        if let Some(Derivation::OldFunction(names)) = declarator.derivations.last() {
            prototype = self.old_parameters(names, &definition.old_parameters)?;
            ty = self.old_function_type(name, ty, &prototype);
        }
        let FunctionType { result, parameters: passed_types, is_variadic } =
            self.types().function(ty).expect("it has a body").clone();
        if !self.types().is_void(result) && !self.types().is_complete(result) {
            return self
                .context
                .fail(span, format!("this function returns the incomplete type `{}`", self.show(result)));
        }
        let mut parameters = Vec::new();
        for (index, &local) in prototype.parameters.iter().enumerate() {
            let Local { name: parameter, ty, span, .. } = self.unit.locals[local];
            self.require_complete(ty, parameter.unwrap_or(name), span)?;
            parameters
                .push((local, passed_types.as_ref().map_or(self.types().argument_promoted(ty), |types| types[index])));
        }
        // A GNU `extern inline` body gives way to a real definition.
        let replaces_inline = self.linked.get(&name).is_some_and(|&id| {
            let global = &self.unit.globals[id];
            global.is_external && global.is_inline && !global.needs_definition && !specifiers.is_inline
        });
        let id = self.declare_linked(Entity { name, span, specifiers, ty, attributes, asm_name: None }, true)?;
        if !replaces_inline {
            self.forbid_redefinition(id, span)?;
        }
        if self.unit.globals[id].attributes.interrupt.is_some()
            && !(parameters.is_empty() && self.types().is_void(result))
        {
            return self.context.fail(span, "an `interrupt` function can have no parameters and no result");
        }
        self.function = Some(FunctionState {
            name,
            result,
            is_variadic,
            labels: FxHashMap::default(),
            local_labels: Scoped::new(),
            label_uses: Vec::new(),
            label_definitions: Vec::new(),
            cleanup: None,
            break_label: None,
            continue_label: None,
            switches: Vec::new(),
        });
        let first_local = self.unit.locals.len();
        let body = self.body(definition, prototype, parameters);
        // After an error, a part of the body is missing.
        if self.context.warnings.wants_optional()
            && !self.context.has_faults()
            && !self.unit.globals[id].attributes.is_naked
        {
            let own = (first_local..self.unit.locals.len()).map(LocalId::new);
            // Any other parameter is one of a prototype within the body.
            let variables = own.filter(|&local| !self.unit.locals[local].usage.is_parameter);
            body.parameters
                .iter()
                .map(|&(local, _)| local)
                .chain(variables)
                .for_each(|local| self.warn_of_unused_local(local));
        }
        self.define(id, Definition::Function(Some(Box::new(body)).into()), span);
        Ok(())
    }

    fn body(&mut self, definition: FunctionDefinition, prototype: Prototype, parameters: Vec<(LocalId, Type)>) -> Body {
        let first_label = self.unit.labels.len();
        let block = self.block(|this, block| {
            prototype.names.into_iter().for_each(|(name, binding)| this.names.declare(name, binding));
            prototype.tags.into_iter().for_each(|(name, tag)| this.tags.declare(name, tag));
            let lengths = prototype.lengths.into_iter();
            block
                .statements
                .extend(lengths.map(|length| Statement { span: length.span, kind: StatementKind::Expr(length) }));
            definition.body.into_iter().for_each(|statement| this.statement(statement, &mut block.statements));
        });
        let state = self.function.take().expect("the caller set it");
        let used: FxHashSet<LabelId> = state.label_uses.iter().map(|&(label, ..)| label).collect();
        for (_, name) in
            state.label_definitions.iter().filter(|(label, _)| !used.contains(label) && !self.context.has_faults())
        {
            self.warn_unused(name.name, name.span, "unused-label", "is never used");
        }
        for (label, name, jump) in state.label_uses {
            if self.unit.labels[label].definition.is_none() {
                self.unknown(name.name, name.span, "is not a label in this function");
            } else if let Some(from) = jump {
                self.check_jump(from, self.unit.labels[label].cleanup, name.span).ok();
            }
        }
        let labels = (first_label..self.unit.labels.len())
            .map(LabelId::new)
            .filter(|&label| self.unit.labels[label].address_taken)
            .collect();
        Body { parameters, block, labels, end: definition.end }
    }

    fn old_parameters(&mut self, names: &[Identifier], declarations: &[Declaration]) -> Result<Prototype> {
        let mark = self.lengths.len();
        self.prototype_depth += 1;
        let prototype = self.scoped(|this| {
            for declaration in declarations {
                let Declaration::Names(specifiers, declarators) = declaration else { continue };
                let base = this.specified(specifiers)?;
                for declarator in declarators.iter().map(|item| &item.declarator) {
                    this.parameter(specifiers, &base, declarator)?;
                    if !names.iter().any(|listed| Some(listed.name) == declarator.name) {
                        return this.context.fail(declarator.span, "this is not in the parameter list");
                    }
                }
            }
            let parameter = |listed: &Identifier| match this.names.get_innermost(listed.name) {
                Some((Binding::Local(local), _)) => Ok(local),
                _ => {
                    let local = this.add_local(Some(listed.name), Type::INT, listed.span);
                    this.unit.locals[local].usage.is_parameter = true;
                    this.declare_once(listed.name, Binding::Local(local), listed.span).map(|()| local)
                }
            };
            let parameters = names.iter().map(parameter).collect::<Result<_>>()?;
            Ok(Prototype {
                parameters,
                names: this.names.innermost(),
                tags: this.tags.innermost(),
                lengths: Vec::new(),
            })
        });
        self.prototype_depth -= 1;
        Ok(Prototype { lengths: self.lengths.split_off(mark), ..prototype? })
    }

    /// An earlier prototype says how the arguments of an old-style definition arrive.
    fn old_function_type(&mut self, name: Name, ty: Type, prototype: &Prototype) -> Type {
        let earlier = self.linked.get(&name).map(|&id| &self.unit.globals[id]).filter(|global| !global.is_implicit);
        let earlier = earlier.and_then(|global| self.types().function(global.ty));
        let (Some(FunctionType { parameters: Some(expected), is_variadic, .. }), Some(own)) =
            (earlier, self.types().function(ty))
        else {
            return ty;
        };
        let passed_type = |(index, &local): (usize, &LocalId)| {
            let declared = self.unit.locals[local].ty.unqualified();
            let is_exact = expected.get(index).is_some_and(|&expected| self.types().compatible(expected, declared));
            if is_exact { declared } else { self.types().argument_promoted(declared) }
        };
        let parameters = Some(prototype.parameters.iter().enumerate().map(passed_type).collect());
        let function = FunctionType { result: own.result, parameters, is_variadic: *is_variadic };
        self.unit.types.function_of(function)
    }

    /// A scope, at whose end the cleanups added within it are run.
    pub(super) fn block(&mut self, fill: impl FnOnce(&mut Self, &mut Block)) -> Block {
        let outer = self.state().cleanup;
        let mut block = Block::default();
        self.state().local_labels.enter();
        self.scoped(|this| fill(this, &mut block));
        self.state().local_labels.leave();
        block.cleanups = (std::mem::replace(&mut self.state().cleanup, outer), outer);
        block
    }

    pub(super) fn add_cleanup(&mut self, action: CleanupAction) {
        let index = self.unit.cleanups.next_key();
        let parent = self.state().cleanup.replace(index);
        self.unit.cleanups.push(Cleanup { parent, action, holds_alloca: false });
    }

    pub(super) fn note_alloca(&mut self, span: Span) -> Result<()> {
        let mut around = self.require_function(span, "`alloca`")?.cleanup;
        while let Some(cleanup) = around.map(|index| &mut self.unit.cleanups[index]).filter(|it| !it.holds_alloca) {
            (cleanup.holds_alloca, around) = (true, cleanup.parent);
        }
        Ok(())
    }

    pub(super) fn check_jump(&self, from: CleanupScope, to: CleanupScope, span: Span) -> Result<()> {
        for cleanup in self.unit.cleanups_between(from, to).1 {
            let entered = match cleanup.action {
                CleanupAction::Free(_) => "the scope of a variable-length array",
                CleanupAction::StatementExpression => "a statement expression",
                CleanupAction::Call(_) => continue,
            };
            return self.context.fail(span, format!("this jumps into {entered}"));
        }
        Ok(())
    }

    /// A label within the current cleanup.
    pub(super) fn new_label(&mut self) -> LabelId {
        let cleanup = self.state().cleanup;
        self.unit.labels.push(Label { cleanup, ..Label::default() })
    }

    pub(super) fn named_label(&mut self, name: Name) -> LabelId {
        let state = self.state();
        state.local_labels.get(name).or(state.labels.get(&name).copied()).unwrap_or_else(|| {
            let label = self.new_label();
            self.state().labels.insert(name, label);
            label
        })
    }

    pub(super) fn use_label(&mut self, name: Identifier, is_jump: bool) -> LabelId {
        let label = self.named_label(name.name);
        self.unit.labels[label].address_taken |= !is_jump;
        let state = self.state();
        state.label_uses.push((label, name, is_jump.then_some(state.cleanup)));
        label
    }
}
