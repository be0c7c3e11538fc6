//! Typed indices, and enumerations with names.

use cranelift_entity::{EntityRef, PrimaryMap};

/// Declares an index type.
macro_rules! entity {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub struct $name(pub u32);
        cranelift_entity::entity_impl!($name);
    };
}
pub(crate) use entity;

entity!(
    /// An instruction, a block parameter or a constant. An instruction and its result are the same thing.
    Value
);
entity!(Block);
entity!(
    /// A fixed-size piece of a function's stack frame.
    Slot
);
entity!(SymbolId);

/// A map with the same `value` for each of `len` keys.
pub fn filled<K: EntityRef, V: Clone>(len: usize, value: V) -> PrimaryMap<K, V> {
    vec![value; len].into()
}

/// Declares an enumeration whose variants have names in the text form.
macro_rules! named {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal),* $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name { $($(#[$doc])* $variant),* }

        impl $name {
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $text),* }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($text => Some(Self::$variant),)* _ => None }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.name())
            }
        }
    };
}
pub(crate) use named;
