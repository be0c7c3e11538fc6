//! Declarations (C17 6.7): typedefs, automatic variables, and the definitions of static objects.

use super::declarator::Declared;
use super::{Binding, Checker};
use crate::context::Result;
use crate::limits;
use crate::names::Name;
use crate::source::Span;
use crate::syntax::{self, BaseType, Declaration, InitDeclarator, Specifiers, StorageClass};
use crate::tree::*;
use crate::types::Type;

/// The integer registers, in order.
const REGISTERS: [&str; 32] = [
    "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4", "a5", "a6", "a7", "s2",
    "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6",
];

/// The register that a variable stands for throughout, if it can: any variable for one that the compiler never
/// allocates, and a global one for a saved register, which the back end then leaves alone.
fn reserved_register(name: &str, is_global: bool) -> Option<&'static str> {
    let by_number = name.strip_prefix('x').and_then(|number| REGISTERS.get(number.parse::<usize>().ok()?));
    let register = *by_number.or_else(|| REGISTERS.iter().find(|&&known| known == name))?;
    let is_saved = register.starts_with('s') && register != "s0";
    (matches!(register, "zero" | "sp" | "gp" | "tp") || is_global && is_saved).then_some(register)
}

/// One name of a declaration.
pub struct Entity<'s> {
    pub name: Name,
    pub span: Span,
    pub specifiers: &'s Specifiers,
    pub ty: Type,
    pub attributes: Attributes,
    pub asm_name: Option<String>,
}

