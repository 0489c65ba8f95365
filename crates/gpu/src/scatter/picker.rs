//! From an entry of an index to its bin, for scatters and gathers alike.

use gridwave_hal::DType;
use gridwave_hal::scatter::{Bins, OutOfRange};

use crate::builder::{Arguments, Bool, Int, Type, select};
use crate::check::{Finding, Flag};
use crate::hooks::Hook;

/// An index, and the number of bins that it is checked against.
#[derive(Hash)]
pub struct Picker {
    index: Hook,
    /// In a type that also holds every index.
    size: Int,
    wraps: bool,
    fault: Flag,
}

impl Picker {
    pub fn bind(arguments: &mut Arguments<'_>, bins: &Bins, size: usize, axes: &[usize]) -> Self {
        let ty = match bins.index.dtype() {
            DType::I32 if i32::try_from(size).is_ok() => Type::I32,
            DType::U32 if i32::try_from(size).is_ok() => Type::U32,
            _ => Type::I64,
        };
        let index = Hook::bind(arguments, &bins.index, axes);
        Self {
            index,
            size: arguments.integer(ty, size as i64),
            wraps: bins.out_of_range == OutOfRange::Wrap,
            fault: Flag::bind(arguments, Finding::Fault, bins.out_of_range == OutOfRange::Report),
        }
    }

    /// Tells the host, if it is to know, where an entry `is_out_of_range`.
    pub fn report(&self, is_out_of_range: Bool) {
        self.fault.raise_if(is_out_of_range);
    }

    /// Whether the index picks a bin, and that bin or else 0, in the type `ty`.
    pub fn pick(&self, at: &[Int], ty: Type) -> (Bool, Int) {
        let index = self.index.read(at).int().cast(self.size.ty());
        if self.wraps {
            return (Bool::TRUE, index.modulo(self.size).cast(ty));
        }
        let exists = index.is_below(self.size);
        (exists, select(exists, index.cast(ty), Int::constant(ty, 0)))
    }
}
