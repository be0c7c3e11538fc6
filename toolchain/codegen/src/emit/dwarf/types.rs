//! The entries for C's types.

use gimli::constants::*;
use tickrv_ir::debug::{Encoding, Member, TypeInfo, TypeRef, UnitInfo};

use super::entries::{Attributes, Entries, Value};
use crate::emit::put;

pub fn of_type<'a>(ty: TypeRef) -> Attributes<'a> {
    ty.map(|ty| (DW_AT_type, Value::Type(ty))).into_iter().collect()
}

fn named(name: &Option<String>) -> Attributes<'_> {
    name.iter().map(|name| (DW_AT_name, Value::Text(name))).collect()
}

fn with<'a>(mut attributes: Attributes<'a>, more: impl IntoIterator<Item = (DwAt, Value<'a>)>) -> Attributes<'a> {
    attributes.extend(more);
    attributes
}

fn size<'a>(bytes: u32) -> (DwAt, Value<'a>) {
    (DW_AT_byte_size, Value::Unsigned(bytes.into()))
}

fn encoded<'a>(encoding: Encoding) -> (DwAt, Value<'a>) {
    let code = match encoding {
        Encoding::Bool => DW_ATE_boolean,
        Encoding::Complex => DW_ATE_complex_float,
        Encoding::Float => DW_ATE_float,
        Encoding::Signed => DW_ATE_signed,
        Encoding::SignedChar => DW_ATE_signed_char,
        Encoding::Unsigned => DW_ATE_unsigned,
        Encoding::UnsignedChar => DW_ATE_unsigned_char,
    };
    (DW_AT_encoding, Value::Unsigned(code.0.into()))
}

fn member(member: &Member) -> Attributes<'_> {
    let place = match member.bit_size {
        Some(bits) => {
            vec![
                (DW_AT_bit_size, Value::Unsigned(bits.into())),
                (DW_AT_data_bit_offset, Value::Unsigned(member.bit_offset)),
            ]
        }
        None => vec![(DW_AT_data_member_location, Value::Unsigned(member.bit_offset / 8))],
    };
    with(with(named(&member.name), of_type(Some(member.ty))), place)
}

pub fn write(entries: &mut Entries, unit: &UnitInfo) {
    for (id, info) in unit.types.iter() {
        put!(entries.text, ".LDtype{}:", id.0);
        match *info {
            TypeInfo::Base { ref name, size: bytes, encoding } => {
                entries.leaf(DW_TAG_base_type, vec![(DW_AT_name, Value::Text(name)), size(bytes), encoded(encoding)]);
            }
            TypeInfo::Pointer(ty) => entries.leaf(DW_TAG_pointer_type, with(of_type(ty), [size(4)])),
            TypeInfo::Const(ty) => entries.leaf(DW_TAG_const_type, of_type(ty)),
            TypeInfo::Volatile(ty) => entries.leaf(DW_TAG_volatile_type, of_type(ty)),
            TypeInfo::Typedef { ref name, ty } => {
                entries.leaf(DW_TAG_typedef, with(of_type(ty), [(DW_AT_name, Value::Text(name))]));
            }
            TypeInfo::Array { element, count } => {
                entries.open(DW_TAG_array_type, of_type(Some(element)));
                entries.leaf(
                    DW_TAG_subrange_type,
                    count.map(|count| (DW_AT_count, Value::Unsigned(count.into()))).into_iter().collect(),
                );
                entries.close();
            }
            TypeInfo::Record { ref name, is_union, size: bytes, ref members } => {
                let tag = if is_union { DW_TAG_union_type } else { DW_TAG_structure_type };
                entries.open(tag, with(named(name), [bytes.map_or((DW_AT_declaration, Value::Flag), size)]));
                members.iter().for_each(|it| entries.leaf(DW_TAG_member, member(it)));
                entries.close();
            }
            TypeInfo::Enum { ref name, size: bytes, signed, ref values } => {
                let encoding = encoded(if signed { Encoding::Signed } else { Encoding::Unsigned });
                entries.open(DW_TAG_enumeration_type, with(named(name), [size(bytes), encoding]));
                for (name, value) in values {
                    entries.leaf(
                        DW_TAG_enumerator,
                        vec![(DW_AT_name, Value::Text(name)), (DW_AT_const_value, Value::Signed(*value))],
                    );
                }
                entries.close();
            }
            TypeInfo::Function { result, ref params, variadic } => {
                entries.open(DW_TAG_subroutine_type, with(of_type(result), [(DW_AT_prototyped, Value::Flag)]));
                params.iter().for_each(|&param| entries.leaf(DW_TAG_formal_parameter, of_type(Some(param))));
                if variadic {
                    entries.leaf(DW_TAG_unspecified_parameters, Vec::new());
                }
                entries.close();
            }
        }
    }
}
