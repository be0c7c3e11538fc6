//! Where the members of structures and unions lie, by the psABI's rules and GCC's for packing.

use rustc_hash::FxHashMap;

use super::{Qualifiers, Type, Types};
use crate::limits;
use crate::names::Name;

pub struct Record {
    pub tag: Option<Name>,
    pub is_union: bool,
    /// `None` while the type is incomplete.
    pub layout: Option<Layout>,
}

pub struct Layout {
    pub fields: Vec<Field>,
    /// For each name, the field that has it, or the anonymous structure or union within which it lies.
    pub by_name: FxHashMap<Name, usize>,
    pub size: u32,
    pub align: u32,
    pub depth: u32,
    /// Whether it is a structure with no members, at any depth, but structures and bit-fields.
    pub is_all_structures: bool,
    pub may_alias: bool,
    /// Those of any member, at any depth.
    pub inner_qualifiers: Qualifiers,
}

#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub name: Option<Name>,
    pub ty: Type,
    /// In bytes. It is 0 for a bit-field, whose `bits` count from the start of the record.
    pub offset: u32,
    pub align: u32,
    pub bits: Option<Bits>,
}

#[derive(Clone, Copy, Debug)]
pub struct Bits {
    pub position: u64,
    pub width: u32,
    /// The bytes that an access may touch: those of the adjacent bit-fields, which are one memory location (C17 3.14).
    pub reach: (u32, u32),
}

pub struct FieldRequest {
    pub name: Option<Name>,
    pub ty: Type,
    pub width: Option<u32>,
    pub align: Option<u32>,
    pub is_packed: bool,
}

pub struct RecordRequest {
    pub fields: Vec<FieldRequest>,
    pub is_union: bool,
    pub align: Option<u32>,
    pub pack: Option<u32>,
    pub may_alias: bool,
}

impl Types {
    /// Fails if the record would be too large.
    pub fn lay_out(&self, request: &RecordRequest, by_name: FxHashMap<Name, usize>) -> Option<Layout> {
        let capped = |align: u32| request.pack.map_or(align, |pack| align.min(pack));
        let (mut end, mut align) = (0_u64, request.align.unwrap_or(1));
        let mut fields = Vec::with_capacity(request.fields.len());
        for &FieldRequest { name, ty, width, align: asked, is_packed } in &request.fields {
            let type_align = self.align(ty);
            let field_align = capped(asked.unwrap_or(1).max(if is_packed { 1 } else { type_align }));
            let type_bits = 8 * u64::from(self.size(ty).unwrap_or(0));
            let aligned = |position: u64, bytes: u32| position.next_multiple_of(8 * u64::from(bytes));
            let mut position = if request.is_union { 0 } else { end };
            match width {
                None => position = aligned(position, field_align),
                Some(0) => position = aligned(position, type_align),
                Some(width) => {
                    position = asked.map_or(position, |asked| aligned(position, capped(asked)));
                    let straddles = position % (8 * u64::from(type_align)) + u64::from(width) > type_bits;
                    if straddles && !is_packed && request.pack.is_none() {
                        position = aligned(position, type_align);
                    }
                }
            }
            if width.is_none() || name.is_some() {
                // `#pragma pack` takes the place of the attribute in what a bit-field asks of the whole.
                let is_overridden = width.is_some() && request.pack.is_some();
                align = align.max(if is_overridden { field_align.max(capped(type_align)) } else { field_align });
            }
            end = end.max(position + width.map_or(type_bits, u64::from));
            let bits = width.map(|width| Bits { position, width, reach: (0, 0) });
            let offset = if bits.is_some() { 0 } else { (position / 8) as u32 };
            fields.push(Field { name, ty, offset, align: field_align, bits });
        }
        let size =
            Some(end.div_ceil(8).next_multiple_of(align.into())).filter(|&size| size <= limits::OBJECT_BYTES)? as u32;
        find_reaches(&mut fields, size, request.is_union);
        let depth = 1 + fields.iter().map(|field| self.depth(field.ty)).max().unwrap_or(0);
        let inner_qualifiers = fields.iter().fold(Qualifiers::NONE, |all, field| all | self.all_qualifiers(field.ty));
        let is_structure = |field: &Field| self.layout(field.ty).is_some_and(|layout| layout.is_all_structures);
        let is_all_structures =
            !request.is_union && fields.iter().all(|field| field.bits.is_some() || is_structure(field));
        Some(Layout {
            fields,
            by_name,
            size,
            align,
            depth,
            is_all_structures,
            may_alias: request.may_alias,
            inner_qualifiers,
        })
    }

    fn all_qualifiers(&self, ty: Type) -> Qualifiers {
        let ty = self.innermost(ty);
        ty.qualifiers | self.layout(ty).map_or(Qualifiers::NONE, |layout| layout.inner_qualifiers)
    }

    pub fn has_const_part(&self, ty: Type) -> bool {
        self.all_qualifiers(ty).contains(Qualifiers::CONST)
    }

    pub fn has_volatile_part(&self, ty: Type) -> bool {
        self.all_qualifiers(ty).contains(Qualifiers::VOLATILE)
    }
}

fn find_reaches(fields: &mut [Field], size: u32, is_union: bool) {
    let start = |field: &Field| field.bits.map_or(field.offset, |bits| (bits.position / 8) as u32);
    let has_bits = |field: &Field| field.bits.is_some_and(|bits| bits.width > 0);
    let mut end = size;
    for run in fields.chunk_by_mut(|first, second| has_bits(first) && has_bits(second)).rev() {
        let reach = (start(&run[0]), end);
        run.iter_mut().filter_map(|field| field.bits.as_mut()).for_each(|bits| bits.reach = reach);
        end = if is_union { size } else { reach.0 };
    }
}
