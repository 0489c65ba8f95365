//! Sets arrays to zero.

use gridwave_hal::{DType, Formula, Result, Scalar, View};

use crate::builder::{Arguments, Int, Kernel, Memory, THREADS, Type, group, thread, when};
use crate::exact::word;
use crate::hooks::can_bind;
use crate::{Gpu, map};

/// The packets of each thread.
const UNROLL: usize = 4;

/// Some words that start a packet.
#[derive(Hash)]
struct Run {
    packets: Memory<[Int; 4]>,
    /// The same memory, for the words after the last whole packet.
    words: Memory<Int>,
    first_packet: Int,
    len: Int,
}

#[derive(Hash)]
struct Clear(Vec<Run>);

impl Kernel for Clear {
    const NAME: &str = "clear_words";

    fn build(&self) {
        for &Run { packets, words, first_packet, len } in &self.0 {
            let first = group().cast(len.ty()) * (THREADS * UNROLL) + thread();
            for at in (0..UNROLL).map(|step| first + step * THREADS) {
                when(at.lt(len / 4), || packets.store(first_packet + at, [word(0); 4]));
            }
            when(first.lt(len % 4), || words.store((first_packet + len / 4) * 4 + first, word(0)));
        }
    }
}

/// Sets every element of the `targets` to zero, in one launch if they are plain arrays.
pub fn clear(gpu: &Gpu, targets: &[&View]) -> Result<()> {
    let (mut arguments, mut runs, mut longest) = (gpu.arguments(), Vec::new(), 0);
    for &target in targets {
        let View { buffer, dtype, layout } = target;
        let (start, bytes) = (layout.offset as usize * dtype.size(), layout.len() * dtype.size());
        let is_plain =
            layout.is_contiguous() && start.is_multiple_of(16) && bytes.is_multiple_of(4);
        if !is_plain || !can_bind(gpu.capabilities(), layout, *dtype) {
            map::map(gpu, &Formula::constant(&layout.shape, Scalar::Int(0), *dtype), target)?;
            continue;
        }
        let (packets, skipped) =
            arguments.bind(buffer, Type::U32, true, Some(start..start + bytes));
        let words = arguments.bind(buffer, Type::U32, true, Some(start..start + bytes)).0;
        let ty = Arguments::index_type((start - skipped + bytes) / 4);
        let [first_packet, len] =
            [(start - skipped) / 16, bytes / 4].map(|value| arguments.integer(ty, value as i64));
        runs.push(Run { packets, words, first_packet, len });
        longest = longest.max(bytes);
    }
    match longest {
        0 => Ok(()),
        _ => gpu.launch(Clear(runs), arguments, longest.div_ceil(16 * THREADS * UNROLL)),
    }
}

/// A C-ordered array of zeros.
pub fn zeros(gpu: &Gpu, dtype: DType, shape: &[usize]) -> Result<View> {
    let zeros = gpu.scratch(dtype, shape)?;
    clear(gpu, &[&zeros]).map(|()| zeros)
}
