//! Which accesses may touch the same bytes.
//!
//! Three things tell them apart: a common base at different offsets; C's rules on types; and the *origin* of an
//! address, which is the one object that it was computed from. A slot or `restrict` parameter whose address never
//! goes anywhere that we cannot follow is reached by no other pointer, and by no callee.

use super::Cfg;
use crate::*;
use rustc_hash::FxHashSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// Not worked out yet, or made since the analysis: it may point anywhere.
    Unseen,
    Slot(Slot),
    Symbol(SymbolId),
    /// A `restrict` parameter, or the copy of a structure that was passed by value.
    Restrict(Value),
    /// Anything that has escaped.
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub struct Location {
    pub base: Value,
    pub offset: i32,
    /// `None` reaches any distance past the offset.
    pub size: Option<u32>,
    pub origin: Origin,
    class: AliasClass,
    member: Option<u16>,
}

impl Location {
    /// How far after its start `other` starts, if that is fixed.
    pub fn distance(&self, f: &Function, other: &Self) -> Option<i32> {
        let bases = match (&f[self.base].op, &f[other.base].op) {
            _ if self.base == other.base => 0,
            (Op::SlotAddr(x, from), Op::SlotAddr(y, to)) if x == y => to.wrapping_sub(*from),
            (Op::Addr(x, from), Op::Addr(y, to)) if x == y => to.wrapping_sub(*from),
            (Op::Const(from), Op::Const(to)) => to.wrapping_sub(*from) as i32,
            _ => return None,
        };
        Some(bases.wrapping_add(other.offset).wrapping_sub(self.offset))
    }

    /// With the bytes before it in its structure, which exist if it does.
    pub fn with_earlier_members(self) -> Self {
        let before = self.member.unwrap_or(0);
        Self {
            offset: self.offset.wrapping_sub(before.into()),
            size: self.size.map(|size| size + u32::from(before)),
            ..self
        }
    }

    /// The same bytes, as an access of any type may touch them.
    pub fn untyped(self) -> Self {
        Self { class: AliasClass::Any, member: None, ..self }
    }

    /// The distance to `other`, if it holds every byte of that.
    pub fn covers(&self, f: &Function, other: &Self) -> Option<i32> {
        let room = self.size?.checked_sub(other.size?)?;
        self.distance(f, other).filter(|&distance| u32::try_from(distance).is_ok_and(|distance| distance <= room))
    }
}

pub struct Aliases<'a> {
    module: &'a Module,
    origins: PrimaryMap<Value, Origin>,
    escaped: FxHashSet<Origin>,
}

