//! How a tile's elements are shared among the threads of its workgroup.

use smallvec::smallvec;

use super::recipe::Geometry;
use crate::builder::{Bool, Complex, Int, thread};
use crate::hooks::Coordinates;

/// Which elements of a tile each thread holds: groups of `radix`, `span` apart along `dimension`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Distribution {
    pub dimension: usize,
    pub radix: usize,
    pub span: usize,
    /// Whether neighbouring threads take neighbouring lines.
    pub across: bool,
}

/// The elements of one butterfly.
pub struct Group {
    /// False for the threads left over in the last round, which repeat another's work in vain.
    pub is_active: Bool,
    /// The coordinates of the first element.
    pub first: Coordinates,
    pub values: Vec<Complex>,
}

impl Distribution {
    /// Each thread holds single elements, and neighbouring threads hold neighbours.
    pub fn linear(across: bool) -> Self {
        Self { dimension: 1, radix: 1, span: 1, across }
    }

    /// What a stage of this `radix` takes in.
    pub fn inputs(geometry: &Geometry, dimension: usize, radix: usize, across: bool) -> Self {
        Self { dimension, radix, span: geometry.extents[dimension] / radix, across }
    }

    /// The dimensions, from the one along which neighbouring threads differ.
    pub fn nesting(self, rank: usize) -> impl Iterator<Item = usize> {
        let lines = |is_here: bool| is_here.then_some(0);
        lines(self.across).into_iter().chain((1..rank).rev()).chain(lines(!self.across))
    }

    /// The group that `thread` holds in this `round`, without values.
    pub fn group(self, geometry: &Geometry, thread: Int, round: usize) -> Group {
        let extents = &geometry.extents;
        // The round's part of the index stays a constant for as long as it can, so that the rounds
        // share their divisions and their twiddle factors.
        let (mut rest, mut constant) = (thread, round * geometry.threads);
        let is_active = (rest + constant).lt(geometry.tile_len() / self.radix);
        let mut first: Coordinates = smallvec![Int::from(0); extents.len()];
        for dimension in self.nesting(extents.len()) {
            let count =
                extents[dimension] / if dimension == self.dimension { self.radix } else { 1 };
            if !constant.is_multiple_of(count) {
                rest = rest + std::mem::take(&mut constant);
            }
            first[dimension] = rest % count;
            (rest, constant) = (rest / count, constant / count);
        }
        let index = first[self.dimension];
        first[self.dimension] = index / self.span * (self.span * self.radix) + index % self.span;
        Group { is_active, first, values: Vec::new() }
    }

    /// The groups that the thread holds, one for each round.
    pub fn groups(self, geometry: &Geometry) -> Vec<Group> {
        let count = geometry.tile_len() / self.radix;
        let rounds = 0..count.div_ceil(geometry.threads);
        rounds.map(|round| self.group(geometry, thread(), round)).collect()
    }

    /// The coordinates of each element of `group`.
    pub fn members(self, group: &Group) -> impl Iterator<Item = Coordinates> + use<> {
        let first = group.first.clone();
        (0..self.radix).map(move |member| {
            let mut at = first.clone();
            at[self.dimension] = at[self.dimension] + member * self.span;
            at
        })
    }
}
