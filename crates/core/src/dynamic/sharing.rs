//! Memory that is borrowed from another library, or lent to one.
//!
//! Such memory is never written in place by the API itself, which copies it first like any shared
//! storage. Only the methods that write *through* a [`Tensor`] change it.

use std::ops::Range;

use gridwave_hal::{DType, Foreign, Formula, Layout, Node, Op, Owner, Reuse, View};

use super::destination::Destination;
use super::tensor::Tensor;
use super::term::{Scope, Term};
use crate::error::{during, invalid, require};
use crate::shape::checked_len;
use crate::{Device, Result};

/// Another library's array.
pub struct Offer<'a> {
    /// Where it lies.
    pub device: &'a Device,
    /// The type of the elements.
    pub dtype: DType,
    /// The length of each axis.
    pub shape: &'a [usize],
    /// In elements, or none for C order.
    pub strides: Option<&'a [isize]>,
    /// Of the element whose indices are all zero.
    pub address: usize,
}

impl Offer<'_> {
    /// Whether the device can read the elements where they lie.
    pub fn is_aligned(&self) -> bool {
        let parts = if self.dtype.is_complex() && self.device.is_cpu() { 2 } else { 1 };
        self.address.is_multiple_of(self.dtype.size() / parts)
    }

    /// The array over that memory, which `owner` keeps alive until its `reuse`.
    ///
    /// # Safety
    ///
    /// While `owner` lives, every element must be initialised memory of the device.
    pub unsafe fn accept(&self, owner: Owner, reuse: Reuse) -> Result<Tensor> {
        let Self { device, dtype, shape, address, .. } = *self;
        during("array.from_dlpack", || {
            if checked_len(shape)? == 0 {
                let view = device.allocate(shape, dtype)?;
                return Ok(Tensor { view, device: device.clone() });
            }
            require!(address != 0 && self.is_aligned(), "the array is at {address:#x}; copy it");
            let (mut layout, addresses) = self.place().ok_or_else(|| {
                invalid!(
                    "the strides {:?} overflow in shape {shape:?}; copy the array",
                    self.strides
                )
            })?;
            // SAFETY: The caller vouches for the memory.
            let memory = unsafe { Foreign::new(addresses, owner, reuse) };
            let (buffer, start) = device.on_queue(|backend, queue| backend.adopt(queue, memory))?;
            buffer.add_alias();
            layout.offset += (start / dtype.size()) as isize;
            Ok(Tensor { view: View { buffer, dtype, layout }, device: device.clone() })
        })
    }

    /// The layout from the lowest element, and the addresses from there to the end of the highest.
    fn place(&self) -> Option<(Layout, Range<usize>)> {
        let (mut layout, size) = (Layout::contiguous(self.shape), self.dtype.size());
        let mut elements = 1_isize;
        for (axis, &length) in self.shape.iter().enumerate().filter(|(_, length)| **length > 1) {
            let stride = self.strides.map_or(layout.strides[axis], |strides| strides[axis]);
            let reach = stride.checked_mul(length as isize - 1)?;
            elements = elements.checked_add(reach.checked_abs()?)?;
            layout.offset -= reach.min(0);
            layout.strides[axis] = stride;
        }
        let bytes = elements.checked_mul(size as isize)? as usize;
        let start = self.address.checked_sub(layout.offset as usize * size)?;
        Some((layout, start..start.checked_add(bytes)?))
    }
}

/// An array's memory while another library can see it.
pub struct Loan {
    array: Tensor,
    address: usize,
}

impl Loan {
    /// The array that is lent.
    pub fn array(&self) -> &Tensor {
        &self.array
    }

    /// The address of the element whose indices are all zero.
    pub fn address(&self) -> usize {
        self.address
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.array.view.buffer.remove_alias();
    }
}

impl Tensor {
    /// Lets another library use the memory after the queue's work, unless the device hides its
    /// addresses.
    pub fn lend(&self) -> Result<Option<Loan>> {
        let View { buffer, dtype, layout } = &self.view;
        let Some(start) = self.device.backend().address(buffer) else { return Ok(None) };
        self.device.on_queue(|backend, queue| backend.lend(queue, buffer))?;
        buffer.add_alias();
        let offset = if layout.is_empty() { 0 } else { layout.offset as usize * dtype.size() };
        Ok(Some(Loan { array: self.clone(), address: start + offset }))
    }

