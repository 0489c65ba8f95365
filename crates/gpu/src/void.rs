//! What takes the place of a check's error inside a graph, where the host cannot wait for it.

use gridwave_hal::{Block, Buffer, Result, Scalar, Sink, View};

use crate::builder::{Int, Kernel, Memory, Type, for_each, global_thread, when};
use crate::check::{Finding, Subject};
use crate::hooks::{Datum, Flat, StoreHook, layouts, scalar};
use crate::memory::{Allocation, Origin};
use crate::{Device, Gpu};

/// The most threads. Nearly always they find nothing to do, which should take no time.
const THREADS: usize = 1 << 14;
/// The bits of a NaN in both types of half.
const HALF_NAN: usize = 0x7fff;

/// If a check has found a fault: sounds the alarm, and fills real or complex results with NaN.
#[derive(Hash)]
struct Void {
    flags: Memory<Int>,
    alarm: Memory<Int>,
    subject: Int,
    space: Flat,
    results: Option<(StoreHook, Datum)>,
}

impl Kernel for Void {
    const NAME: &str = "void_results";

    fn build(&self) {
        let (count, own) = (self.space.count, global_thread(self.space.count));
        when(!self.flags.load(Finding::Fault as usize).eq(0), || {
            when(own.eq(0), || self.alarm.store(0, self.subject));
            if let Some((results, nan)) = &self.results {
                for_each(own, count, THREADS, |at| {
                    results.write(&self.space.coordinates(at), *nan)
                });
            }
        });
    }
}

/// Queues what a replay does if its `flags` show a fault.
pub fn void_if_failed(
    gpu: &Gpu,
    device: &Device,
    flags: &Buffer,
    subject: Subject,
    target: &View,
) -> Result<()> {
    let alarm = Allocation::buffer(Block::unpooled(device.driver.alarm()?, 16), Origin::Kept);
    let (sink, shape, mut arguments) =
        (Sink::array(target.clone()), &target.layout.shape, gpu.arguments());
    let (space, count, axes) =
        Flat::bind(&mut arguments, shape, 0..shape.len(), &layouts([], Some(&sink)));
    let results = target.dtype.widened().precision().map(|_| {
        let nan = match target.dtype.is_half() {
            true => Int::from(HALF_NAN).into(),
            false => scalar(&mut arguments, Scalar::Complex(f64::NAN, f64::NAN), target.dtype),
        };
        (StoreHook::bind(&mut arguments, &sink, &axes), nan)
    });
    let kernel = Void {
        flags: arguments.read(flags, Type::U32),
        alarm: arguments.write(&alarm, Type::U32),
        subject: arguments.integer(Type::U32, subject as i64),
        space,
        results,
    };
    gpu.launch_threads(kernel, arguments, count.min(THREADS))
}
