//! The initialisation of automatic objects.

use super::function::Lowering;
use super::place::Place;
use crate::tree::{ExprKind, Initializer, Store};
use crate::types::{Qualifiers, Type};

/// An initialiser of more constants than this is copied from a read-only image.
const MOST_STORED_CONSTANTS: usize = 8;

impl Lowering<'_, '_> {
    pub fn initialize(&mut self, object: &Place, initializer: &Initializer) {
        let size = self.types.bytes(object.ty);
        if self.types.is_scalar(object.ty) {
            let value = self.value(&initializer.values[0]);
            return self.store_plain(object, value);
        }
        // Nothing is known of the types here: a union's member may be read as another.
        let object = &Place::new(object.address, object.ty, object.align).aliasing_all();
        if initializer.stores.len() > MOST_STORED_CONSTANTS
            && !self.unit.float_environment
            && (initializer.extent as usize <= 32 * initializer.stores.len()
                || initializer.stores.len() >= Initializer::MOST_UNPACKED)
            && let Ok(image) = self.unit.image(initializer, size)
        {
            let (data, extent) = (self.module.data(&image), initializer.extent.next_multiple_of(4).min(size));
            let symbol = self.module.constant(data, extent, object.align.min(4));
            let source = Place::new(self.builder.address(symbol, 0), Type::VOID, object.align.min(4));
            self.copy(object, &source, extent);
            return self.clear(object, extent, size - extent);
        }
        let mut values = vec![None; initializer.values.len()];
        let end_of =
            |end: u32, store: &Store| (store.offset == end && store.bits.is_none()).then_some(end + store.size);
        let covered = initializer.stores.iter().try_fold(0, end_of).unwrap_or(0);
        self.clear(object, covered, size - covered);
        let volatile =
            if self.types.has(object.ty, Qualifiers::VOLATILE) { Qualifiers::VOLATILE } else { Qualifiers::NONE };
        for &Store { offset, size, bits, value } in &initializer.stores {
            let Some(index) = value else {
                self.clear(object, offset, size);
                continue;
            };
            let expr = &initializer.values[index];
            if self.is_over_limit(expr.span) {
                return;
            }
            let mut target = object.part(offset, expr.ty);
            (target.bits, target.ty.qualifiers) = (bits, volatile);
            if matches!(expr.kind, ExprKind::String(_)) {
                let source = self.place(expr);
                self.copy(&target, &source, size);
            } else {
                let value = *values[index].get_or_insert_with(|| self.value(expr));
                self.store_plain(&target, value);
            }
        }
    }

    fn clear(&mut self, object: &Place, offset: u32, size: u32) {
        if size > 0 {
            let target = object.part(offset, object.ty);
            let (address, zero, bytes) = (self.address(&target), self.builder.i32(0), self.builder.i32(size as i32));
            self.builder.mem_set(self.bulk(&[&target]), address, zero, bytes);
        }
    }
}
