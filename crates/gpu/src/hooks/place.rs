//! From a thread's number to coordinates, and from coordinates to positions.

use gridwave_hal::{Formula, Layout, Shape, Sink};
use smallvec::SmallVec;

use crate::builder::{Arguments, Int};

/// A general kernel walks at least so many axes: those before and those after the one it works on.
const GENERAL_AXES: usize = 2;

/// One coordinate for each bound axis.
pub type Coordinates = SmallVec<[Int; 4]>;

/// The coordinates of a `lane`, from those of the first.
pub fn of_lane(first: &[Int], lane: usize) -> Coordinates {
    let mut at = Coordinates::from_slice(first);
    at.last_mut().into_iter().for_each(|last| *last = *last + lane);
    at
}

/// The layouts of every operand of `formulas` and of `sink`.
pub fn layouts<'a>(
    formulas: impl IntoIterator<Item = &'a Formula>,
    sink: Option<&'a Sink>,
) -> SmallVec<[&'a Layout; 8]> {
    let formulas = formulas.into_iter().chain(sink.map(|sink| &sink.callback));
    let operands = formulas.flat_map(|formula| &formula.operands).map(|operand| &operand.layout);
    operands.chain(sink.map(|sink| &sink.target.layout)).collect()
}

/// Some axes of an index space, walked in C order by one flat index.
///
/// Axes that every layout walks as one are merged, which saves a division each, and lets arrays of
/// many shapes share a kernel.
#[derive(Clone, Debug, Hash)]
pub struct Flat {
    /// The number of indices.
    pub count: Int,
    /// The length of each merged axis after the first.
    inner: Coordinates,
}

impl Flat {
    /// Walks `axes` of `shape`. Also gives the number of indices, and the axes to bind `layouts`
    /// along: the innermost of each merged run.
    pub fn bind(
        arguments: &mut Arguments<'_>,
        shape: &[usize],
        axes: impl IntoIterator<Item = usize>,
        layouts: &[&Layout],
    ) -> (Self, usize, Shape) {
        let (mut bound, mut lengths) = (Shape::new(), Shape::new());
        for axis in axes.into_iter().filter(|&axis| shape[axis] != 1) {
            let follows = |outer: usize, layout: &Layout| {
                layout.strides[outer] == layout.strides[axis] * shape[axis] as isize
            };
            let merges = bound.last().is_some_and(|&o| layouts.iter().all(|l| follows(o, l)));
            let outer = if merges { bound.pop().and(lengths.pop()) } else { None };
            bound.push(axis);
            lengths.push(outer.unwrap_or(1) * shape[axis]);
        }
        // An axis of length 1 may be any, as its coordinate is 0.
        while arguments.is_general && bound.len() < GENERAL_AXES && !shape.is_empty() {
            bound.push(0);
            lengths.push(1);
        }
        let count = lengths.iter().product();
        let inner = lengths.iter().skip(1).map(|&length| arguments.index(length)).collect();
        let count_argument = if bound.is_empty() { Int::from(1) } else { arguments.index(count) };
        (Self { count: count_argument, inner }, count, bound)
    }

    /// The coordinates of `index` along the bound axes. An index past the end gives the last ones,
    /// so that loads need no guard.
    pub fn coordinates(&self, index: Int) -> Coordinates {
        let mut at = Coordinates::new();
        if self.count.known().is_none() {
            let mut rest = index.min(self.count - 1);
            for &length in self.inner.iter().rev() {
                let outer = rest / length;
                at.push(rest - outer * length);
                rest = outer;
            }
            at.push(rest);
            at.reverse();
        }
        at
    }
}

/// A layout in a kernel. Strides of 0 and 1 are usually compiled in, and others are arguments.
#[derive(Clone, Debug, Hash)]
pub struct Place {
    offset: Int,
    strides: Coordinates,
}

impl Place {
    pub fn bind(arguments: &mut Arguments<'_>, layout: &Layout, axes: &[usize]) -> Self {
        let ty = Arguments::index_type(layout.span().end as usize);
        let offset = arguments.integer(ty, layout.offset as i64);
        let stride = |&axis: &usize| match layout.strides[axis] {
            stride @ (0 | 1) if !arguments.is_general => Int::constant(ty, stride as i64),
            stride if arguments.fixes_strides => Int::constant(ty, stride as i64),
            stride => arguments.integer(ty, stride as i64),
        };
        Self { offset, strides: axes.iter().map(stride).collect() }
    }

    /// The sum runs from the outermost axis, so that neighbouring elements share most of it.
    pub fn position(&self, at: &[Int]) -> Int {
        assert_eq!(at.len(), self.strides.len(), "one coordinate for each bound axis");
        let terms = at.iter().zip(&self.strides).map(|(&coordinate, &stride)| coordinate * stride);
        terms.fold(self.offset, |sum, term| sum + term)
    }
}
