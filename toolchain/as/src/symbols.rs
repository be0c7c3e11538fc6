//! The symbol table, and the values of symbols that are defined by one another.

use std::num::NonZeroU32;
use std::ops::{Index, IndexMut};
use std::rc::Rc;

use object::elf::{self, SymbolBind, SymbolType};
use rustc_hash::FxHashMap;

use crate::expression::{Operator, Value};
use crate::sections::{Distances, Position, Sections};
use crate::source::{Origin, shown};
use crate::{Fallible, limits};

/// Separates a numbered label's number from the count of its definitions, as in GNU's objects.
const INSTANCE_MARK: char = '\x02';

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SymbolId(NonZeroU32);

impl SymbolId {
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }

    fn at(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index as u32))
    }
}

#[derive(Clone, Debug, Default)]
pub enum Definition {
    #[default]
    Undefined,
    Label(Position),
    Equal(Value),
    Operation(Box<(Operator, Value, Value)>),
    Common {
        size: u32,
        alignment: u32,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Symbol {
    pub name: Option<Rc<[u8]>>,
    pub definition: Definition,
    /// Without one, a symbol is local if it is defined and global if not.
    pub binding: Option<SymbolBind>,
    pub kind: SymbolType,
    /// `st_other`.
    pub other: u8,
    /// Whether `.set` may give its name a new value.
    pub variable: bool,
    /// Whether its name has gone to a later value.
    pub superseded: bool,
    /// Where it was defined, or else first used.
    pub origin: Origin,
}

impl Symbol {
    pub fn is_defined(&self) -> bool {
        !matches!(self.definition, Definition::Undefined)
    }

    pub fn is_weak(&self) -> bool {
        self.binding == Some(elf::STB_WEAK)
    }

    pub fn position(&self) -> Option<Position> {
        if let Definition::Label(position) = self.definition { Some(position) } else { None }
    }

    /// The digits of a label such as `1:`.
    pub fn label_number(&self) -> Option<&[u8]> {
        let name = self.name.as_deref()?.strip_prefix(b".L")?;
        Some(&name[..name.iter().position(|&byte| byte == INSTANCE_MARK as u8)?])
    }

    pub fn shown(&self) -> String {
        shown(self.label_number().or(self.name.as_deref()).unwrap_or(b"."))
    }
}

/// `1:`, or `1$:`, which is known only up to the next named label.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct LocalLabel {
    pub number: u64,
    pub is_dollar: bool,
}

#[derive(Default)]
pub struct Symbols {
    all: Vec<Symbol>,
    by_name: FxHashMap<Rc<[u8]>, SymbolId>,
    /// How often each numbered label has been defined, and in which scope it was last.
    instances: FxHashMap<LocalLabel, (u32, u64)>,
    dollar_scope: u64,
    /// The text of each `.eqv`, which is read again at every use.
    formulas: FxHashMap<SymbolId, Rc<[u8]>>,
    /// What `.size` gave.
    pub sizes: FxHashMap<SymbolId, (Value, Origin)>,
    /// The aliases that `.weakref` made.
    pub weak_references: Vec<SymbolId>,
}

impl Index<SymbolId> for Symbols {
    type Output = Symbol;

    fn index(&self, id: SymbolId) -> &Symbol {
        &self.all[id.index()]
    }
}

impl IndexMut<SymbolId> for Symbols {
    fn index_mut(&mut self, id: SymbolId) -> &mut Symbol {
        &mut self.all[id.index()]
    }
}

impl Symbols {
    pub fn ids(&self) -> impl ExactSizeIterator<Item = SymbolId> + use<> {
        (0..self.all.len()).map(SymbolId::at)
    }

    pub fn add(&mut self, symbol: Symbol) -> SymbolId {
        self.all.push(symbol);
        SymbolId::at(self.all.len() - 1)
    }

    pub fn nameless(&mut self, definition: Definition) -> SymbolId {
        self.add(Symbol { definition, ..Symbol::default() })
    }

    pub fn find(&self, name: &[u8]) -> Option<SymbolId> {
        self.by_name.get(name).copied()
    }

    pub fn is_defined(&self, name: &[u8]) -> bool {
        self.find(name).is_some_and(|id| self[id].is_defined())
    }

