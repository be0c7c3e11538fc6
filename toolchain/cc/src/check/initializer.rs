//! Initialisers (C17 6.7.9), flattened into a list of stores.
//!
//! Within each pair of braces, a stack of [`Level`]s tracks the subobject that the next value goes to. A designator
//! rebuilds the stack; a value without braces of its own descends to the first subobject that can take it.

use rustc_hash::FxHashMap;

use super::Checker;
use crate::context::Result;
use crate::source::Span;
use crate::syntax::{self, Designator};
use crate::tree::{Expr, ExprKind, Initializer, Store};
use crate::types::{Bits, IntKind, Length, Type, TypeKind};
use crate::{constant_list, limits};

type Items = [(Vec<Designator>, syntax::Initializer)];

/// Padding, or elements left out, that packed bytes may span.
const MOST_PACKED_GAP: u32 = 256;

#[derive(Clone, Copy)]
struct Subobject {
    ty: Type,
    offset: u32,
    bits: Option<Bits>,
}

/// An array or record, and the index of its element or field that is next.
struct Level {
    object: Subobject,
    index: usize,
}

/// A designator's range: the stores for its first element are repeated.
struct Repeat {
    stride: u32,
    more: u32,
}

#[derive(Default)]
struct Progress {
    initializer: Initializer,
    /// The member last initialised in each union, by the union's offset and kind.
    active: FxHashMap<(u32, TypeKind), usize>,
    is_static: bool,
    /// Whether the item lies within a designator's range, which copies its stores.
    is_repeated: bool,
    /// The bytes of the latest literals, which end at the extent and are not yet among the stores.
    packed: Vec<u8>,
}

impl Progress {
    /// Keeps a literal as mere bytes, if it lies just past all the others. Returns whether it did.
    fn pack(&mut self, offset: u32, size: u32, bits: u128) -> bool {
        // The optimiser makes use of the separate stores to a small automatic object.
        let is_bulk = self.is_static || self.initializer.stores.len() >= Initializer::MOST_UNPACKED;
        let Some(gap) = offset.checked_sub(self.initializer.extent).filter(|&gap| is_bulk && gap <= MOST_PACKED_GAP)
        else {
            return false;
        };
        if self.is_repeated || offset as usize > limits::INITIALISED_BYTES {
            return false;
        }
        self.packed.resize(self.packed.len() + gap as usize, 0);
        self.packed.extend_from_slice(&bits.to_le_bytes()[..size as usize]);
        self.initializer.extent = offset + size;
        true
    }

    /// As `pack`, for a bit-field, which may share the last packed byte.
    fn pack_field(&mut self, offset: u32, field: Bits, value: u128) -> bool {
        let (first, shift) = (offset + (field.position / 8) as u32, (field.position % 8) as u32);
        let (value, size) = ((value & ((1 << field.width) - 1)) << shift, (shift + field.width).div_ceil(8));
        match self.packed.last_mut() {
            Some(last) if first + 1 == self.initializer.extent => {
                *last = *last & !((((1_u128 << field.width) - 1) << shift) as u8) | value as u8;
                self.packed.extend_from_slice(&value.to_le_bytes()[1..size as usize]);
                self.initializer.extent = first + size;
                true
            }
            _ => self.pack(first, size, value),
        }
    }

    /// Stores the packed bytes, as a string.
    fn flush(&mut self) {
        if !self.packed.is_empty() {
            let (bytes, Initializer { values, stores, extent }) =
                (std::mem::take(&mut self.packed), &mut self.initializer);
            let size = bytes.len() as u32;
            stores.push(Store { offset: *extent - size, size, bits: None, value: Some(values.len()) });
            values.push(Expr { kind: ExprKind::String(bytes.into()), ty: Type::VOID, span: Span::default() });
        }
    }

    fn store(&mut self, store: Store) {
        self.flush();
        let size = store.bits.map_or(store.size, |bits| (bits.position + u64::from(bits.width)).div_ceil(8) as u32);
        self.initializer.extent = self.initializer.extent.max(store.offset + size);
        self.initializer.stores.push(store);
    }