impl<'a> Aliases<'a> {
    pub fn new(f: &Function, cfg: &Cfg, module: &'a Module) -> Self {
        let mut this = Self { module, origins: filled(f.values.len(), Origin::Unseen), escaped: Default::default() };
        for (value, _) in f.values.iter().filter(|(_, inst)| inst.op.is_constant()) {
            this.origins[value] = this.derive(f, value);
        }
        for (index, (&param, ty)) in (0..).zip(f.params().iter().zip(f.param_types())) {
            let is_restrict = f.attributes.restrict.contains(&index) || matches!(ty, Some(AbiType::Aggregate(_)));
            this.origins[param] = if is_restrict { Origin::Restrict(param) } else { Origin::Unknown };
        }
        // A value only ever moves down from `Unseen` through one object to `Unknown`, so this settles.
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &cfg.order {
                for &inst in &f[block].insts {
                    this.origins[inst] = merge(this.origins[inst], this.derive(f, inst));
                }
                for edge in f[block].terminator.edges() {
                    for (&param, &arg) in f[edge.block].params.iter().zip(&edge.args) {
                        let merged = merge(this.origins[param], this.origins[arg]);
                        let moved = std::mem::replace(&mut this.origins[param], merged) != merged;
                        changed |= moved && cfg.position[edge.block] <= cfg.position[block];
                    }
                }
            }
        }
        this.find_escapes(f, cfg);
        this
    }

    fn derive(&self, f: &Function, value: Value) -> Origin {
        let of = |index: usize| self.origin(f, f[value].args[index]);
        match f[value].op {
            Op::SlotAddr(slot, _) => Origin::Slot(slot),
            Op::Addr(id, _) => {
                // A linker script's symbol marks a place among other objects, and an alias is another object.
                let is_object = self.module[id].is_final() && matches!(self.module[id].definition, Definition::Data(_));
                if is_object && self.module[id].section.is_none() { Origin::Symbol(id) } else { Origin::Unknown }
            }
            Op::Copy => of(0),
            Op::Select => merge(of(1), of(2)),
            // Adding the distance between two objects leads out of the first.
            Op::Binary(Binary::Add) if f[value].args.iter().any(|&arg| self.is_distance(f, arg)) => Origin::Unknown,
            Op::Binary(Binary::Add) => match (of(0), of(1)) {
                (Origin::Unknown, origin) | (origin, Origin::Unknown) => origin,
                _ => Origin::Unknown,
            },
            Op::Binary(Binary::Sub) if is_number(f, f[value].args[1]) => of(0),
            _ => Origin::Unknown,
        }
    }

    fn is_distance(&self, f: &Function, value: Value) -> bool {
        f.as_binary(value, Binary::Sub).is_some_and(|(_, from)| self.origin(f, from) != Origin::Unknown)
    }

    fn find_escapes(&mut self, f: &Function, cfg: &Cfg) {
        let mut flows = |from: Value, to: Option<Value>| {
            let origin = self.origins[from];
            if origin != Origin::Unknown && to.is_none_or(|to| self.origins[to] != origin) {
                self.escaped.insert(origin);
            }
        };
        for &block in &cfg.order {
            for &inst in &f[block].insts {
                let addresses = match f[inst].op {
                    Op::Load(_) | Op::Store(_) | Op::MemSet(_) => 1,
                    Op::MemCopy(_) | Op::Compare(_) => 2,
                    _ => 0,
                };
                f[inst].args[addresses..].iter().for_each(|&arg| flows(arg, Some(inst)));
            }
            f[block].terminator.operands().iter().for_each(|&value| flows(value, None));
            for edge in f[block].terminator.edges() {
                edge.args.iter().zip(&f[edge.block].params).for_each(|(&arg, &param)| flows(arg, Some(param)));
            }
        }
    }

    pub fn origin(&self, f: &Function, value: Value) -> Origin {
        match self.origins.get(value) {
            Some(&origin) => origin,
            None if f[value].op.is_constant() => self.derive(f, value),
            None => Origin::Unseen,
        }
    }

    /// Works out the origin of a value that was made after the analysis, from those of its arguments.
    pub fn note(&mut self, f: &Function, value: Value) {
        while self.origins.len() <= value.index() {
            let next = Value::new(self.origins.len());
            let is_blind = f[next].args.iter().any(|&arg| self.origin(f, arg) == Origin::Unseen);
            let origin = if is_blind || f[next].op == Op::Param { Origin::Unseen } else { self.derive(f, next) };
            let is_lost = |&arg: &Value| self.origin(f, arg) != origin && self.is_private(self.origin(f, arg));
            self.origins.push(if f[next].args.iter().any(is_lost) { Origin::Unseen } else { origin });
        }
    }

    /// Whether only addresses with this origin reach the object.
    pub fn is_private(&self, origin: Origin) -> bool {
        matches!(origin, Origin::Slot(_) | Origin::Restrict(_)) && !self.has_escaped(origin)
    }

    pub fn has_escaped(&self, origin: Origin) -> bool {
        self.escaped.contains(&origin)
    }

    pub fn is_read_only(&self, location: &Location) -> bool {
        matches!(location.origin, Origin::Symbol(id) if self.module[id].read_only)
    }

    /// Whether it lies at a fixed place within a slot, or within an object of known size.
    pub fn is_within_object(&self, f: &Function, location: &Location) -> bool {
        let (size, start) = match f[location.base].op {
            Op::SlotAddr(_, start) | Op::Addr(_, start) => {
                (f.object_size(self.module, location.base).unwrap_or(0), start)
            }
            Op::Param => match f.params().iter().zip(f.param_types()).find(|it| *it.0 == location.base) {
                Some((_, Some(AbiType::Aggregate(aggregate)))) => (aggregate.size, 0),
                _ => return false,
            },
            _ => return false,
        };
        let start = i64::from(start) + i64::from(location.offset);
        start >= 0 && location.size.is_some_and(|own| start + i64::from(own) <= size.into())
    }

    fn bytes(&self, f: &Function, address: Value, size: Option<u32>) -> Location {
        let (base, offset) = match f[address].op {
            Op::Binary(Binary::Add) if let Some(offset) = f.int(f[address].args[1]) => {
                (f[address].args[0], offset as i32)
            }
            _ => (address, 0),
        };
        Location { base, offset, size, origin: self.origin(f, address), class: AliasClass::Any, member: None }
    }

    /// What a load or store touches, or what a block operation writes.
    pub fn location(&self, f: &Function, inst: Value) -> Option<Location> {
        match f[inst].op {
            Op::Load(access) | Op::Store(access) => {
                let bytes = self.bytes(f, f[inst].args[0], Some(access.scalar.bytes()));
                let offset = bytes.offset.wrapping_add(access.offset);
                Some(Location { offset, class: access.class, member: access.member, ..bytes })
            }
            Op::MemCopy(_) | Op::MemSet(_) => Some(self.bulk(f, inst, 0)),
            _ => None,
        }
    }

    fn bulk(&self, f: &Function, inst: Value, arg: usize) -> Location {
        self.bytes(f, f[inst].args[arg], f.bits(f[inst].args[2]).map(|size| size as u32))
    }

    pub fn may_overlap(&self, f: &Function, a: &Location, b: &Location) -> bool {
        if let Some(distance) = a.distance(f, b) {
            return (if distance >= 0 { a.size } else { b.size }).is_none_or(|size| distance.unsigned_abs() < size);
        }
        let is_typed = a.class != AliasClass::Any && b.class != AliasClass::Any;
        if is_typed && a.class != b.class || a.member.zip(b.member).is_some_and(|(a, b)| a != b) {
            return false;
        }
        match (a.origin, b.origin) {
            (Origin::Unseen, _) | (_, Origin::Unseen) => true,
            (Origin::Unknown, origin) | (origin, Origin::Unknown) => !self.is_private(origin),
            (a, b) => a == b,
        }
    }

    pub fn may_write(&self, f: &Function, inst: Value, location: &Location) -> bool {
        match self.location(f, inst) {
            _ if !f.writes(self.module, inst) || self.is_read_only(location) => false,
            Some(written) => self.may_overlap(f, &written, location),
            None => self.is_exposed_to(f, inst, location),
        }
    }

    pub fn may_read(&self, f: &Function, inst: Value, location: &Location) -> bool {
        match f[inst].op {
            Op::Load(_) => self.location(f, inst).is_some_and(|read| self.may_overlap(f, &read, location)),
            Op::MemCopy(_) => self.may_overlap(f, &self.bulk(f, inst, 1), location),
            Op::Store(_) | Op::MemSet(_) => false,
            _ => f.effects(self.module, inst) != Effects::None && self.is_exposed_to(f, inst, location),
        }
    }

    fn is_exposed_to(&self, f: &Function, inst: Value, location: &Location) -> bool {
        let is_hidden = matches!(location.origin, Origin::Slot(_)) || matches!(f[inst].op, Op::Call(_));
        !(is_hidden && self.is_private(location.origin))
    }
}

/// Whether `value` plainly is no address. An address less another is a distance, and has no origin.
fn is_number(f: &Function, value: Value) -> bool {
    matches!(f[value].op, Op::Const(_) | Op::Compare(_) | Op::Binary(Binary::Shl | Binary::Mul))
}

fn merge(a: Origin, b: Origin) -> Origin {
    match (a, b) {
        (Origin::Unseen, origin) | (origin, Origin::Unseen) => origin,
        _ if a == b => a,
        _ => Origin::Unknown,
    }
}
