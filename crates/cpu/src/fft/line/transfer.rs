//! The two ends of the transform of one line.

use std::marker::PhantomData;
use std::slice;

use num_complex::Complex;

use crate::simd::Real;

/// Where a line is read and written, which is one place or two that are apart. The input is gone
/// once the output is taken, so they never alias.
pub(in crate::fft) struct Transfer<'a, T> {
    from: *const Complex<T>,
    to: *mut Complex<T>,
    len: usize,
    /// Multiplies the results.
    pub scale: T,
    borrow: PhantomData<&'a mut [Complex<T>]>,
}

impl<'a, T: Real> Transfer<'a, T> {
    pub(super) fn in_place(line: &'a mut [Complex<T>], scale: T) -> Self {
        let (len, to) = (line.len(), line.as_mut_ptr());
        Self { from: to, to, len, scale, borrow: PhantomData }
    }

    /// # Safety
    ///
    /// For `'a`, `len` values may be read at `from`, and nothing else uses as many at `to`. The
    /// lines are the same or apart.
    pub(in crate::fft) unsafe fn new(
        from: *const Complex<T>,
        to: *mut Complex<T>,
        len: usize,
        scale: T,
    ) -> Self {
        Self { from, to, len, scale, borrow: PhantomData }
    }

    pub(super) fn input(&self) -> &[Complex<T>] {
        // SAFETY: the promise to `new`, and the output has not been taken.
        unsafe { slice::from_raw_parts(self.from, self.len) }
    }

    /// The place for the results, with any contents.
    pub(super) fn into_output(self) -> &'a mut [Complex<T>] {
        // SAFETY: the promise to `new`, and nothing borrows the input any more.
        unsafe { slice::from_raw_parts_mut(self.to, self.len) }
    }

    /// The input unless it is in that place, and the place.
    pub(super) fn into_ends(self) -> (Option<&'a [Complex<T>]>, &'a mut [Complex<T>]) {
        // SAFETY: the promise to `new`, by which lines that differ are apart.
        let input =
            (self.from != self.to).then(|| unsafe { slice::from_raw_parts(self.from, self.len) });
        (input, self.into_output())
    }
}