impl Checker<'_> {
    /// Appends what must happen at run time.
    pub(super) fn declaration(&mut self, declaration: &Declaration, output: &mut Vec<Statement>) {
        let mark = self.lengths.len();
        match declaration {
            Declaration::Invalid(names) => self.invalid_names.extend(names),
            Declaration::StaticAssert(operands) => _ = self.static_assert(&operands.0, operands.1.as_ref()),
            Declaration::Names(specifiers, declarators) => match self.specifiers_of(specifiers, declarators) {
                Err(_) => self.mark_invalid(declarators),
                Ok(base) => {
                    for declarator in declarators {
                        if self.init_declarator(specifiers, &base, declarator, mark, output).is_err() {
                            self.invalid_names.extend(declarator.declarator.name);
                        }
                    }
                }
            },
        }
        self.lengths.truncate(mark);
    }

    fn specifiers_of(&mut self, specifiers: &Specifiers, declarators: &[InitDeclarator]) -> Result<Declared> {
        // `__attribute__((fallthrough));` has the form of a declaration.
        if declarators.is_empty() && matches!(specifiers.base, BaseType::Omitted) {
            return Ok(Declared { ty: Type::INT, attributes: Attributes::default() });
        }
        self.specified(specifiers)
    }

    pub(super) fn mark_invalid(&mut self, declarators: &[InitDeclarator]) {
        self.invalid_names.extend(declarators.iter().filter_map(|declarator| declarator.declarator.name));
    }

    fn static_assert(&mut self, condition: &syntax::Expr, message: Option<&syntax::Expr>) -> Result<()> {
        if self.integer_constant(condition)? == 0 {
            let message = message.map(|message| self.text(message)).transpose()?;
            let detail = message.map_or(String::new(), |message| format!(": {message}"));
            return self.context.fail(condition.span, format!("static assertion failed{detail}"));
        }
        Ok(())
    }

    fn init_declarator(
        &mut self,
        specifiers: &Specifiers,
        base: &Declared,
        item: &InitDeclarator,
        mark: usize,
        output: &mut Vec<Statement>,
    ) -> Result<()> {
        let (name, span) = (item.declarator.name.expect("the parser requires a name"), item.declarator.span);
        let Declared { ty, attributes } = self.declared(base, &item.declarator)?;
        output.extend(self.lengths.drain(mark..).map(|length| Statement { kind: StatementKind::Expr(length), span }));
        let asm_name = item.asm_name.as_ref().map(|name| self.text(name)).transpose()?;
        let mut entity = Entity { name, span, specifiers, ty, attributes, asm_name };
        let initializer = item.initializer.as_ref();
        let mut inferred = None;
        if matches!(specifiers.base, BaseType::Inferred) {
            let Some(syntax::Initializer::Expr(value)) = initializer.filter(|_| item.declarator.derivations.is_empty())
            else {
                return self.context.fail(span, "`__auto_type` needs a plain name and an expression to initialise it");
            };
            let value = self.value(value)?;
            entity.ty = self.unit.types.qualified(value.ty, specifiers.qualifiers);
            inferred = Some(value);
        }
        let (in_function, is_function) = (self.function.is_some(), self.types().is_function(entity.ty));
        let has_no_storage = is_function
            || specifiers.storage == Some(StorageClass::Typedef)
            || (in_function && specifiers.storage == Some(StorageClass::Extern));
        if initializer.is_some() && has_no_storage {
            return self.context.fail(span, format!("`{}` cannot have an initialiser", self.spell(name)));
        }
        let fixed = entity.asm_name.as_deref().and_then(|name| reserved_register(name, !in_function));
        match (specifiers.storage, fixed) {
            (Some(StorageClass::Typedef), _) => self.typedef(&entity),
            (Some(StorageClass::Register), Some(register)) => {
                self.fixed_register(entity, register, initializer, output)
            }
            (Some(StorageClass::Register), _) if !in_function && entity.asm_name.is_some() => self
                .context
                .unsupported(span, "global register variables, other than in `sp`, `gp`, `tp` and `s1` to `s11`"),
            (Some(StorageClass::Register | StorageClass::Auto), _) if !in_function => {
                self.context.fail(span, "`auto` and `register` are only for variables in functions")
            }
            _ if is_function => self.declare_linked(entity, false).map(drop),
            (None | Some(StorageClass::Auto | StorageClass::Register), _) if in_function => {
                self.automatic(entity, initializer, inferred, output)
            }
            _ => self.static_object(entity, initializer, output),
        }
    }

    fn typedef(&mut self, entity: &Entity) -> Result<()> {
        let ty = self.with_type_attributes(entity.ty, &entity.attributes, Some(entity.name));
        match self.names.get_innermost(entity.name) {
            Some((Binding::Typedef(previous), _)) if self.types().compatible(previous, ty) => Ok(()),
            Some((Binding::Typedef(_), previous)) => {
                Err(self.redeclared(entity.name, "is already the name of another type", entity.span, previous))
            }
            _ => self.declare_once(entity.name, Binding::Typedef(ty), entity.span),
        }
    }

    fn fixed_register(
        &mut self,
        entity: Entity,
        register: &'static str,
        initializer: Option<&syntax::Initializer>,
        output: &mut Vec<Statement>,
    ) -> Result<()> {
        let Entity { name, span, ty, .. } = entity;
        if self.types().bits_kind(ty).is_none_or(|kind| kind.size() != 4) {
            return self
                .context
                .fail(span, format!("a variable in `{register}` must be a 32-bit integer or a pointer"));
        }
        let id = self.add_global(Some(name), register.into(), ty, span);
        self.unit.globals[id].definition = Definition::Register(register);
        self.names.declare(name, (Binding::Global(id), span));
        match initializer {
            None => {}
            Some(syntax::Initializer::Expr(value)) if self.function.is_some() => {
                let value = self.value(value)?;
                let operands =
                    [Expr { kind: ExprKind::Global(id), ty, span }, self.assigned(value, ty, "initialisation")?];
                output.push(Statement {
                    kind: StatementKind::Expr(Expr { kind: ExprKind::Assign(Box::new(operands)), ty, span }),
                    span,
                });
            }
            Some(_) => return self.context.fail(span, "this register variable cannot have such an initialiser"),
        }
        Ok(())
    }

    pub(super) fn require_complete(&self, ty: Type, name: Name, span: Span) -> Result<()> {
        if self.types().is_complete(ty) {
            return Ok(());
        }
        self.context.fail(span, format!("`{}` has the incomplete type `{}`", self.spell(name), self.show(ty)))
    }

    fn automatic(
        &mut self,
        entity: Entity,
        initializer: Option<&syntax::Initializer>,
        inferred: Option<Expr>,
        output: &mut Vec<Statement>,
    ) -> Result<()> {
        let Entity { name, span, specifiers, mut ty, attributes, asm_name } = entity;
        if specifiers.is_thread_local || attributes.section.is_some() {
            return self
                .context
                .fail(span, "a local variable must be `static` to be thread-local or to have a section");
        }
        let local = self.add_local(Some(name), ty, span);
        self.declare_once(name, Binding::Local(local), span)?;
        let initializer = match (inferred, initializer) {
            (Some(value), _) => Some(self.whole_initializer(value)),
            (None, Some(initializer)) => Some(self.initializer(&mut ty, initializer, false)?),
            (None, None) => None,
        };
        self.require_complete(ty, name, span)?;
        let variable = &mut self.unit.locals[local];
        variable.ty = ty;
        variable.usage.may_be_unused = attributes.may_be_unused || attributes.cleanup.is_some();
        variable.align = variable.align.max(attributes.align.unwrap_or(1));
        variable.is_register = specifiers.storage == Some(StorageClass::Register);
        variable.register = asm_name.filter(|_| variable.is_register);
        output.push(Statement { kind: StatementKind::Declare(local, initializer), span });
        if self.types().size(ty).is_none() {
            self.add_cleanup(CleanupAction::Free(local));
        }
        if let Some(id) = attributes.cleanup {
            self.unit.globals[id].is_mentioned = true;
            let function = self.address_of(Expr { kind: ExprKind::Global(id), ty: self.unit.globals[id].ty, span });
            let variable = self.address_of(Expr { kind: ExprKind::Local(local), ty, span });
            let call = self.checked_call(function, vec![variable], span)?;
            self.add_cleanup(CleanupAction::Call(call));
        }
        Ok(())
    }

    fn static_object(
        &mut self,
        entity: Entity,
        initializer: Option<&syntax::Initializer>,
        output: &mut Vec<Statement>,
    ) -> Result<()> {
        let Entity { name, span, specifiers, .. } = entity;
        if self.types().is_complete(entity.ty) && self.types().size(entity.ty).is_none() {
            return self.context.fail(span, "a variable-length array cannot be `static` or `extern`");
        }
        let is_block_local = self.function.is_some() && specifiers.storage == Some(StorageClass::Static);
        let id = if is_block_local { self.declare_block_static(entity)? } else { self.declare_linked(entity, false)? };
        if let Some(initializer) = initializer {
            self.forbid_redefinition(id, span)?;
            self.define_object(id, initializer)?;
        } else if specifiers.storage != Some(StorageClass::Extern)
            && matches!(self.unit.globals[id].definition, Definition::None)
        {
            self.define(id, Definition::Tentative, span);
        }
        if is_block_local {
            self.require_complete(self.unit.globals[id].ty, name, span)?;
            output.push(Statement { kind: StatementKind::DeclareStatic(id), span });
        }
        Ok(())
    }

    pub(super) fn define_object(&mut self, id: GlobalId, initializer: &syntax::Initializer) -> Result<()> {
        let (mut ty, span) = (self.unit.globals[id].ty, self.unit.globals[id].span);
        let initializer = self.initializer(&mut ty, initializer, true)?;
        self.unit.globals[id].ty = ty;
        self.data_bytes += initializer.extent as usize;
        if self.data_bytes > limits::INITIALISED_BYTES {
            return self.too_much_data(span);
        }
        match self.unit.image(&initializer, self.types().size(ty).unwrap_or(0)) {
            Ok(image) => self.define(id, Definition::Data(image), span),
            Err(Some(value)) => {
                return self.context.fail(value.span, "the initialiser of a static object must be constant");
            }
            Err(None) => return self.too_much_data(span),
        }
        Ok(())
    }

    pub(super) fn too_much_data<T>(&self, span: Span) -> Result<T> {
        let message = format!("the file has over {} MiB of data, which is the limit", limits::INITIALISED_BYTES >> 20);
        Err(self.context.fatal(span, message))
    }
}
