//! Typed indices, and the vectors that they index.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

pub trait Entity: Copy {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

macro_rules! entity {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub struct $name(pub u32);

        impl $crate::Entity for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }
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

/// A vector indexed by one kind of entity.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(transparent)]
pub struct Table<K, V>(Vec<V>, #[serde(skip)] PhantomData<K>);

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<K: Entity, V> Table<K, V> {
    pub fn filled(len: usize, value: V) -> Self
    where
        V: Clone,
    {
        Self(vec![value; len], PhantomData)
    }

    pub fn push(&mut self, value: V) -> K {
        self.0.push(value);
        K::new(self.0.len() - 1)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn get(&self, key: K) -> Option<&V> {
        self.0.get(key.index())
    }

    /// The entry for `key`, after lengthening the table with `filler` if it is too short.
    #[inline]
    pub fn grown(&mut self, key: K, filler: V) -> &mut V
    where
        V: Clone,
    {
        if key.index() >= self.0.len() {
            self.0.resize(key.index() + 1, filler);
        }
        &mut self.0[key.index()]
    }

    /// The keys at the time of the call. It does not borrow the table.
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = K> + use<K, V> {
        (0..self.0.len()).map(K::new)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (K, &V)> {
        self.0.iter().enumerate().map(|(index, value)| (K::new(index), value))
    }

    pub fn values(&self) -> std::slice::Iter<'_, V> {
        self.0.iter()
    }

    pub fn values_mut(&mut self) -> std::slice::IterMut<'_, V> {
        self.0.iter_mut()
    }

    pub fn into_values(self) -> std::vec::IntoIter<V> {
        self.0.into_iter()
    }
}

impl<K, V> FromIterator<V> for Table<K, V> {
    fn from_iter<I: IntoIterator<Item = V>>(values: I) -> Self {
        Self(values.into_iter().collect(), PhantomData)
    }
}

impl<K: Entity, V> Index<K> for Table<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, key: K) -> &V {
        &self.0[key.index()]
    }
}

impl<K: Entity, V> IndexMut<K> for Table<K, V> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut V {
        &mut self.0[key.index()]
    }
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
