//! Checks the particles of a window, and finds from a sample whether they suit the direct method.

use gridwave_hal::scatter::Window;
use gridwave_hal::{Result, View};

use super::cloud::{Cloud, CloudReader};
use super::stencil::Stencil;
use crate::Gpu;
use crate::builder::{Bool, Int, Kernel, Memory, THREADS, Type, group, guarded, thread, when};
use crate::check::{Finding, Flag, Subject, is_outvoted};
use crate::scatter::crowds::{RUN_BITS, is_crowd, sampled};
use crate::sort::sampled_neighbours;

/// The particles that a thread checks.
const UNROLL: usize = 4;
/// A particle is far from the next if so many cells lie between them on some axis.
const FAR: usize = 16;

/// What to find out about a cloud.
#[derive(Clone, Copy)]
pub struct Census<'a> {
    pub window: Window,
    /// Whether every particle is checked.
    pub checks: bool,
    /// As many zeros as [`Self::counters`] asks for, if a crowd is unsuited.
    pub crowds: Option<&'a View>,
    /// Whether particles in no order are unsuited.
    pub needs_order: bool,
}

/// A block has `2^this` cells on each axis, so that an even spread of particles is far from a crowd.
fn block_bits(rank: usize) -> usize {
    [4, 2, 1][rank - 1]
}

impl Census<'_> {
    /// The counters for `cloud`, a power of two. Blocks that share one only seem more crowded.
    pub fn counters(cloud: &Cloud) -> usize {
        let bits = block_bits(cloud.axes.len());
        let blocks: usize = cloud.axes.iter().map(|axis| axis.cells.div_ceil(1 << bits)).product();
        blocks.min(cloud.range.len()).clamp(4, 1 << 24).next_power_of_two()
    }

    /// Only checks every particle.
    pub fn check(gpu: &Gpu, cloud: &Cloud, window: Window) -> Result<()> {
        Census { window, checks: true, crowds: None, needs_order: false }.take(gpu, cloud)
    }

    /// Has the host read the findings.
    pub fn take(self, gpu: &Gpu, cloud: &Cloud) -> Result<()> {
        for piece in cloud.pieces(gpu.capabilities(), usize::MAX) {
            let (count, mut arguments) = (piece.range.len(), gpu.arguments());
            let crowds = self.crowds.map(|counters| {
                (
                    arguments.write(&counters.buffer, Type::I32),
                    arguments.index(counters.layout.len() - 1),
                )
            });
            let kernel = Count {
                cloud: piece.bind(&mut arguments),
                stencil: Stencil::bind_whole(&mut arguments, &piece, self.window),
                channels: self.checks.then(|| arguments.index(piece.channels())),
                crowds,
                needs_order: self.needs_order,
                fault: Flag::bind(&mut arguments, Finding::Fault, self.checks),
                unsuited: Flag::bind(
                    &mut arguments,
                    Finding::Unsuited,
                    crowds.is_some() || self.needs_order,
                ),
            };
            let threads = match (self.checks, self.crowds) {
                (true, _) => count.div_ceil(UNROLL),
                (_, Some(_)) => count.div_ceil(1 << RUN_BITS),
                _ => 1,
            };
            gpu.launch_threads(kernel, arguments, threads)?;
        }
        gpu.check(Subject::Particles);
        Ok(())
    }
}

#[derive(Hash)]
struct Count {
    cloud: CloudReader,
    stencil: Stencil,
    /// If every particle is checked.
    channels: Option<Int>,
    /// The counters, and the last of them.
    crowds: Option<(Memory<Int>, Int)>,
    needs_order: bool,
    fault: Flag,
    unsuited: Flag,
}

impl Kernel for Count {
    const NAME: &str = "count_particles";

    fn build(&self) {
        let (cloud, last) = (&self.cloud, self.cloud.count - 1);
        if self.needs_order {
            self.look_for_jumps();
        }
        if let Some(channels) = self.channels {
            let particles = (0..UNROLL)
                .map(|step| (group() * (UNROLL * THREADS) + thread() + step * THREADS).min(last));
            self.fault.raise_if(
                particles.fold(Bool::FALSE, |any, own| any | cloud.is_faulty(own, channels)),
            );
        }
        if let Some((counters, mask)) = self.crowds {
            let run = group() * THREADS + thread();
            when(run.le(last >> RUN_BITS), || self.count(sampled(run, last), counters, mask));
        }
    }
}

impl Count {
    fn first(&self, particle: Int, axis: usize) -> Int {
        self.stencil.start(self.cloud.position(particle, axis), axis, Type::F32).0
    }

    /// Counts `particle` in each block that it touches.
    fn count(&self, particle: Int, counters: Memory<Int>, mask: Int) {
        let Stencil { window, axes, .. } = &self.stencil;
        let (bits, mut blocks) = (block_bits(axes.len()), vec![(Bool::TRUE, Int::from(0))]);
        for (axis, placement) in axes.iter().enumerate() {
            let first = self.first(particle, axis);
            let mut own: Vec<(Bool, Int)> = Vec::new();
            for (is_inside, cell) in (0..window.width()).map(|step| placement.within(first + step))
            {
                let is_new = Bool::from(own.is_empty()) | (cell % (1 << bits)).eq(0);
                own.push((is_inside & is_new, cell >> bits));
            }
            let len = (placement.len + ((1 << bits) - 1)) >> bits;
            let inner = |(is_new, key): (Bool, Int)| {
                own.iter().map(move |&(is_own, block)| (is_new & is_own, key * len + block))
            };
            blocks = blocks.into_iter().flat_map(inner).collect();
        }
        let counts = blocks.into_iter().map(|(is_touched, key)| {
            guarded(is_touched, 0.into(), || counters.fetch_add(key & mask, 1))
        });
        let most = Vec::from_iter(counts).into_iter().fold(Int::from(0), Int::max);
        self.unsuited.raise_if(is_crowd(most));
    }

    /// The first workgroup compares some particles with their successors.
    fn look_for_jumps(&self) {
        let is_far = guarded(group().eq(0), Bool::FALSE, || {
            let pair = sampled_neighbours(self.cloud.count);
            (0..self.stencil.axes.len()).fold(Bool::FALSE, |any, axis| {
                let [own, next] = pair.map(|particle| self.first(particle, axis) >> 1);
                any | !own.max(next).lt(own.min(next) + FAR / 2)
            })
        });
        self.unsuited.raise_if(is_outvoted(is_far, THREADS / 2));
    }
}
