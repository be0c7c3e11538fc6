//! Block copies and fills, and accesses that may be misaligned.

use super::Libcalls;
use crate::*;
use Binary::*;

pub fn lower_bulk(f: &mut Function, libcalls: &mut Libcalls) {
    let level = libcalls.options.level;
    edit::rewrite(f, |b, inst| {
        let (bulk, is_copy) = match b.function[inst].op {
            Op::MemCopy(bulk) => (bulk, true),
            Op::MemSet(bulk) => (bulk, false),
            _ => return None,
        };
        let args = b.function[inst].args.clone();
        let addresses = &args[..1 + usize::from(is_copy)];
        let is_aligned =
            level != Level::O0 && bulk.align < 4 && align_objects(&mut b.function, libcalls.module, addresses);
        let unit = if is_aligned { 4 } else { u64::from(bulk.align.min(4)) };
        let limit = match level {
            _ if bulk.volatile => 64,
            Level::Os if is_copy => 3,
            Level::Os => 6,
            _ => 16,
        };
        let byte = b.function.bits(args[1]).filter(|_| !is_copy);
        let size = b.function.bits(args[2]).filter(|size| size / unit + u64::from((size % unit).count_ones()) <= limit);
        let Some(size) = size.filter(|_| is_copy || byte.is_some()) else {
            let name = if is_copy { "memcpy" } else { "memset" };
            return Some(rule("bulk-by-call", libcalls.call_with(b, name, Effects::Any, Type::Void, &args)));
        };
        let mut moves = Vec::new();
        let mut offset = 0;
        while let Some(scalar) = [Scalar::I32, Scalar::U16, Scalar::U8]
            .into_iter()
            .find(|it| u64::from(it.bytes()) <= unit.min(size - offset))
        {
            moves.push(Access { offset: offset as i32, volatile: bulk.volatile, ..Access::new(scalar) });
            offset += u64::from(scalar.bytes());
        }
        // A few loads at a time, so that no store waits for its own.
        for group in moves.chunks(4) {
            let value = |b: &mut Builder, access: Access| match byte {
                Some(byte) => b.constant(Type::I32, u64::from_le_bytes([byte as u8; 8])),
                None => b.load(access, args[1]),
            };
            let values: Values = group.iter().map(|&access| value(b, access)).collect();
            group.iter().zip(values).for_each(|(&access, value)| b.store(access, args[0], value));
        }
        Some(rule("bulk-inline", inst))
    });
}

/// Aligns to words the objects that `addresses` are in, if that aligns all of them and is ours to decide.
fn align_objects(f: &mut Function, module: &mut Module, addresses: &[Value]) -> bool {
    let can_align = |&address: &Value| match f[address].op {
        Op::SlotAddr(_, offset) => offset % 4 == 0,
        Op::Addr(id, offset) => {
            let it = &module[id];
            offset % 4 == 0 && it.is_final() && it.section.is_none() && matches!(it.definition, Definition::Data(_))
        }
        _ => false,
    };
    if !addresses.iter().all(can_align) {
        return false;
    }
    for &address in addresses {
        match f[address].op {
            Op::SlotAddr(slot, _) => f[slot].align = f[slot].align.max(4),
            Op::Addr(id, _) => module[id].align = module[id].align.max(4),
            _ => {}
        }
    }
    true
}

/// Not every core can make a misaligned access, so these go a byte or a halfword at a time.
pub fn split_misaligned(f: &mut Function) {
    edit::rewrite(f, |b, inst| {
        let (Op::Load(access) | Op::Store(access)) = b.function[inst].op else { return None };
        let (unit, bytes) = (u32::from(access.align), access.scalar.bytes());
        if unit >= bytes || bytes > 4 {
            return None;
        }
        let (address, ty) = (b.function[inst].args[0], access.scalar.ty());
        let scalar = if unit == 1 { Scalar::U8 } else { Scalar::U16 };
        let parts = (0..bytes as i32).step_by(unit as usize);
        let parts =
            parts.map(|at| (Access { scalar, offset: access.offset.wrapping_add(at), ..access }, i64::from(8 * at)));
        if let Some(&value) = b.function[inst].args.get(1) {
            let value = crate::passes::promote::reinterpret(b, value, Type::I32);
            for (part, shift) in parts {
                let shifted = b.binary_imm(LShr, value, shift);
                b.store(part, address, shifted);
            }
            return Some(rule("misaligned-store", inst));
        }
        let zero = b.i32(0);
        let word = parts.fold(zero, |word, (part, shift)| {
            let loaded = b.load(part, address);
            let shifted = b.binary_imm(Shl, loaded, shift);
            b.binary(Or, word, shifted)
        });
        let value = crate::passes::promote::reinterpret(b, word, ty);
        Some(rule("misaligned-load", b.narrow(access.scalar, value)))
    });
}