    pub fn named(&mut self, name: &[u8], origin: Origin) -> SymbolId {
        self.find(name).unwrap_or_else(|| {
            let name: Rc<[u8]> = name.into();
            let id = self.add(Symbol { name: Some(name.clone()), origin, ..Symbol::default() });
            self.by_name.insert(name, id);
            id
        })
    }

    /// The latest definition of `label`, or the next one if `forward`.
    pub fn numbered(&mut self, label: LocalLabel, forward: bool, origin: Origin) -> Fallible<SymbolId> {
        let (number, dollar) = (label.number, if label.is_dollar { "$" } else { "" });
        match self.instances.get(&label).map_or(0, |&(count, _)| count) + u32::from(forward) {
            0 => Err(format!("there is no label `{number}:` before this")),
            instance => Ok(self.named(format!(".L{number}{dollar}{INSTANCE_MARK}{instance}").as_bytes(), origin)),
        }
    }

    pub fn define_numbered(&mut self, label: LocalLabel, definition: Definition, origin: Origin) -> Fallible {
        if label.is_dollar && self.is_in_scope(label) {
            return Err(format!("`{}$` is defined already", label.number));
        }
        let id = self.numbered(label, true, origin)?;
        let (count, scope) = self.instances.entry(label).or_default();
        (*count, *scope) = (*count + 1, self.dollar_scope);
        self[id].definition = definition;
        Ok(())
    }

    pub fn is_in_scope(&self, label: LocalLabel) -> bool {
        self.instances.get(&label).is_some_and(|&(_, scope)| scope == self.dollar_scope)
    }

    pub fn end_dollar_scope(&mut self) {
        self.dollar_scope += 1;
    }

    /// Earlier uses of a variable keep the value that it had then, so a new value gets a new symbol.
    pub fn define(&mut self, name: &[u8], definition: Definition, origin: Origin) -> Fallible<SymbolId> {
        let mut id = self.named(name, origin);
        // As in GNU as, a label may be put at one place twice.
        let is_repeat = matches!(definition, Definition::Label(position) if self[id].position() == Some(position));
        if self[id].is_defined() && !is_repeat {
            if !self[id].variable {
                return Err(format!("`{}` is defined already", shown(name)));
            }
            let successor = self.add(Symbol { variable: false, ..self[id].clone() });
            (self[id].superseded, self[id].binding) = (true, None);
            *self.by_name.get_mut(name).expect("it was just found") = successor;
            id = successor;
        }
        (self[id].definition, self[id].origin) = (definition, origin);
        Ok(id)
    }

    pub fn set_formula(&mut self, id: SymbolId, text: &[u8]) {
        self.formulas.insert(id, text.into());
    }

    pub fn formula(&self, id: SymbolId) -> Option<Rc<[u8]>> {
        self.formulas.get(&id).cloned()
    }

    /// What a use of the symbol stands for.
    pub fn value(&self, id: SymbolId) -> Value {
        match self[id].definition {
            Definition::Equal(value) if value.constant().is_some() && !self[id].is_weak() => value,
            _ => Value::symbol(id),
        }
    }

    /// `value` in terms of labels and undefined symbols alone, with the distances between labels worked out.
    pub fn flatten(&self, value: Value, sections: &Sections, distances: Distances) -> Fallible<Value> {
        let is_flat = |id| matches!(self[id].definition, Definition::Label(_) | Definition::Undefined);
        if value.minus.is_none() && value.plus.is_none_or(is_flat) {
            return Ok(value);
        }
        Flattener { symbols: self, sections, distances, known: FxHashMap::default() }.value(value, 0)
    }

    /// Why a flattened value is not a number.
    pub fn why_unknown(&self, flat: Value) -> String {
        let mut symbols = [flat.plus, flat.minus].into_iter().flatten().map(|id| &self[id]);
        match (symbols.clone().find(|symbol| !symbol.is_defined()), symbols.next(), symbols.next()) {
            (Some(symbol), ..) => format!("a constant is needed here, but `{}` is not defined yet", symbol.shown()),
            (_, Some(to), Some(from)) => {
                let (from, to) = (from.shown(), to.shown());
                format!("a constant is needed here, but the distance from `{from}` to `{to}` is not fixed")
            }
            (_, symbol, _) => {
                format!(
                    "a constant is needed here, but `{}` is an address",
                    symbol.map_or(String::new(), Symbol::shown)
                )
            }
        }
    }
}

struct Flattener<'a> {
    symbols: &'a Symbols,
    sections: &'a Sections,
    distances: Distances,
    /// Definitions may share parts, which would otherwise take exponential time. `None` marks those under way.
    known: FxHashMap<SymbolId, Option<Value>>,
}

