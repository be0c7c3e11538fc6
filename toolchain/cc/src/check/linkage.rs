//! Functions and static objects across their declarations: linkage (C17 6.2.2), tentative definitions (6.9.2),
//! aliases and weak symbols.

use rustc_hash::FxHashMap;

use super::declaration::Entity;
use super::{Binding, Checker};
use crate::context::Result;
use crate::names::Name;
use crate::parse::Pragmas;
use crate::source::Span;
use crate::syntax::StorageClass;
use crate::tree::{Attributes, Definition, Global, GlobalId};
use crate::types::{Length, Type, TypeKind};

impl Checker<'_> {
    /// With internal linkage, and no definition.
    pub(super) fn add_global(&mut self, name: Option<Name>, symbol: String, ty: Type, span: Span) -> GlobalId {
        self.unit.globals.push(Global {
            name,
            symbol,
            ty,
            span,
            is_external: false,
            is_block_local: false,
            is_thread_local: false,
            is_inline: false,
            needs_definition: false,
            is_library: false,
            is_implicit: false,
            is_mentioned: false,
            attributes: Attributes::default(),
            definition: Definition::None,
        })
    }

    pub(super) fn define(&mut self, id: GlobalId, definition: Definition, span: Span) {
        let global = &mut self.unit.globals[id];
        global.span = span;
        if matches!(std::mem::replace(&mut global.definition, definition), Definition::None) {
            self.unit.defined.push(id);
        }
    }

    pub(super) fn forbid_redefinition(&self, id: GlobalId, span: Span) -> Result<()> {
        let global = &self.unit.globals[id];
        if matches!(global.definition, Definition::None | Definition::Tentative) {
            return Ok(());
        }
        let name = global.name.map_or(String::new(), |name| self.spell(name));
        Err(self.context.conflict(
            span,
            format!("`{name}` is defined twice"),
            global.span,
            "the first definition is here",
        ))
    }

    pub(super) fn declare_block_static(&mut self, entity: Entity) -> Result<GlobalId> {
        let symbol =
            entity.asm_name.unwrap_or_else(|| format!("{}.{}", self.spell(entity.name), self.unit.globals.len()));
        let id = self.add_global(Some(entity.name), symbol, entity.ty, entity.span);
        let global = &mut self.unit.globals[id];
        (global.is_block_local, global.is_thread_local) = (true, entity.specifiers.is_thread_local);
        global.attributes = entity.attributes;
        self.declare_once(entity.name, Binding::Global(id), entity.span)?;
        Ok(id)
    }

    pub(super) fn declare_linked(&mut self, entity: Entity, has_body: bool) -> Result<GlobalId> {
        let Entity { name, span, specifiers, ty, .. } = entity;
        if let Some((Binding::Local(_) | Binding::Typedef(_) | Binding::Enumerator(..), previous)) =
            self.names.get_innermost(name)
        {
            return Err(self.redeclared(name, "is already declared as another kind of thing", span, previous));
        }
        let id = match self.linked.get(&name) {
            Some(&id) => self.redeclare(id, &entity).map(|()| id)?,
            None => {
                let id = self.add_linked(name, ty, span);
                let global = &mut self.unit.globals[id];
                global.is_external = specifiers.storage != Some(StorageClass::Static);
                global.is_thread_local = specifiers.is_thread_local;
                self.recognise_library(id);
                id
            }
        };
        let is_alias = entity.attributes.alias.is_some();
        let (at_file_scope, options) = (self.function.is_none(), self.context.options);
        let global = &mut self.unit.globals[id];
        global.attributes.merge(entity.attributes);
        if let Some(symbol) = entity.asm_name {
            (global.symbol, global.is_library) = (symbol, false);
        }
        global.is_inline |= specifiers.is_inline;
        let is_extern = specifiers.storage == Some(StorageClass::Extern);
        global.needs_definition |=
            if global.attributes.is_gnu_inline || options.gnu89_inline || options.standard.year < 1999 {
                if specifiers.is_inline { !is_extern } else { has_body }
            } else {
                at_file_scope && (is_extern || !specifiers.is_inline)
            };
        if has_body && specifiers.is_inline && is_extern && global.attributes.is_gnu_inline {
            global.needs_definition = false;
        }
        if global.attributes.is_weak && !global.is_external {
            return self.context.fail(span, "a `static` name cannot be weak");
        }
        self.names.declare(name, (Binding::Global(id), span));
        if is_alias {
            self.forbid_redefinition(id, span)?;
            self.define(id, Definition::Alias, span);
        }
        Ok(id)
    }

    pub(super) fn add_linked(&mut self, name: Name, ty: Type, span: Span) -> GlobalId {
        let id = self.add_global(Some(name), self.spell(name), ty, span);
        self.unit.globals[id].is_external = true;
        self.linked.insert(name, id);
        id
    }

    fn redeclare(&mut self, id: GlobalId, entity: &Entity) -> Result<()> {
        let (global, storage) = (&self.unit.globals[id], entity.specifiers.storage);
        let conflict = |how: &str| Err(self.redeclared(entity.name, how, entity.span, global.span));
        let function = self.types().function(entity.ty);
        let is_replaceable_inline = global.is_inline && !global.needs_definition;
        if storage == Some(StorageClass::Static)
            && global.is_external
            && !is_replaceable_inline
            && self.function.is_none()
        {
            return conflict("is `static` here, but was declared without");
        }
        if storage.is_none() && function.is_none() && !global.is_external {
            return conflict("was declared `static`, but is not here");
        }
        if global.is_thread_local != entity.specifiers.is_thread_local {
            return conflict("is thread-local in only one of its declarations");
        }
        // GCC lets a function that was called before any declaration turn out to return nothing.
        let corrects_a_guess = global.is_implicit
            && function.is_some_and(|function| global.is_library || self.types().is_void(function.result));
        let ty = if self.types().compatible(global.ty, entity.ty) {
            self.unit.types.composite(global.ty, entity.ty)
        } else if corrects_a_guess {
            self.unit.globals[id].is_library = false;
            entity.ty
        } else {
            return conflict(&format!(
                "has the type `{}` here, but `{}` before",
                self.show(entity.ty),
                self.show(global.ty)
            ));
        };
        let global = &mut self.unit.globals[id];
        (global.ty, global.is_implicit) = (ty, false);
        global.is_external &= storage != Some(StorageClass::Static) || self.function.is_some();
        Ok(())
    }

    /// What waits for the end of the file.
    pub(super) fn finish(&mut self, pragmas: &Pragmas) {
        let globals = self.unit.globals.iter();
        let mut by_symbol: FxHashMap<String, GlobalId> = FxHashMap::default();
        for (id, global) in
            globals.filter(|(_, global)| !pragmas.weak.is_empty() || !matches!(global.definition, Definition::None))
        {
            if matches!(global.definition, Definition::None | Definition::Register(_)) {
                by_symbol.entry(global.symbol.clone()).or_insert(id);
            } else if let Some(other) = by_symbol.insert(global.symbol.clone(), id) {
                self.forbid_redefinition(other, global.span).ok();
            }
        }
        for (name, target, span) in &pragmas.weak {
            let id = by_symbol
                .get(name)
                .copied()
                .or_else(|| target.as_ref().map(|_| self.add_global(None, name.clone(), Type::VOID, *span)));
            let Some(id) = id else { continue };
            let global = &mut self.unit.globals[id];
            (global.attributes.is_weak, global.is_external) = (true, true);
            if target.is_some() {
                global.attributes.alias.clone_from(target);
                self.define(id, Definition::Alias, *span);
            }
        }
        for id in self.unit.defined.clone() {
            match self.unit.globals[id].definition {
                Definition::Tentative => self.complete_tentative(id),
                Definition::Alias => self.resolve_alias(id, &by_symbol),
                _ => {}
            }
        }
    }

    fn complete_tentative(&mut self, id: GlobalId) {
        let Global { name, ty, span, .. } = self.unit.globals[id];
        if let TypeKind::Array(element, Length::Unknown) = self.types().kind(ty) {
            self.context.warn(span, "tentative-definition-array", "this array is taken to have one element");
            self.unit.globals[id].ty = self.unit.types.array_of(element, Length::Fixed(1));
        } else if let Some(name) = name.filter(|name| !self.invalid_names.contains(name)) {
            self.require_complete(ty, name, span).ok();
        }
    }

    /// Points an alias straight at the definition that it finally names.
    fn resolve_alias(&mut self, id: GlobalId, by_symbol: &FxHashMap<String, GlobalId>) {
        let globals = &self.unit.globals;
        let next = |&id: &GlobalId| by_symbol.get(globals[id].attributes.alias.as_ref()?).copied();
        let end = std::iter::successors(Some(id), next).take(globals.len() + 1).last().unwrap_or(id);
        if matches!(globals[end].definition, Definition::None | Definition::Alias | Definition::Register(_)) {
            let target = globals[id].attributes.alias.as_deref().unwrap_or("");
            self.context
                .error(globals[id].span, format!("this is an alias of `{target}`, which this file does not define"));
        } else {
            self.unit.globals[id].attributes.alias = Some(globals[end].symbol.clone());
            self.unit.globals[end].is_mentioned = true;
        }
    }
}
