//! Draws particles through a B-spline window.

use gridwave_hal::scatter::{GridAxis, Window};

use super::canvas::Frame;
use super::draw::Painter;
use super::records::{RecordSlice, Word};
use crate::simd::vectorise;

/// Calls a function that is generic over a type, the number of axes and a window's width.
macro_rules! by_shape {
    ($rank:expr, $width:expr, $function:ident::<$type:ty> $arguments:tt) => {
        by_shape!(@ $rank, $width, $function, $type, $arguments;
            (1 1) (1 2) (1 3) (1 4) (2 1) (2 2) (2 3) (2 4) (3 1) (3 2) (3 3) (3 4))
    };
    (@ $rank:expr, $width:expr, $function:ident, $type:ty, $arguments:tt;
     $(($r:literal $w:literal))*) => {
        match ($rank, $width) {
            $(($r, $w) => $function::<$type, $r, $w> $arguments,)*
            shape => unreachable!("no window has the rank and width {shape:?}"),
        }
    };
}
pub(super) use by_shape;

/// A window on each of three axes, of which a grid has the last.
#[derive(Clone, Copy, Default)]
pub(super) struct Spline {
    /// For each power, the coefficient of each cell.
    terms: [[[f64; 4]; 4]; 3],
    least_share: [f64; 3],
}

impl Spline {
    pub fn new(window: Window, axes: &[GridAxis]) -> Self {
        let mut spline = Self::default();
        for (axis, &GridAxis { derivative, .. }) in (3 - axes.len()..).zip(axes) {
            for (cell, terms) in window.polynomials(derivative).enumerate() {
                (0..4).for_each(|power| spline.terms[axis][power][cell] = terms[power]);
            }
            spline.least_share[axis] = if derivative == 0 { 0.0 } else { f64::MIN };
        }
        spline
    }

    #[inline(always)]
    pub fn shares<const WIDTH: usize>(&self, axis: usize, fraction: f64) -> [f64; WIDTH] {
        let (mut shares, terms, least) = ([0.0; WIDTH], &self.terms[axis], self.least_share[axis]);
        for (cell, share) in shares.iter_mut().enumerate() {
            let mut sum = terms[WIDTH - 1][cell];
            for power in (0..WIDTH - 1).rev() {
                sum = sum * fraction + terms[power][cell];
            }
            *share = if sum > least { sum } else { least };
        }
        shares
    }

    /// Where the window at some `anchors` starts in a box, and its shares on each axis.
    #[inline(always)]
    pub fn stencil<T: Word, const RANK: usize, const WIDTH: usize>(
        &self,
        frame: &Frame,
        anchors: &[T],
    ) -> (usize, [[f64; WIDTH]; 3]) {
        let (mut start, mut shares) = (0, [[1.0; WIDTH]; 3]);
        for axis in 3 - RANK..3 {
            let (cell, fraction) = anchors[axis + RANK - 3].anchor();
            start += (cell - frame.least_anchor[axis]) * frame.strides()[axis];
            shares[axis] = self.shares(axis, fraction);
        }
        (start, shares)
    }
}

pub(super) struct WindowPainter {
    pub window: Window,
    pub spline: Spline,
    pub rank: usize,
}

impl<T: Word> Painter<T> for WindowPainter {
    fn nanoseconds(&self) -> usize {
        3 + self.window.width().pow(self.rank as u32) / 3
    }

    fn workspace(&self) -> usize {
        0
    }

    fn paint(
        &self,
        _: usize,
        frame: &Frame,
        records: RecordSlice<T>,
        sums: &mut [f64],
        _: &mut [f32],
    ) {
        by_shape!(self.rank, self.window.width(), paint::<T>(self.spline, frame, records, sums));
    }
}

fn paint<T: Word, const RANK: usize, const WIDTH: usize>(
    spline: Spline,
    frame: &Frame,
    RecordSlice { words: records, stride }: RecordSlice<T>,
    sums: &mut [f64],
) {
    let (strides, channel, frame) = (frame.strides(), frame.len(), *frame);
    let (planes, rows) = (if RANK > 2 { WIDTH } else { 1 }, if RANK > 1 { WIDTH } else { 1 });
    let reach = (planes - 1) * strides[0] + (rows - 1) * strides[1] + WIDTH;
    vectorise(
        #[inline(always)]
        move || {
            for record in records.chunks_exact(stride) {
                let (anchors, weights) = record.split_at(RANK);
                let (mut start, shares) = spline.stencil::<T, RANK, WIDTH>(&frame, anchors);
                for &weight in weights {
                    let cells = sums[start..][..reach].as_mut_ptr();
                    for i in 0..planes {
                        let weight = weight.into() * shares[0][i];
                        for j in 0..rows {
                            let (first, weight) =
                                (i * strides[0] + j * strides[1], weight * shares[1][j]);
                            // SAFETY: the last row ends at `reach`.
                            let row = unsafe { &mut *cells.add(first).cast::<[f64; WIDTH]>() };
                            *row = std::array::from_fn(|k| row[k] + weight * shares[2][k]);
                        }
                    }
                    start += channel;
                }
            }
        },
    );
}
