//! The entries for C's types.

use tickrv_ir::debug::{Encoding, Member, TypeInfo, TypeRef, UnitInfo};

use super::entries::{Attribute as At, Attributes, Entries, Tag, Value};
use crate::emit::put;

pub fn of_type<'a>(ty: TypeRef) -> Attributes<'a> {
    ty.map(|ty| (At::Type, Value::Type(ty))).into_iter().collect()
}

fn named(name: &Option<String>) -> Attributes<'_> {
    name.iter().map(|name| (At::Name, Value::Text(name))).collect()
}

fn with<'a>(mut attributes: Attributes<'a>, more: impl IntoIterator<Item = (At, Value<'a>)>) -> Attributes<'a> {
    attributes.extend(more);
    attributes
}

fn size<'a>(bytes: u32) -> (At, Value<'a>) {
    (At::ByteSize, Value::Unsigned(bytes.into()))
}

fn encoded<'a>(encoding: Encoding) -> (At, Value<'a>) {
    let code = match encoding {
        Encoding::Bool => 2,
        Encoding::Complex => 3,
        Encoding::Float => 4,
        Encoding::Signed => 5,
        Encoding::SignedChar => 6,
        Encoding::Unsigned => 7,
        Encoding::UnsignedChar => 8,
    };
    (At::Encoding, Value::Unsigned(code))
}

fn member(member: &Member) -> Attributes<'_> {
    let place = match member.bit_size {
        Some(bits) => {
            vec![(At::BitSize, Value::Unsigned(bits.into())), (At::BitOffset, Value::Unsigned(member.bit_offset))]
        }
        None => vec![(At::MemberLocation, Value::Unsigned(member.bit_offset / 8))],
    };
    with(with(named(&member.name), of_type(Some(member.ty))), place)
}

pub fn write(entries: &mut Entries, unit: &UnitInfo) {
    for (id, info) in unit.types.iter() {
        put!(entries.text, ".LDtype{}:", id.0);
        match *info {
            TypeInfo::Base { ref name, size: bytes, encoding } => {
                entries.leaf(Tag::Base, vec![(At::Name, Value::Text(name)), size(bytes), encoded(encoding)]);
            }
            TypeInfo::Pointer(ty) => entries.leaf(Tag::Pointer, with(of_type(ty), [size(4)])),
            TypeInfo::Const(ty) => entries.leaf(Tag::Const, of_type(ty)),
            TypeInfo::Volatile(ty) => entries.leaf(Tag::Volatile, of_type(ty)),
            TypeInfo::Typedef { ref name, ty } => {
                entries.leaf(Tag::Typedef, with(of_type(ty), [(At::Name, Value::Text(name))]));
            }
            TypeInfo::Array { element, count } => {
                entries.open(Tag::Array, of_type(Some(element)));
                entries.leaf(
                    Tag::Subrange,
                    count.map(|count| (At::Count, Value::Unsigned(count.into()))).into_iter().collect(),
                );
                entries.close();
            }
            TypeInfo::Record { ref name, is_union, size: bytes, ref members } => {
                let tag = if is_union { Tag::Union } else { Tag::Structure };
                entries.open(tag, with(named(name), [bytes.map_or((At::Declaration, Value::Flag), size)]));
                members.iter().for_each(|it| entries.leaf(Tag::Member, member(it)));
                entries.close();
            }
            TypeInfo::Enum { ref name, size: bytes, signed, ref values } => {
                let encoding = encoded(if signed { Encoding::Signed } else { Encoding::Unsigned });
                entries.open(Tag::Enumeration, with(named(name), [size(bytes), encoding]));
                for (name, value) in values {
                    entries.leaf(
                        Tag::Enumerator,
                        vec![(At::Name, Value::Text(name)), (At::ConstValue, Value::Signed(*value))],
                    );
                }
                entries.close();
            }
            TypeInfo::Function { result, ref params, variadic } => {
                entries.open(Tag::SubroutineType, with(of_type(result), [(At::Prototyped, Value::Flag)]));
                params.iter().for_each(|&param| entries.leaf(Tag::Parameter, of_type(Some(param))));
                if variadic {
                    entries.leaf(Tag::UnspecifiedParameters, Vec::new());
                }
                entries.close();
            }
        }
    }
}
