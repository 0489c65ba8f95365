//! Sorts many points in a random order, and writes only whole sectors of device memory.
//!
//! A scattered write costs the cache a read from memory too. So a workgroup folds a block of the points, sorts it
//! by bucket of neighbouring bins in shared memory, and leaves it in its own place: a shelf. Another collects a
//! bucket's run from every shelf, sorts that by bin, and stores it in one piece. Only a bucket that is fuller than
//! the rest is shared among workgroups, which count its bins first.

mod board;
mod collect;
mod fill;
mod shares;
mod sizes;
mod table;

use gridwave_hal::{DType, Result};

pub use self::sizes::Sizes;
use self::table::Table;
use super::job::{Job, Lists};

pub fn sort(job: &Job<'_>, sizes: Sizes) -> Result<Lists> {
    let (gpu, shape) = (job.gpu, [job.axes.len(), job.count]);
    let list = |dtype: DType, shape: &[usize]| gpu.scratch(dtype, shape).map(|list| list.buffer);
    let lists = |cells: &[usize]| -> Result<Lists> {
        let (order, cells) = (list(DType::I32, &[job.count])?, list(DType::I32, cells)?);
        Ok(Lists { order, cells, offsets: list(job.spec.precision.real(), &shape)? })
    };
    // On the shelves, a key stands for the cells of each point.
    let (shelves, table) = (lists(&[job.count])?, Table::new(gpu, sizes)?);
    fill::fill(job, &shelves, &table)?;
    table.add_up(gpu)?;
    let (next, sorted) = (collect::count_bins(job, &shelves, &table)?, lists(&shape)?);
    collect::collect(job, &shelves, &table, &next, &sorted).map(|()| sorted)
}