    /// Forgets what earlier values put in these bytes.
    fn clear(&mut self, offset: u32, size: u32) {
        let size = size.min(self.initializer.extent.saturating_sub(offset));
        if size > 0 {
            self.store(Store { offset, size, bits: None, value: None });
        }
    }
}

impl Checker<'_> {
    /// Gives `ty` its length, if it is an array without one.
    pub(super) fn initializer(
        &mut self,
        ty: &mut Type,
        initializer: &syntax::Initializer,
        is_static: bool,
    ) -> Result<Initializer> {
        let span = initializer.span();
        let open_element =
            if let TypeKind::Array(element, Length::Unknown) = self.types().kind(*ty) { Some(element) } else { None };
        let sized = open_element.unwrap_or(*ty);
        if !self.types().is_complete(sized) || self.types().size(sized).is_none() {
            return self
                .context
                .fail(span, format!("`{}` has no fixed size, so it cannot be initialised", self.show(*ty)));
        }
        let mut progress = Progress { is_static, ..Progress::default() };
        let object = Subobject { ty: *ty, offset: 0, bits: None };
        let length = match initializer {
            syntax::Initializer::List(_, items) => self.braced(object, items, &mut progress)?,
            syntax::Initializer::Expr(expr) => {
                let value = self.expression(expr)?;
                if self.types().is_array(*ty) && !self.takes_whole(*ty, &value) {
                    return self.context.fail(span, "an array needs braces, or a string of its own kind of character");
                }
                self.store_value(object, value, &mut progress)?
            }
        };
        progress.flush();
        if let Some(element) = open_element {
            *ty = self.fixed_array(element, length as i128, span)?;
        }
        if !progress.is_static && Some(progress.initializer.extent) > self.types().size(*ty) {
            return self.context.fail(span, "only a static object can have values for a flexible array member");
        }
        Ok(progress.initializer)
    }

    pub(super) fn whole_initializer(&self, value: Expr) -> Initializer {
        let size = self.types().size(value.ty).unwrap_or(0);
        Initializer {
            values: vec![value],
            stores: vec![Store { offset: 0, size, bits: None, value: Some(0) }],
            extent: size,
        }
    }

    /// Whether `value` initialises all of an object of type `ty`, rather than its first part.
    fn takes_whole(&self, ty: Type, value: &Expr) -> bool {
        let types = self.types();
        match (types.kind(ty), types.kind(value.ty), &value.kind) {
            (TypeKind::Array(element, _), TypeKind::Array(character, _), ExprKind::String(_)) => {
                types.int_kind(element).is_some_and(|kind| kind != IntKind::Bool)
                    && types.size(element) == types.size(character)
            }
            (TypeKind::Array(..), ..) => false,
            (record @ TypeKind::Record(_), other, _) => record == other,
            _ => true,
        }
    }

    /// Returns the number of elements, for a string.
    fn store_value(&mut self, object: Subobject, value: Expr, progress: &mut Progress) -> Result<usize> {
        let (mut size, mut length) = (self.types().size(object.ty), 0);
        let value = if let (TypeKind::Array(element, _), ExprKind::String(bytes)) =
            (self.types().kind(object.ty), &value.kind)
        {
            let (element_size, needed) = (self.types().size(element).unwrap_or(1), bytes.len() as u32);
            if size.is_some_and(|size| size < needed - element_size) {
                self.context.warn(value.span, "excess-initializers", "this string is too long for its array");
            }
            progress.clear(object.offset, size.unwrap_or(needed));
            (size, length) = (Some(size.map_or(needed, |size| size.min(needed))), (needed / element_size) as usize);
            value
        } else {
            let value = self.loaded(value)?;
            self.assigned(value, object.ty, "initialisation")?
        };
        let literal = match value.kind {
            ExprKind::Integer(value) => Some(value as u128),
            ExprKind::Float(value) => Some(value.bits),
            _ => None,
        };
        let is_packed = literal.is_some_and(|value| match object.bits {
            Some(field) => progress.pack_field(object.offset, field, value),
            None => progress.pack(object.offset, size.unwrap_or(0), value),
        });
        if is_packed {
            return Ok(length);
        }
        let index = progress.initializer.values.len();
        progress.initializer.values.push(value);
        progress.store(Store { offset: object.offset, size: size.unwrap_or(0), bits: object.bits, value: Some(index) });
        Ok(length)
    }

    /// Returns the number of elements that the list reaches.
    fn braced(&mut self, object: Subobject, items: &Items, progress: &mut Progress) -> Result<usize> {
        if self.types().is_scalar(object.ty) {
            return self.braced_scalar(object, items, progress).map(|()| 0);
        }
        progress.clear(object.offset, self.types().size(object.ty).unwrap_or(0));
        let mut levels = vec![Level { object, index: 0 }];
        let mut length = 0;
        for (position, (designators, item)) in items.iter().enumerate() {
            match item {
                &syntax::Initializer::Expr(syntax::Expr { kind: syntax::ExprKind::ConstantList, span }) => {
                    length = length.max(self.constant_list(&mut levels, span, progress)?);
                }
                _ => match self.item_value(item)? {
                    Some(string)
                        if position == 0
                            && designators.is_empty()
                            && self.types().is_array(object.ty)
                            && self.takes_whole(object.ty, &string) =>
                    {
                        return self.store_value(object, string, progress);
                    }
                    value => length = length.max(self.item(&mut levels, designators, item, value, progress)?),
                },
            }
        }
        Ok(length)
    }

    /// Returns the number of elements that the braces have then reached.
    fn constant_list(&mut self, levels: &mut Vec<Level>, start: Span, progress: &mut Progress) -> Result<usize> {
        let (mut items, mut length) = (constant_list::Items::new(self.context, start), 0);
        let operations = self.operations;
        while let Some(item) = items.next().transpose()? {
            // Packed items leave no tree. Any other takes the room of a few nodes.
            self.operations = operations + 3 * (progress.initializer.stores.len() + progress.active.len());
            let value = self.item_value(&item)?;
            length = length.max(self.item(levels, &[], &item, value, progress)?);
            self.pack_integers(&mut items, levels.last_mut().expect("the braces have a level"), progress);
            length = length.max(levels[0].index);
        }
        Ok(length)
    }

    /// The short way for the usual list: plain integers that go to the next elements of an array, and draw no warning.
    fn pack_integers(&self, items: &mut constant_list::Items, level: &mut Level, progress: &mut Progress) {
        let TypeKind::Array(element, length) = self.types().kind(level.object.ty) else { return };
        let Some(size) = self.types().int_kind(element).filter(|&kind| kind != IntKind::Bool).map(IntKind::size) else {
            return;
        };
        let (end, limit) =
            (if let Length::Fixed(end) = length { end as usize } else { usize::MAX }, 1_i128 << (8 * size));
        while level.index < end
            && let Ok(offset) = u32::try_from(level.object.offset as usize + level.index * size as usize)
            && items
                .take_int(|value| (-limit..limit).contains(&value.into()) && progress.pack(offset, size, value as u128))
        {
            level.index += 1;
        }
    }

    fn item_value(&mut self, item: &syntax::Initializer) -> Result<Option<Expr>> {
        if let syntax::Initializer::Expr(expr) = item { self.expression(expr).map(Some) } else { Ok(None) }
    }

    /// Stores one item of a list. Returns the number of elements that the list has then reached.
    fn item(
        &mut self,
        levels: &mut Vec<Level>,
        designators: &[Designator],
        item: &syntax::Initializer,
        value: Option<Expr>,
        progress: &mut Progress,
    ) -> Result<usize> {
        let span = item.span();
        let repeats = self.designate(levels, designators, progress)?;
        let Some(target) = self.next_subobject(levels, value.as_ref(), progress, span)? else {
            self.context.warn(span, "excess-initializers", "there are more values than the object has room for");
            return Ok(0);
        };
        let was_repeated = progress.is_repeated;
        if !repeats.is_empty() {
            progress.flush();
            progress.is_repeated = true;
        }
        let first_store = progress.initializer.stores.len();
        match (value, item) {
            (Some(value), _) => self.store_value(target, value, progress)?,
            (None, syntax::Initializer::List(_, items)) => self.braced(target, items, progress)?,
            (None, syntax::Initializer::Expr(_)) => unreachable!("an expression has a value"),
        };
        progress.is_repeated = was_repeated;
        self.repeat(&repeats, target, first_store, progress, span)?;
        let length = levels[0].index + 1;
        self.advance(levels.last_mut().expect("the braces have a level"));
        Ok(length)
    }

    fn braced_scalar(&mut self, object: Subobject, items: &Items, progress: &mut Progress) -> Result<()> {
        match items.first() {
            None => {
                _ = self.store_value(object, super::expression::integer(0, Type::INT, Span::default()), progress)?
            }
            Some((_, syntax::Initializer::List(_, inner))) => self.braced_scalar(object, inner, progress)?,
            Some((designators, syntax::Initializer::Expr(expr))) => {
                if !designators.is_empty() {
                    return self.context.fail(
                        expr.span,
                        format!("`{}` has no members or elements to designate", self.show(object.ty)),
                    );
                }
                if items.len() > 1 {
                    self.context.warn(expr.span, "excess-initializers", "a scalar takes only one value");
                }
                let value = self.expression(expr)?;
                self.store_value(object, value, progress)?;
            }
        }
        Ok(())
    }

    fn advance(&self, level: &mut Level) {
        let is_union = self.types().record(level.object.ty).is_some_and(|record| record.is_union);
        level.index = if is_union { usize::MAX / 2 } else { level.index + 1 };
    }

    /// The element or field that a level is at, passing over unnamed bit-fields. `None` if it is full.
    fn current(&self, level: &mut Level, progress: &mut Progress, span: Span) -> Result<Option<Subobject>> {
        let (Subobject { ty, offset, .. }, types) = (level.object, self.types());
        if let TypeKind::Array(element, length) = types.kind(ty) {
            if matches!(length, Length::Fixed(length) if level.index >= length as usize) {
                return Ok(None);
            }
            let size = u64::from(types.size(element).unwrap_or(0));
            let start = u64::from(offset) + size * level.index as u64;
            return if start + size > limits::OBJECT_BYTES {
                self.too_large(span)
            } else {
                Ok(Some(Subobject { ty: element, offset: start as u32, bits: None }))
            };
        }
        let fields = types.layout(ty).map_or(&[][..], |layout| &layout.fields);
        while fields.get(level.index).is_some_and(|field| field.name.is_none() && field.bits.is_some()) {
            level.index += 1;
        }
        let Some(field) = fields.get(level.index) else { return Ok(None) };
        let is_union = types.record(ty).is_some_and(|record| record.is_union);
        if is_union
            && progress.active.insert((offset, types.kind(ty)), level.index).is_some_and(|before| before != level.index)
        {
            progress.clear(offset, types.size(ty).unwrap_or(0));
        }
        Ok(Some(Subobject { ty: field.ty, offset: offset + field.offset, bits: field.bits }))
    }

    /// Where the next value goes, or the next list if there is no `value`.
    fn next_subobject(
        &self,
        levels: &mut Vec<Level>,
        value: Option<&Expr>,
        progress: &mut Progress,
        span: Span,
    ) -> Result<Option<Subobject>> {
        let mut has_descended = false;
        loop {
            match self.current(levels.last_mut().expect("the braces have a level"), progress, span)? {
                Some(object) if value.is_none_or(|value| self.takes_whole(object.ty, value)) => {
                    return Ok(Some(object));
                }
                Some(object) => {
                    levels.push(Level { object, index: 0 });
                    has_descended = true;
                }
                None if levels.len() == 1 => return Ok(None),
                None => {
                    levels.pop();
                    self.advance(levels.last_mut().expect("one is left"));
                    // As in GCC, an empty structure or array uses up the value.
                    if has_descended {
                        return Ok(None);
                    }
                }
            }
        }
    }

    /// Sets the levels to what the designators name; for a range, to its last element.
    fn designate(
        &mut self,
        levels: &mut Vec<Level>,
        designators: &[Designator],
        progress: &mut Progress,
    ) -> Result<Vec<Repeat>> {
        let mut repeats = Vec::new();
        let descend = |this: &Self, levels: &mut Vec<Level>, progress: &mut Progress, span| {
            let object = this.current(levels.last_mut().expect("the braces have a level"), progress, span)?;
            levels.push(Level { object: object.expect("a designator chose it"), index: 0 });
            Ok(())
        };
        for (position, designator) in designators.iter().enumerate() {
            let span = match designator {
                Designator::Member(member) => member.span,
                Designator::Index(index, _) => index.span,
            };
            if position == 0 {
                levels.truncate(1);
            } else {
                descend(self, levels, progress, span)?;
            }
            loop {
                let level = levels.last_mut().expect("the braces have a level");
                match designator {
                    Designator::Index(first, last) => {
                        repeats.extend(self.designate_element(level, first, last.as_ref())?)
                    }
                    &Designator::Member(member) => {
                        let (index, field) = self.find_field(level.object.ty, member)?;
                        level.index = index;
                        if field.name.is_none() {
                            descend(self, levels, progress, span)?;
                            continue;
                        }
                    }
                }
                break;
            }
        }
        Ok(repeats)
    }

    fn designate_element(
        &mut self,
        level: &mut Level,
        first: &syntax::Expr,
        last: Option<&syntax::Expr>,
    ) -> Result<Option<Repeat>> {
        let TypeKind::Array(element, length) = self.types().kind(level.object.ty) else {
            return self
                .context
                .fail(first.span, format!("`{}` is not an array, so it has no index", self.show(level.object.ty)));
        };
        let low = self.integer_constant(first)?;
        let high = last.map_or(Ok(low), |last| self.integer_constant(last))?;
        let end = if let Length::Fixed(length) = length { length.into() } else { limits::OBJECT_BYTES };
        if low < 0 || low > high || high >= end.into() {
            return self.context.fail(first.span, "this index or range is not within the array");
        }
        level.index = high as usize;
        Ok((low < high).then(|| Repeat { stride: self.types().size(element).unwrap_or(0), more: (high - low) as u32 }))
    }

    /// Copies the stores from `first_store` on, which are for the last element of each range, to the others.
    fn repeat(
        &mut self,
        repeats: &[Repeat],
        target: Subobject,
        first_store: usize,
        progress: &mut Progress,
        span: Span,
    ) -> Result<()> {
        if repeats.is_empty() {
            return Ok(());
        }
        let mut stores = progress.initializer.stores.split_off(first_store);
        if !self.types().is_scalar(target.ty) {
            stores.insert(
                0,
                Store {
                    offset: target.offset,
                    size: self.types().size(target.ty).unwrap_or(0),
                    bits: None,
                    value: None,
                },
            );
        }
        for &Repeat { stride, more } in repeats.iter().rev() {
            self.range_elements += stores.len() as u64 * u64::from(more);
            if self.range_elements > limits::RANGE_ELEMENTS {
                return Err(self.context.fatal(
                    span,
                    format!("ranges give more than {} values, which is the limit", limits::RANGE_ELEMENTS),
                ));
            }
            let moved =
                |back: u32| stores.iter().map(move |store| Store { offset: store.offset - back * stride, ..*store });
            stores = (0..=more).rev().flat_map(moved).collect();
        }
        stores.into_iter().for_each(|store| progress.store(store));
        Ok(())
    }
}