    /// Lets the queue's allocator have the memory back for good, if it gave it. Returns what it gave,
    /// and the array's offset there in elements.
    pub fn hand_over(&self) -> Option<(Owner, usize)> {
        let View { buffer, layout, .. } = &self.view;
        let owner = self.device.on_queue(|backend, queue| backend.provider(queue, buffer))?;
        buffer.add_alias();
        Some((owner, layout.offset as usize))
    }

    /// Whether another library has ever seen the memory, and so may have work queued on it.
    pub fn was_aliased(&self) -> bool {
        self.view.buffer.was_aliased()
    }

    /// Whether nothing but this handle refers to the memory.
    pub fn is_unique(&self) -> bool {
        self.view.buffer.is_unique()
    }

    /// Whether two indices may name one element, as in a broadcast.
    pub fn may_repeat_elements(&self) -> bool {
        let layout = &self.view.layout;
        !layout.is_empty() && layout.may_repeat_positions()
    }

    /// Whether computing `values` may read memory that the array has too.
    pub fn overlaps(&self, values: &Term) -> bool {
        let source = values.to_source();
        source.is_ok_and(|source| self.is_read_by(&source.formula, &source.device))
    }

    /// Whether both arrays lie in one block of the device's memory.
    pub fn shares_buffer(&self, other: &Self) -> bool {
        self.view.buffer.is(&other.view.buffer)
    }

    /// Whether the arrays may have elements in common.
    pub fn meets(&self, other: &Self) -> bool {
        self.device() == other.device() && self.meets_view(&other.view)
    }

    pub(crate) fn is_read_by(&self, formula: &Formula, device: &Device) -> bool {
        let mut views = formula.inputs().filter_map(|operand| operand.view());
        device == self.device() && views.any(|view| self.conflicts_with(&view))
    }

    /// A kernel cannot read one part of a buffer while it writes another.
    fn conflicts_with(&self, read: &View) -> bool {
        read.buffer.is(&self.view.buffer) || self.meets_view(read)
    }

    fn meets_view(&self, other: &View) -> bool {
        let own = &self.view;
        let bytes = |view: &View| {
            let address = || self.device().backend().address(&view.buffer);
            let start = if other.buffer.is(&own.buffer) { 0 } else { address()? };
            let span = view.layout.span();
            let [low, high] = [span.start, span.end].map(|at| at as usize * view.dtype.size());
            Some(start + low..start + high)
        };
        bytes(own).zip(bytes(other)).is_some_and(|(a, b)| a.start < b.end && b.start < a.end)
    }

    /// Sets the elements where they are to `values`, which may read them, and anything else.
    ///
    /// # Safety
    ///
    /// The memory must be writable, and no elements may [repeat](Self::may_repeat_elements).
    pub unsafe fn assign_through(&self, values: &Term) -> Result<()> {
        let Tensor { view: target, device } = self;
        let formula_of =
            |values: &Term| Scope::new(self.shape()).close(values, device, Destination::SUBJECT);
        let is_target = |view: &View| {
            view.buffer.is(&target.buffer)
                && (view.dtype, &view.layout) == (target.dtype, &target.layout)
        };
        during("array.assign", || {
            let (given, due) = (values.dtype(), self.dtype());
            require!(given == due, "the values are {given} but the array holds {due}; cast them");
            let source = formula_of(values)?;
            if source.as_array().is_some_and(|view| is_target(&view)) {
                return Ok(());
            }
            if let [Node { op: Op::Scalar(slot), .. }] = source.program[..] {
                return device.fill(target, source.scalars[slot]);
            }
            let mut views = source.inputs().filter_map(|operand| operand.view());
            let is_own_element = |view: &View| is_target(view) && source.tables.is_empty();
            match views.any(|view| self.conflicts_with(&view) && !is_own_element(&view)) {
                true => device.map(&formula_of(&values.eval()?.term())?, target),
                false => device.map(&source, target),
            }
        })
    }
}
