//! Indices that cannot be mistaken for each other.

/// Declares types of index, each of which indexes a `Vec` or a slice.
macro_rules! index {
    ($($(#[$about:meta])* $name:ident),*) => {$(
        $(#[$about])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub struct $name(pub u32);

        #[allow(dead_code)]
        impl $name {
            /// Stands for none, and is past the end of any list.
            pub const NONE: Self = Self(u32::MAX);

            /// The first `count`, in order.
            #[inline]
            pub fn all(count: usize) -> impl Iterator<Item = Self> + Clone {
                (0..count as u32).map(Self)
            }

            /// Each item of a list that this type indexes, with its index.
            #[inline]
            pub fn enumerate<I: IntoIterator>(list: I) -> impl Iterator<Item = (Self, I::Item)> {
                (0..).map(Self).zip(list)
            }

            #[inline]
            pub fn new(index: usize) -> Self {
                debug_assert!(u32::try_from(index).is_ok());
                Self(index as u32)
            }

            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        $crate::index!(@of $name, Vec<T>);
        $crate::index!(@of $name, [T]);
    )*};
    (@of $name:ident, $list:ty) => {
        impl<T> std::ops::Index<$name> for $list {
            type Output = T;

            #[inline]
            fn index(&self, id: $name) -> &T {
                &self[id.0 as usize]
            }
        }

        impl<T> std::ops::IndexMut<$name> for $list {
            #[inline]
            fn index_mut(&mut self, id: $name) -> &mut T {
                &mut self[id.0 as usize]
            }
        }
    };
}

pub(crate) use index;