impl Flattener<'_> {
    fn value(&mut self, value: Value, depth: usize) -> Fallible<Value> {
        let plus = self.symbol(value.plus, depth)?;
        let minus = self.symbol(value.minus, depth)?;
        self.add(Value { offset: plus.offset.wrapping_add(value.offset), ..plus }, minus.negated())
    }

    fn symbol(&mut self, id: Option<SymbolId>, depth: usize) -> Fallible<Value> {
        let Some(id) = id else { return Ok(Value::default()) };
        let (operator, left, right) = match &self.symbols[id].definition {
            Definition::Equal(value) if value.constant().is_some() => return Ok(*value),
            Definition::Equal(value) => (Operator::Add, *value, Value::default()),
            Definition::Operation(operation) => **operation,
            _ => return Ok(Value::symbol(id)),
        };
        match self.known.get(&id) {
            Some(&Some(value)) => return Ok(value),
            None if depth < limits::DEFINITION_DEPTH => self.known.insert(id, None),
            seen => return Err(self.endless(id, seen.is_some())),
        };
        let (left, right) = (self.value(left, depth + 1)?, self.value(right, depth + 1)?);
        let value = self.operate(operator, left, right)?;
        self.known.insert(id, Some(value));
        Ok(value)
    }

    #[inline(never)]
    fn endless(&self, id: SymbolId, is_circle: bool) -> String {
        if is_circle {
            return format!("`{}` is defined in terms of itself", self.symbols[id].shown());
        }
        format!("this value waits on a chain of more than {} others", limits::DEFINITION_DEPTH)
    }

    #[inline(never)]
    fn operate(&self, operator: Operator, left: Value, right: Value) -> Fallible<Value> {
        let number = |value: Value| value.constant().ok_or_else(|| self.symbols.why_unknown(value));
        let (left, right) = match operator {
            Operator::Add => return self.add(left, right),
            Operator::Subtract => return self.add(left, right.negated()),
            _ if operator.compares() && left.plus.is_some() && right.plus.is_some() => {
                match self.add(left, right.negated())?.constant() {
                    Some(difference) => (difference, 0),
                    // Macros compare register names this way: two different symbols are simply unequal.
                    None if matches!(operator, Operator::Equal | Operator::NotEqual) => (1, 0),
                    None => (number(left)?, number(right)?),
                }
            }
            Operator::Equal | Operator::NotEqual if left.constant().is_some() != right.constant().is_some() => {
                let address = if left.constant().is_some() { right } else { left };
                if address.minus.is_some() { (number(address)?, 0) } else { (1, 0) }
            }
            _ => (number(left)?, number(right)?),
        };
        operator.apply(left, right).map(Value::number)
    }

    #[inline(never)]
    fn add(&self, left: Value, right: Value) -> Fallible<Value> {
        let (mut pluses, mut minuses) = ([left.plus, right.plus], [left.minus, right.minus]);
        let mut offset = left.offset.wrapping_add(right.offset);
        for plus in &mut pluses {
            for minus in &mut minuses {
                if let Some(distance) = plus.zip(*minus).and_then(|(to, from)| self.distance(from, to)) {
                    (*plus, *minus, offset) = (None, None, offset.wrapping_add(distance));
                }
            }
        }
        let first = Value { plus: pluses[0], minus: minuses[0], offset };
        let sum = first.sum(Value { plus: pluses[1], minus: minuses[1], offset: 0 });
        sum.ok_or_else(|| "no relocation can express a sum of two addresses".to_owned())
    }

    fn distance(&self, from: SymbolId, to: SymbolId) -> Option<i64> {
        if from == to {
            return Some(0);
        }
        self.sections.distance(self.symbols[from].position()?, self.symbols[to].position()?, self.distances)
    }
}
