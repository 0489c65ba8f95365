//! Evaluates a formula into an array.

use gridwave_hal::{Formula, Result, Sink, View};

use crate::Gpu;
use crate::builder::{Kernel, group, thread};
use crate::hooks::{Flat, Hook, StoreHook, in_pieces, layouts};

/// Elements for each thread. Their loads are in flight together, which a memory bus needs to be
/// kept busy; a formula of more than [`SHORT_FORMULA`] nodes is slow to compile that many times.
const UNROLL: usize = 4;
const SHORT_FORMULA: usize = 32;

#[derive(Hash)]
struct Map {
    space: Flat,
    source: Hook,
    sink: StoreHook,
}

impl Map {
    fn unroll(&self) -> usize {
        if self.source.size() <= SHORT_FORMULA { UNROLL } else { 1 }
    }
}

impl Kernel for Map {
    const NAME: &str = "map_elements";

    fn build(&self) {
        let (count, threads) = (self.space.count, self.threads());
        let first = group().cast(count.ty()) * (threads * self.unroll()) + thread();
        let results: Vec<_> = (0..self.unroll())
            .map(|step| {
                let index = first + step * threads;
                let at = self.space.coordinates(index);
                self.sink.prepare(index.lt(count), &at, self.source.read(&at))
            })
            .collect();
        self.sink.commit(results);
    }
}

/// Stores `source` in `target`.
pub fn map(gpu: &Gpu, source: &Formula, target: &View) -> Result<()> {
    let sink = Sink::array(target.clone());
    in_pieces(
        gpu.capabilities(),
        &[source],
        Some(&sink),
        |_| true,
        |cuts| {
            let (source, sink) = (cuts.formula(source), cuts.sink(&sink));
            let mut arguments = gpu.arguments();
            let layouts = layouts([&*source], Some(&sink));
            let (space, count, axes) =
                Flat::bind(&mut arguments, &source.shape, 0..source.shape.len(), &layouts);
            let kernel = Map {
                space,
                source: Hook::bind(&mut arguments, &source, &axes),
                sink: StoreHook::bind(&mut arguments, &sink, &axes),
            };
            let threads = count.div_ceil(kernel.unroll());
            gpu.launch_threads(kernel, arguments, threads)
        },
    )
}

/// The values of `source` in a C-ordered array.
pub fn evaluate(gpu: &Gpu, source: &Formula) -> Result<View> {
    let values = gpu.scratch(source.dtype(), &source.shape)?;
    map(gpu, source, &values).map(|()| values)
}
