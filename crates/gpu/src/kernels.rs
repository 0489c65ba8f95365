//! Finds kernels by their recipes, and begins the missing ones.

use std::any::TypeId;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use gridwave_hal::Result;
use smallvec::SmallVec;

use crate::builder::{Arguments, Kernel, Type, trace};
use crate::compilation::Compilation;
use crate::render::render;
use crate::work::Work;
use crate::{Capabilities, Device};

/// About what a kernel's machine code takes.
const KERNEL_BYTES: usize = 64 << 10;

/// The kernel for this recipe, which may be yet to write and to compile.
pub fn find<K: Kernel>(
    device: &Device,
    kernel: K,
    arguments: &Arguments<'_>,
) -> Result<Arc<Compilation>> {
    let key = Key::of(&(TypeId::of::<K>(), &kernel, arguments.signature()));
    device.kernels.get_or_make(key.bytes(), || {
        let ((globals, types), bytes) = (arguments.signature(), arguments.parameter_bytes());
        let (globals, types) = (globals.to_vec(), types.to_vec());
        let in_f64 = Arc::clone(&device.kernels_in_f64);
        let write = move |device: &Capabilities| {
            let module = trace(&kernel, device, &globals, &types)?;
            in_f64.fetch_add(module.types.contains(&Type::F64).into(), Ordering::Relaxed);
            Ok((render(&module, device.language, bytes), Work::of(&module, device.fast_f64)))
        };
        device.kernels_written.fetch_add(1, Ordering::Relaxed);
        Ok((Arc::new(Compilation::new(&device.driver, K::NAME, Box::new(write))), KERNEL_BYTES))
    })
}

/// Keeps all that is hashed, so that two values share a key only if they are the same.
#[derive(Default)]
pub struct Key(SmallVec<[u8; 2048]>);

impl Key {
    pub fn of(value: &impl Hash) -> Self {
        let mut key = Self::default();
        value.hash(&mut key);
        key
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}

impl Hasher for Key {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    /// Most of a recipe is small numbers, which one byte holds.
    fn write_usize(&mut self, value: usize) {
        match u8::try_from(value) {
            Ok(small) if small < u8::MAX => self.0.push(small),
            _ => {
                self.0.push(u8::MAX);
                self.write(&value.to_le_bytes());
            }
        }
    }

    fn write_isize(&mut self, value: isize) {
        self.write_usize(value as usize);
    }

    fn finish(&self) -> u64 {
        unreachable!("the bytes themselves are the key")
    }
}
