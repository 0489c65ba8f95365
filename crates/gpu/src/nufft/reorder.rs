//! Moves values between the user's order of the points and the sorted one.

use gridwave_hal::{Buffer, Formula, Result, Sink};

use crate::Gpu;
use crate::builder::{Int, Kernel, Memory, THREADS, Type, group, thread};
use crate::hooks::{Flat, Hook, Outlet, layouts};

/// The items that one thread moves, which share the load of an index and are in flight together.
const ITEMS: usize = 4;

#[derive(Hash)]
struct Reorder {
    count: Int,
    /// The workgroups that cover the points.
    blocks: Int,
    batch: Flat,
    from: Memory<Int>,
    source: Hook,
    sink: Outlet,
}

impl Kernel for Reorder {
    const NAME: &str = "reorder_values";

    fn build(&self) {
        let point = group() % self.blocks * THREADS + thread();
        let to = point.min(self.count - 1);
        let from = self.from.load(to);
        let results = (0..ITEMS).map(|step| {
            let item = group() / self.blocks * ITEMS + step;
            let at = |point: Int| [&self.batch.coordinates(item)[..], &[point]].concat();
            let is_wanted = point.lt(self.count) & item.lt(self.batch.count);
            self.sink.prepare(is_wanted, &at(to), self.source.read(&at(from)))
        });
        self.sink.commit(results.collect::<Vec<_>>());
    }
}

/// `sink[.., i] = source[.., from[i]]`
pub fn reorder(gpu: &Gpu, source: &Formula, from: &Buffer, sink: &Sink) -> Result<()> {
    let last = source.shape.len() - 1;
    let mut arguments = gpu.arguments();
    let layouts = layouts([source], Some(sink));
    let (batch, items, mut axes) = Flat::bind(&mut arguments, &source.shape, 0..last, &layouts);
    axes.push(last);
    let blocks = source.shape[last].div_ceil(THREADS);
    let kernel = Reorder {
        count: arguments.index(source.shape[last]),
        blocks: arguments.index(blocks),
        batch,
        from: arguments.read(from, Type::I32),
        source: Hook::bind(&mut arguments, source, &axes),
        sink: Outlet::bind(&mut arguments, sink, &axes),
    };
    gpu.launch(&kernel, arguments, blocks * items.div_ceil(ITEMS))
}
