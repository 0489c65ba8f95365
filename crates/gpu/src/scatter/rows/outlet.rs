//! Where the results of some rows reach their bins, by atomic operations.

use gridwave_hal::scatter::Combine;
use gridwave_hal::{BinaryOp, DType, Layout, View};

use super::columns::{Columns, Place, Sharing};
use super::fold::Fold;
use super::scatter::Rows;
use crate::builder::{Arguments, Int, Memory, Real, Type, select, when};
use crate::hooks::{self, Datum};

/// The target's elements, in the form that their atomic operation takes.
#[derive(Clone, Copy, Hash)]
enum Cells {
    Reals(Memory<Real>),
    Pairs(Memory<[Real; 2]>),
    Quads(Memory<[Real; 4]>),
    Integers(Memory<Int>),
    Extremes(Memory<Int>),
    /// They are overwritten, and any of the values may stay.
    Stored(Memory<Int>),
}

#[derive(Hash)]
pub struct Outlet {
    pub fold: Fold,
    pub columns: Columns,
    /// What each bin's sum is divided by.
    counts: Option<Memory<Int>>,
    cells: Cells,
    target: hooks::Place,
}

impl Outlet {
    /// Sums are first divided by any `counts`. The `least_run` is that of [`Columns::bind`].
    pub fn bind(
        arguments: &mut Arguments<'_>,
        rows: &Rows<'_>,
        counts: Option<&View>,
        least_run: usize,
    ) -> (Self, Sharing) {
        let (combine, dtype) = (rows.spec.combine, rows.values.dtype());
        let is_sum = matches!(combine, Combine::Add | Combine::Mean);
        let has_vectors = is_sum && dtype == DType::F32 && arguments.capabilities().vector_atomics;
        let (columns, sharing) = Columns::bind(arguments, rows, None, has_vectors, least_run);
        let (cells, layout) = Cells::bind(arguments, rows.target, combine, dtype, columns.lanes);
        let counts = counts.map(|counts| arguments.read(&counts.buffer, Type::U32));
        let target = hooks::Place::bind(arguments, &layout, &sharing.axes);
        (Self { fold: Fold { combine, dtype }, columns, counts, cells, target }, sharing)
    }

    /// The bits of the target's extremes in a `bin`. They are read beside the values, so that nothing
    /// waits for them later.
    pub fn look(&self, places: &[Place], bin: Int) -> Vec<Int> {
        let Cells::Extremes(cells) = self.cells else { return Vec::new() };
        places
            .iter()
            .map(|place| cells.load(self.target.position(&place.in_row(bin.max(0)))))
            .collect()
    }

    /// Only `f32` sums have several lanes.
    pub fn deliver(&self, bin: Int, places: &[Place], states: &[Int], seen: &[Int]) {
        let real = |state: Int| {
            let sum = self.fold.value(state);
            let count =
                |counts: Memory<Int>| Datum::Int(counts.load(bin).max(1)).cast(self.fold.dtype);
            self.counts.map_or(sum, |counts| sum.binary(BinaryOp::Div, count(counts))).real()
        };
        for (number, (place, states)) in
            places.iter().zip(states.chunks(self.columns.lanes)).enumerate()
        {
            let first = self.target.position(&place.in_row(bin));
            when(place.exists, || match self.cells {
                Cells::Reals(sums) => sums.accumulate(first, real(states[0])),
                Cells::Pairs(sums) => {
                    sums.accumulate(first / 2, std::array::from_fn(|lane| real(states[lane])))
                }
                Cells::Quads(sums) => {
                    sums.accumulate(first / 4, std::array::from_fn(|lane| real(states[lane])))
                }
                Cells::Integers(sums) => _ = sums.fetch_add(first, states[0]),
                Cells::Stored(cells) => cells.overwrite(first, states[0]),
                Cells::Extremes(cells) => {
                    let own = self.fold.value(states[0]).bits();
                    let key_of = |bits| self.fold.single(Datum::from_bits(bits, self.fold.dtype));
                    cells.update(first, seen[number], |old| {
                        select(key_of(old).lt(states[0]), own, old)
                    });
                }
            });
        }
    }
}

impl Cells {
    /// Also gives the target's layout in its binding.
    fn bind(
        arguments: &mut Arguments<'_>,
        target: &View,
        combine: Combine,
        dtype: DType,
        lanes: usize,
    ) -> (Self, Layout) {
        let bits = Fold { combine, dtype }.state_type();
        match (combine, dtype.precision(), lanes) {
            (Combine::Assign, ..) => arguments.array(target, bits, Self::Stored),
            (Combine::Min | Combine::Max, ..) => arguments.array(target, bits, Self::Extremes),
            (_, None, _) => arguments.array(target, bits, Self::Integers),
            (_, Some(precision), 1) => arguments.array(target, precision.into(), Self::Reals),
            (_, _, 2) => arguments.array(target, Type::F32, Self::Pairs),
            _ => arguments.array(target, Type::F32, Self::Quads),
        }
    }
}
