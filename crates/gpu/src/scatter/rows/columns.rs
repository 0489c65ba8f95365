//! How threads share the values of a row.

use gridwave_hal::{Formula, Layout, Shape, View};

use super::scatter::Rows;
use crate::builder::{Arguments, Bool, Int};
use crate::hooks::{Coordinates, Datum, Flat, Hook, arrays, is_in_vectors, layouts};

/// The most values of a row that a thread takes.
const MOST_VALUES: usize = 4;

/// The most neighbours along the last of `axes` that every array of `source` and the `target` can move
/// as one vector.
pub fn lanes_of(source: &Formula, target: &View, axes: &[usize]) -> usize {
    let (last, shape) = (axes[axes.len() - 1], &source.shape);
    let sources = [source];
    let moving = arrays(&sources, None).chain([(&target.layout, target.dtype)]);
    let moving = Vec::from_iter(moving.filter(|(layout, _)| layout.strides[last] != 0));
    let suits = |&lanes: &usize| {
        let is_vector = |&(layout, dtype): &(&Layout, _)| is_in_vectors(layout, dtype, axes, lanes);
        shape[last].is_multiple_of(lanes) && moving.iter().all(is_vector)
    };
    // A table's entries are read one by one, which neighbouring threads must do side by side.
    [4, 2].into_iter().find(suits).filter(|_| source.tables.is_empty()).unwrap_or(1)
}

/// The axes across the index's own. A thread takes a few places on them, each with a few lanes.
#[derive(Hash)]
pub struct Columns {
    space: Flat,
    /// The threads that take a row.
    pub threads: Int,
    pub lanes: usize,
    places: usize,
}

/// What the host knows of them.
pub struct Sharing {
    /// The index's own, and then those of the columns.
    pub axes: Shape,
    pub threads: usize,
}

/// Some lanes of a row, which the last threads of a row may lack.
pub struct Place {
    pub exists: Bool,
    columns: Coordinates,
}

impl Place {
    pub fn in_row(&self, row: Int) -> Coordinates {
        [row].into_iter().chain(self.columns.iter().copied()).collect()
    }
}

impl Columns {
    /// For `rows` and any `other` array that is read or written beside them. Neighbouring threads take
    /// at least `least_run` neighbouring values at once, if the rows have so many.
    pub fn bind(
        arguments: &mut Arguments<'_>,
        rows: &Rows<'_>,
        other: Option<&View>,
        may_use_vectors: bool,
        least_run: usize,
    ) -> (Self, Sharing) {
        let &Rows { bins, values, target, .. } = rows;
        let mut layouts = layouts([values], None);
        layouts.extend([target].into_iter().chain(other).map(|array| &array.layout));
        let across = (0..values.shape.len()).filter(|&axis| axis != bins.axis);
        let (space, width, mut axes) = Flat::bind(arguments, &values.shape, across, &layouts);
        axes.insert(0, bins.axis);
        let lanes = if may_use_vectors && width > 1 { lanes_of(values, target, &axes) } else { 1 };
        let places = (1_usize << (width / least_run).clamp(1, MOST_VALUES).ilog2()).div_ceil(lanes);
        let threads = width.div_ceil(lanes * places);
        let count = if width == 1 { Int::from(1) } else { arguments.index(threads) };
        (Self { space, threads: count, lanes, places }, Sharing { axes, threads })
    }

    /// The values of a row that one thread takes.
    pub fn each(&self) -> usize {
        self.lanes * self.places
    }

    /// Those of the thread with this `number` in its row, which may be past the last.
    pub fn of(&self, number: Int) -> Vec<Place> {
        let vectors = self.space.count / self.lanes;
        let place = |step: usize| {
            let vector = number + self.threads * step;
            let columns = self.space.coordinates(vector.min(vectors - 1) * self.lanes);
            Place { exists: number.lt(self.threads) & vector.lt(vectors), columns }
        };
        (0..self.places).map(place).collect()
    }
}

/// What `values` have at these `places` of a `row`.
pub fn read(values: &Hook, places: &[Place], row: Int) -> Vec<Datum> {
    places.iter().flat_map(|place| values.read_lanes(&place.in_row(row))).collect()
}
