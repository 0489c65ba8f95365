//! The entries of an indexed scatter.

use std::ops::Range;

use gridwave_hal::Formula;
use gridwave_hal::scatter::Bins;

use super::entry::{Entry, no_key};
use crate::builder::{Arguments, Int, Type, select};
use crate::hooks::{Flat, Hook, layouts};
use crate::scatter::picker::Picker;

/// The entries of a scatter that may fall in one part of its target.
#[derive(Clone)]
pub struct Indexed {
    pub bins: Bins,
    pub values: Formula,
    /// Each entry's key, but for the term of its bin.
    pub keys: Formula,
    pub size: usize,
    /// The part's bins on the index's axis, and the distance between their keys.
    pub range: Range<usize>,
    pub stride: usize,
}

#[derive(Hash)]
pub struct IndexReader {
    space: Flat,
    pub picker: Picker,
    values: Hook,
    keys: Hook,
    /// The start and the length of [`Indexed::range`].
    range: [Int; 2],
    stride: Int,
}

impl Indexed {
    pub fn bind(&self, arguments: &mut Arguments<'_>) -> IndexReader {
        let (shape, layouts) =
            (&self.values.shape, layouts([&self.bins.index, &self.values, &self.keys], None));
        let (space, _, axes) = Flat::bind(arguments, shape, 0..shape.len(), &layouts);
        let ty = Arguments::index_type(self.size);
        IndexReader {
            space,
            picker: Picker::bind(arguments, &self.bins, self.size, &axes),
            values: Hook::bind(arguments, &self.values, &axes),
            keys: Hook::bind(arguments, &self.keys, &axes),
            range: [self.range.start, self.range.len()]
                .map(|end| arguments.integer(ty, end as i64)),
            stride: arguments.index(self.stride),
        }
    }

    /// The same entries, with a `change` to each of their formulas.
    pub fn mapped(&self, change: impl Fn(&Formula) -> Formula) -> Self {
        let bins = Bins { index: change(&self.bins.index), ..self.bins };
        Self {
            bins,
            values: change(&self.values),
            keys: change(&self.keys),
            range: self.range.clone(),
            ..*self
        }
    }
}

impl IndexReader {
    pub fn read(&self, position: Int) -> Entry {
        let (at, [start, len]) = (self.space.coordinates(position), self.range);
        let (exists, bin) = self.picker.pick(&at, start.ty());
        let is_here = exists & (bin - start).is_below(len);
        let within = select(is_here, (bin - start).cast(Type::I32), 0.into());
        let key = select(is_here, self.keys.read(&at).int() + within * self.stride, no_key());
        Entry { key, value: self.values.read(&at).words(), is_out_of_range: !exists }
    }
}
