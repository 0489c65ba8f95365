//! Copies between the host and a device, and between devices, in bounded pieces.

use std::ptr;

use bytemuck::Pod;
use gridwave_hal::{DType, Formula, Region, View, job, regions};
use smallvec::SmallVec;

use super::Tensor;
use crate::device::Dispatch;
use crate::error::{during, require};
use crate::shape::{checked_bytes, checked_len};
use crate::{Array, Device, Element, Result};

/// Bounds the staging memory of a transfer, and is large enough to hide the wait for each piece.
const PIECE_BYTES: usize = 32 << 20;
/// An upload starts at a multiple of this many bytes.
const UPLOAD_ALIGNMENT: usize = 4;

impl<T: Element> Array<T> {
    /// Copies `data`, which is in C order, to `device`.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// # let cpu = Device::cpu();
    /// let x = Array::from_slice(&[1, 2, 3, 4, 5, 6], &[2, 3], &cpu)?;
    /// assert_eq!(x.to_vec()?, [1, 2, 3, 4, 5, 6]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn from_slice(data: &[T], shape: &[usize], device: &Device) -> Result<Self> {
        during("array.from_slice", || {
            let (given, len) = (data.len(), checked_len(shape)?);
            require!(
                given == len,
                "there are {given} values but shape {shape:?} holds {len}; make them agree"
            );
            let mut upload = Upload::new(shape, T::DTYPE, device)?;
            upload.push(bytemuck::cast_slice(data))?;
            upload.finish().map(Self::typed)
        })
    }

    /// Waits for the array's values, and copies them to the host in C order.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        during("array.to_vec", || {
            checked_bytes(self.shape(), T::DTYPE)?;
            let mut bits = host_zeros::<T::Bits>(self.len())?;
            self.tensor.download(bytemuck::cast_slice_mut(&mut bits))?;
            Ok(T::from_downloaded(bits))
        })
    }

    /// As [`to_vec`](Self::to_vec), into `values`, whose memory a loop can reuse.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// # let cpu = Device::cpu();
    /// let mut host = [0; 3];
    /// Array::arange(1, 4, 1, &cpu)?.copy_to_slice(&mut host)?;
    /// assert_eq!(host, [1, 2, 3]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn copy_to_slice(&self, values: &mut [T]) -> Result<()> {
        during("array.copy_to_slice", || {
            let (room, shape, len) = (values.len(), self.shape(), self.len());
            require!(
                room == len,
                "the slice holds {room} values but shape {shape:?} has {len}; make them agree"
            );
            match T::as_bits_mut(values) {
                Some(bits) => self.tensor.download(bytemuck::cast_slice_mut(bits)),
                None => self.to_vec().map(|copy| values.copy_from_slice(&copy)),
            }
        })
    }

    /// Waits for the array's only element, and returns it.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// # let cpu = Device::cpu();
    /// assert_eq!(Array::arange(1, 4, 1, &cpu)?.expr().sum(..)?.item()?, 6);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn item(&self) -> Result<T> {
        during("array.item", || {
            let (shape, len) = (self.shape(), self.len());
            require!(len == 1, "shape {shape:?} has {len} elements, not one; use to_vec");
            Ok(self.to_vec()?[0])
        })
    }

    /// A C-ordered copy on `device`, or a clone if the array is there already.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// # let cpu = Device::cpu();
    /// let other = Device::open("cpu")?; // or "cuda", "wgpu:1"
    /// let moved = Array::arange(1, 4, 1, &cpu)?.to_device(&other)?;
    /// assert_eq!((moved.device(), moved.to_vec()?), (&other, vec![1, 2, 3]));
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn to_device(&self, device: &Device) -> Result<Self> {
        if device == self.device() {
            return Ok(self.clone());
        }
        during("array.to_device", || self.tensor.to_device(device).map(Self::typed))
    }

    /// The array whose values `fill` makes on the host, one box after another, each in C order.
    pub(crate) fn from_pieces(
        shape: &[usize],
        device: &Device,
        mut fill: impl FnMut(&Region, &mut Vec<T>),
    ) -> Result<Self> {
        let mut upload = Upload::new(shape, T::DTYPE, device)?;
        let len = upload.tensor.view.layout.len().min(piece_len(T::DTYPE));
        let mut values = Vec::new();
        values.try_reserve_exact(len).map_err(|_| out_of_host_memory::<T>(len))?;
        for region in regions(shape, len) {
            values.clear();
            fill(&region, &mut values);
            upload.push(bytemuck::cast_slice(&values))?;
        }
        upload.finish().map(Self::typed)
    }
}

impl Tensor {
    fn download(&self, mut bytes: &mut [u8]) -> Result<()> {
        for piece in self.pieces() {
            let (filled, rest) = bytes.split_at_mut(size_in_bytes(&piece));
            self.download_piece(piece, filled)?;
            bytes = rest;
        }
        Ok(())
    }

