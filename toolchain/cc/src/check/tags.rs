//! Structures, unions and enumerations (C17 6.7.2.1 to 6.7.2.3).

use rustc_hash::FxHashMap;

use super::declarator::Declared;
use super::{Binding, Checker};
use crate::context::Result;
use crate::source::Span;
use crate::syntax::{Declaration, EnumSpecifier, Identifier, InitDeclarator, RecordSpecifier};
use crate::tree::Attributes;
use crate::types::{Enum, FieldRequest, IntKind, Length, Record, RecordRequest, Type, TypeKind};

#[derive(Clone, Copy, PartialEq, Eq)]
enum TagKind {
    Struct,
    Union,
    Enum,
}

impl Checker<'_> {
    /// The type that a tag names. It is new if there is none in sight, or none in this scope and the tag `declares`.
    fn tagged_type(&mut self, kind: TagKind, tag: Option<Identifier>, declares: bool, defines: bool) -> Result<Type> {
        let look_up = |tag: Identifier| {
            if declares || defines { self.tags.get_innermost(tag.name) } else { self.tags.get(tag.name) }
        };
        if let Some((tag, (ty, previous))) = tag.and_then(|tag| Some((tag, look_up(tag)?))) {
            let found = self
                .types()
                .record(ty)
                .map_or(TagKind::Enum, |record| if record.is_union { TagKind::Union } else { TagKind::Struct });
            if found != kind {
                return Err(self.redeclared(tag.name, "is the tag of another kind of type", tag.span, previous));
            }
            if defines && (self.types().is_complete(ty) || self.open_records.contains(&ty)) {
                return Err(self.redeclared(tag.name, "is defined twice", tag.span, previous));
            }
            return Ok(ty);
        }
        let (types, name) = (&mut self.unit.types, tag.map(|tag| tag.name));
        let ty = if kind == TagKind::Enum {
            types.enums.push(Enum { tag: name, kind: None, values: Vec::new() });
            types.intern(TypeKind::Enum(types.enums.len() as u32 - 1))
        } else {
            types.records.push(Record { tag: name, is_union: kind == TagKind::Union, layout: None });
            types.intern(TypeKind::Record(types.records.len() as u32 - 1))
        };
        if let Some(tag) = tag {
            self.tags.declare(tag.name, (ty, tag.span));
        }
        Ok(ty)
    }

    pub(super) fn record_type(&mut self, record: &RecordSpecifier, span: Span) -> Result<Type> {
        let kind = if record.is_union { TagKind::Union } else { TagKind::Struct };
        let mut ty = self.tagged_type(kind, record.tag, record.stands_alone, record.members.is_some())?;
        let (Some(members), TypeKind::Record(index)) = (&record.members, self.types().kind(ty)) else { return Ok(ty) };
        let mut attributes = Attributes::default();
        self.read_attributes(&record.attributes, &mut attributes, &mut ty)?;
        let mut fields = Vec::new();
        self.open_records.push(ty);
        for member in members {
            // A faulty member is left out, so that the others can still be used.
            self.member_declaration(member, &mut fields).ok();
        }
        self.open_records.pop();
        let mut by_name = FxHashMap::default();
        for (index, (field, span)) in fields.iter().enumerate() {
            let is_last = index + 1 == fields.len() && !record.is_union;
            if !is_last && matches!(self.types().kind(field.ty), TypeKind::Array(_, Length::Unknown)) {
                self.context.error(*span, "only the last member of a structure can be an array of unknown length");
            }
            let inner = self.types().layout(field.ty).filter(|_| field.name.is_none());
            let mut names: Vec<_> =
                inner.iter().flat_map(|layout| layout.by_name.keys().copied()).chain(field.name).collect();
            names.sort_unstable();
            for name in names {
                if let Some(previous) = by_name.insert(name, index) {
                    self.redeclared(name, "is the name of two members", *span, fields[previous].1);
                }
            }
        }
        let fields = fields
            .into_iter()
            .map(|(field, _)| FieldRequest { is_packed: field.is_packed || attributes.is_packed, ..field });
        let Attributes { align, may_alias, may_be_unused, .. } = attributes;
        let request = RecordRequest {
            fields: fields.collect(),
            is_union: record.is_union,
            align,
            pack: record.pack.or(self.context.options.pack_struct),
            may_alias,
        };
        let Some(layout) = self.types().lay_out(&request, by_name) else { return self.too_large(span) };
        self.unit.types.records[index as usize].layout = Some(layout);
        self.limit_depth(ty, span)?;
        self.types_that_may_be_unused.extend(may_be_unused.then_some(self.types().kind(ty)));
        Ok(ty)
    }

    fn member_declaration(&mut self, member: &Declaration, fields: &mut Vec<(FieldRequest, Span)>) -> Result<()> {
        let Declaration::Names(specifiers, declarators) = member else {
            self.declaration(member, &mut Vec::new());
            return Ok(());
        };
        let base = self.specified(specifiers).inspect_err(|_| self.mark_invalid(declarators))?;
        let is_unnamed = |record: &Record| record.tag.is_none() && self.types().variant(base.ty).typedef.is_none();
        let is_anonymous = self
            .types()
            .record(base.ty)
            .is_some_and(|record| is_unnamed(record) || self.context.options.ms_extensions && record.layout.is_some());
        if declarators.is_empty() && is_anonymous {
            let Attributes { align, is_packed, .. } = base.attributes;
            fields.push((FieldRequest { name: None, ty: base.ty, width: None, align, is_packed }, specifiers.span));
        } else if declarators.is_empty() {
            self.context.warn(specifiers.span, "missing-declarations", "this declares no member");
        }
        for declarator in declarators {
            let field = self.field(&base, declarator).inspect_err(|_| self.mark_invalid(declarators))?;
            fields.push((field, declarator.declarator.span));
        }
        Ok(())
    }

    fn field(&mut self, base: &Declared, member: &InitDeclarator) -> Result<FieldRequest> {
        let (name, span) = (member.declarator.name, member.declarator.span);
        let Declared { ty, attributes } = self.declared(base, &member.declarator)?;
        if self.types().is_variably_modified(ty) {
            return self.context.unsupported(span, "variable-length arrays as members");
        }
        if !self.types().is_complete(ty) && !self.types().is_array(ty) {
            return self
                .context
                .fail(span, format!("a member cannot have the incomplete or function type `{}`", self.show(ty)));
        }
        let mut width = None;
        if let Some(bits) = &member.bit_width {
            let Some(kind) = self.types().int_kind(ty).filter(|_| !ty.is_atomic()) else {
                return self.context.fail(span, format!("a bit-field cannot have the type `{}`", self.show(ty)));
            };
            let allowed = u32::from(name.is_some())..=if kind == IntKind::Bool { 1 } else { 8 * kind.size() };
            width = u32::try_from(self.integer_constant(bits)?).ok().filter(|width| allowed.contains(width));
            if width.is_none() {
                return self
                    .context
                    .fail(bits.span, format!("this width must be from {} to {}", allowed.start(), allowed.end()));
            }
        }
        Ok(FieldRequest { name, ty, width, align: attributes.align, is_packed: attributes.is_packed })
    }

    pub(super) fn enum_type(&mut self, enumeration: &EnumSpecifier, span: Span) -> Result<Type> {
        let ty = self.tagged_type(TagKind::Enum, enumeration.tag, false, enumeration.enumerators.is_some())?;
        let (Some(enumerators), TypeKind::Enum(index)) = (&enumeration.enumerators, self.types().kind(ty)) else {
            return Ok(ty);
        };
        let mut attributes = Attributes::default();
        let mut in_mode = ty;
        self.read_attributes(&enumeration.attributes, &mut attributes, &mut in_mode)?;
        let mut values = Vec::with_capacity(enumerators.len());
        let mut next = 0;
        for (name, value) in enumerators {
            let value = value.as_ref().and_then(|value| self.integer_constant(value).ok()).unwrap_or(next);
            let kinds = [IntKind::Int, IntKind::UnsignedInt, IntKind::LongLong];
            let kind = kinds.into_iter().find(|kind| kind.holds(value)).unwrap_or(IntKind::UnsignedLongLong);
            self.declare_once(name.name, Binding::Enumerator(value, Type::integer(kind)), name.span).ok();
            values.push((name.name, value));
            next = value + 1;
        }
        let is_signed = values.iter().any(|&(_, value)| value < 0);
        let is_short = in_mode == ty && (attributes.is_packed || self.context.options.short_enums);
        let least = self.types().size(in_mode).filter(|_| !is_short).unwrap_or(1);
        let kinds = (least..=8).filter_map(|size| IntKind::of_size(size, is_signed));
        let Some(kind) = kinds.into_iter().find(|kind| values.iter().all(|&(_, value)| kind.holds(value))) else {
            return self.context.fail(span, "no integer type holds all the values of this enumeration");
        };
        // As in GCC, a constant too large for `int` ends up with the enumeration's own type.
        for ((name, _), &(_, value)) in
            enumerators.iter().zip(&values).filter(|(_, entry)| !IntKind::Int.holds(entry.1))
        {
            self.names.declare(name.name, (Binding::Enumerator(value, ty), name.span));
        }
        self.types_that_may_be_unused.extend(attributes.may_be_unused.then_some(TypeKind::Enum(index)));
        let completed = &mut self.unit.types.enums[index as usize];
        (completed.kind, completed.values) = (Some(kind), values);
        Ok(ty)
    }
}
