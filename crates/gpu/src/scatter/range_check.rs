//! The check of an index, in a kernel of its own.

use gridwave_hal::Result;
use gridwave_hal::scatter::{Bins, OutOfRange};

use super::picker::Picker;
use crate::Gpu;
use crate::builder::{Bool, Kernel, THREADS, Type, group, thread};
use crate::check::Subject;
use crate::hooks::{Flat, in_pieces, layouts};

/// The entries that a thread has in flight.
const UNROLL: usize = 4;
/// With less traffic than so many bytes, an operation is over before the host is back for the next.
const BRIEF_BYTES: usize = 16 << 20;
/// An index of so many bytes is read in the time that the host takes for a call.
const QUICK_BYTES: usize = 24 << 20;

#[derive(Hash)]
struct CheckRange {
    space: Flat,
    picker: Picker,
}

impl Kernel for CheckRange {
    const NAME: &str = "check_range";

    fn build(&self) {
        let first = group().cast(self.space.count.ty()) * (THREADS * UNROLL) + thread();
        let at = |step| self.space.coordinates(first + step * THREADS);
        let exist = (0..UNROLL).map(|step| self.picker.pick(&at(step), Type::I32).0);
        self.picker.report(!exist.fold(Bool::TRUE, |all, exists| all & exists));
    }
}

/// Checks the index against `size` bins now, if the target `is_protected` or the host then waits for
/// much less than the whole operation, which moves so many `bytes`. Gives the bins that the operation
/// is to use: if they still report, it checks them as it goes.
pub fn checked_first(
    gpu: &Gpu,
    bins: &Bins,
    size: usize,
    bytes: usize,
    is_protected: bool,
) -> Result<Bins> {
    let own = bins.without_repeats();
    let own_bytes = own.index.shape.iter().product::<usize>() * own.index.dtype().size();
    let pays = bytes > BRIEF_BYTES && own_bytes < QUICK_BYTES.min(bytes / 2);
    if bins.out_of_range != OutOfRange::Report || !(is_protected || pays) {
        return Ok(bins.clone());
    }
    launch(gpu, bins, size)?;
    gpu.check(Subject::Index);
    if is_protected {
        gpu.await_check();
    }
    Ok(Bins { out_of_range: OutOfRange::Drop, ..bins.clone() })
}

/// Raises a fault if an entry is not one of `size` bins.
fn launch(gpu: &Gpu, bins: &Bins, size: usize) -> Result<()> {
    let own = bins.without_repeats();
    in_pieces(
        gpu.capabilities(),
        &[&own.index],
        None,
        |_| true,
        |cuts| {
            let (piece, mut arguments) =
                (Bins { index: cuts.formula(&own.index).into_owned(), ..own }, gpu.arguments());
            let (shape, layouts) = (&piece.index.shape, layouts([&piece.index], None));
            let (space, count, axes) = Flat::bind(&mut arguments, shape, 0..shape.len(), &layouts);
            let kernel =
                CheckRange { space, picker: Picker::bind(&mut arguments, &piece, size, &axes) };
            gpu.launch(kernel, arguments, count.div_ceil(THREADS * UNROLL))
        },
    )
}

/// Has the host read what the kernels so far have found of `bins`.
pub fn finish(gpu: &Gpu, bins: &Bins) {
    if bins.out_of_range == OutOfRange::Report {
        gpu.check(Subject::Index);
    }
}