    pub(crate) fn to_device(&self, device: &Device) -> Result<Self> {
        let mut upload = Upload::new(&self.view.layout.shape, self.view.dtype, device)?;
        if let Some(bytes) = self.host_bytes() {
            // SAFETY: The elements are initialised, and nothing writes to an array that is read.
            upload.push(unsafe { &*bytes })?;
        } else if let Some(bytes) = upload.tensor.host_bytes() {
            // SAFETY: The memory is initialised, and this is its only handle.
            self.download(unsafe { &mut *bytes })?;
        } else {
            let mut staging = host_zeros(size_in_bytes(&self.view).min(PIECE_BYTES))?;
            for piece in self.pieces() {
                let bytes = &mut staging[..size_in_bytes(&piece)];
                self.download_piece(piece, bytes)?;
                upload.push(bytes)?;
            }
        }
        upload.finish()
    }

    /// The elements of an array on the CPU, if there are some and they are in C order.
    fn host_bytes(&self) -> Option<*mut [u8]> {
        let View { buffer, dtype, layout } = &self.view;
        let is_plain = self.device.is_cpu() && layout.is_contiguous() && !layout.is_empty();
        let start = self.device.backend().address(buffer).filter(|_| is_plain)?;
        let first = ptr::with_exposed_provenance_mut(start + layout.offset as usize * dtype.size());
        Some(ptr::slice_from_raw_parts_mut(first, size_in_bytes(&self.view)))
    }

    fn pieces(&self) -> impl Iterator<Item = View> {
        let regions = regions(&self.view.layout.shape, piece_len(self.view.dtype));
        regions.map(|region| self.view.restricted(&region))
    }

    fn download_piece(&self, mut piece: View, bytes: &mut [u8]) -> Result<()> {
        if !piece.layout.is_contiguous() {
            piece = self.device.evaluate(&Formula::array(piece))?;
        }
        let offset = piece.layout.offset as usize * piece.dtype.size();
        Ok(self.device.backend().download(&piece.buffer, offset, bytes)?)
    }
}

/// Fills a new array from the front, with runs of bytes of any length.
struct Upload {
    tensor: Tensor,
    sent: usize,
    /// The bytes past the last aligned offset, which wait for the next run.
    carried: SmallVec<[u8; UPLOAD_ALIGNMENT]>,
}

impl Upload {
    fn new(shape: &[usize], dtype: DType, device: &Device) -> Result<Self> {
        let tensor = Tensor { view: device.allocate(shape, dtype)?, device: device.clone() };
        Ok(Self { tensor, sent: 0, carried: SmallVec::new() })
    }

    fn push(&mut self, bytes: &[u8]) -> Result<()> {
        let missing = (UPLOAD_ALIGNMENT - self.carried.len()) % UPLOAD_ALIGNMENT;
        let (head, bytes) = bytes.split_at(missing.min(bytes.len()));
        self.carried.extend_from_slice(head);
        if self.carried.len() == UPLOAD_ALIGNMENT {
            self.send_carried()?;
        }
        let (aligned, tail) = bytes.split_at(bytes.len() - bytes.len() % UPLOAD_ALIGNMENT);
        self.carried.extend_from_slice(tail);
        self.send(aligned)
    }

    fn finish(mut self) -> Result<Tensor> {
        self.send_carried()?;
        Ok(self.tensor)
    }

    fn send_carried(&mut self) -> Result<()> {
        let carried = std::mem::take(&mut self.carried);
        self.send(&carried)
    }

    fn send(&mut self, bytes: &[u8]) -> Result<()> {
        for piece in bytes.chunks(PIECE_BYTES) {
            job::proceed()?;
            self.tensor.device.backend().upload(&self.tensor.view.buffer, self.sent, piece)?;
            self.sent += piece.len();
        }
        Ok(())
    }
}

fn piece_len(dtype: DType) -> usize {
    PIECE_BYTES / dtype.size()
}

fn size_in_bytes(view: &View) -> usize {
    view.layout.len() * view.dtype.size()
}

fn host_zeros<T: Pod>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len).map_err(|()| out_of_host_memory::<T>(len))
}

fn out_of_host_memory<T>(len: usize) -> crate::Error {
    gridwave_hal::Error::out_of_memory(len * size_of::<T>()).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_of_any_length_arrive_in_order() {
        let bytes: Vec<u8> = (0..23).collect();
        for run in 1..10 {
            let mut upload = Upload::new(&[bytes.len()], DType::U8, &Device::cpu()).unwrap();
            bytes.chunks(run).for_each(|run| upload.push(run).unwrap());
            assert_eq!(Array::<u8>::typed(upload.finish().unwrap()).to_vec().unwrap(), bytes);
        }
    }
}
