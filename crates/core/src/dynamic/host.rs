//! Arrays in a Rust program's own memory: its vectors, and what it lends for one call.

use gridwave_hal::{Borrowed, Buffer, DType, Layout, View};

use super::tensor::Tensor;
use super::transfer::require_filled;
use crate::error::{invalid, require};
use crate::{Device, Element, Result};

impl Tensor {
    pub(crate) fn from_vec<T: Element>(
        data: Vec<T>,
        shape: &[usize],
        device: &Device,
    ) -> Result<Self> {
        if !device.is_cpu() {
            return Self::from_bytes(bytemuck::cast_slice(&data), T::DTYPE, shape, device);
        }
        require_filled(data.len(), shape)?;
        Ok(Self::new(View::contiguous(gridwave_cpu::from_vec(data), T::DTYPE, shape), device))
    }

    pub(crate) fn into_vec<T: Element>(mut self) -> Result<Vec<T>> {
        let layout = &self.view.layout;
        if self.device.is_cpu() && layout.is_contiguous() && layout.offset == 0 {
            match gridwave_cpu::into_vec(self.view.buffer, layout.len()) {
                Ok(bits) => return Ok(T::from_downloaded(bits)),
                Err(buffer) => self.view.buffer = buffer,
            }
        }
        self.to_vec()
    }

    /// The elements of an array that no other library shares.
    pub(crate) fn as_slice<T: Element>(&self) -> Result<&[T]> {
        let Self { view: View { layout, .. }, device } = self;
        require!(
            device.is_cpu(),
            "the array is on {device}; use to_vec, or move it with to_device"
        );
        if layout.is_empty() {
            return Ok(&[]);
        }
        let bytes = self.host_bytes().ok_or_else(|| {
            let (shape, strides) = (&layout.shape, &layout.strides);
            invalid!(
                "shape {shape:?} with strides {strides:?} is not in C order; use to_vec, or eval it"
            )
        })?;
        // SAFETY: The elements are initialised. A write needs the only handle, and this one is borrowed.
        let bits = bytemuck::cast_slice(unsafe { &*bytes });
        T::from_bits_in_place(bits).ok_or_else(|| invalid!("a bool is neither 0 nor 1; use to_vec"))
    }

    /// The array on the CPU whose element with all indices zero is at `first`. Its `layout` has no
    /// offset.
    ///
    /// # Safety
    ///
    /// The elements must be valid while the result or anything that reads it lives, and writable
    /// with nothing else using them if it is written.
    #[inline]
    pub unsafe fn borrowed(first: *const u8, dtype: DType, mut layout: Layout) -> Self {
        let (span, size) = (layout.span(), dtype.size() as isize);
        let [start, end] = [span.start, span.end]
            .map(|at| first.expose_provenance().wrapping_add_signed(at * size));
        layout.offset = -span.start;
        // SAFETY: The caller's promise.
        let buffer = Buffer::Borrowed(unsafe { Borrowed::new(start..end) });
        Self { view: View { buffer, dtype, layout }, device: Device::cpu() }
    }

    /// Gives the elements of a slice the shape that is `due`, if that has as many.
    #[inline]
    pub(crate) fn unflatten(&mut self, due: &[usize]) {
        if due.len() != 1 && self.shape() == [due.iter().product()] {
            self.view.layout = Layout::contiguous(due);
        }
    }
}
