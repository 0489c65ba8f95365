//! The passes of a cosine or sine transform of small images, which stay in a workgroup's shared memory.

use gridwave_hal::{Buffer, Result};

use super::ends::{Chunk, Output};
use super::geometry::Limits;
use super::joined::Joined;
use super::kernel::{PassKernel, Share};
use super::leg::Leg;
use super::recipe::Reach;
use crate::builder::{Int, Kernel, Memory, Real, barrier, group, when};
use crate::{Capabilities, Gpu};

/// A workgroup takes as many images as fit in this.
const TILE_BYTES: usize = 8 << 10;
/// For a larger image, a chain is quicker.
const IMAGE_BYTES: usize = 32 << 10;

pub struct Images {
    joined: Joined,
    /// Those of a workgroup.
    count: usize,
}

impl Images {
    /// If the `legs` are such passes.
    pub fn new(device: &Capabilities, legs: &[Leg<'_>]) -> Option<Self> {
        let suits = |Leg { pass, .. }: &Leg<'_>| {
            pass.is_woven() && pass.reach == Reach::Exact && pass.digits == 1
        };
        let mut joined = legs.iter().all(suits).then(|| Joined::new(legs))??;
        let Joined { ref mut passes, ref lines, .. } = joined;
        let precision = passes[0].geometry.precision;
        let lens = passes.iter().zip(lines).map(|(pass, lines)| pass.line_len() * lines);
        let bytes = lens.max()? * precision.complex().size();
        if bytes > IMAGE_BYTES.min(device.shared_bytes / 3) {
            return None;
        }
        let count = (TILE_BYTES / bytes).max(1);
        for (pass, lines) in passes.iter_mut().zip(lines) {
            pass.geometry.extents[0] = lines * count;
        }
        Limits::new(device, precision).fit_workgroup(passes, true);
        // The images lie beside a tile, which has gaps.
        let most = (device.shared_bytes / (bytes * count * 17 / 8)).max(1);
        for pass in passes {
            pass.geometry.residents = pass.geometry.residents.min(most);
        }
        Some(Self { joined, count })
    }

    /// Runs the `legs` that it was made of.
    pub fn launch(&self, gpu: &Gpu, tables: &Buffer, legs: &[Leg<'_>]) -> Result<()> {
        let (Self { joined, count }, mut arguments) = (self, gpu.arguments());
        let tables = arguments.read(tables, joined.passes[0].geometry.precision);
        arguments.fixes_strides = true;
        let axis = |(number, Leg { pass, source, sink, .. }): (usize, &Leg<'_>)| {
            let axis = pass.axes[0].axis;
            Axis {
                pass: joined.bind(&mut arguments, tables, legs, number),
                entries: [source.shape[axis], sink.callback.shape[axis]],
                stride: source.shape[axis + 1..].iter().product(),
            }
        };
        let kernel = InWorkgroup(legs.iter().enumerate().map(axis).collect());
        gpu.launch(kernel, arguments, joined.items.div_ceil(*count))
    }
}

#[derive(Hash)]
struct InWorkgroup(Vec<Axis>);

/// A pass, and how its lines lie in the C-ordered images.
#[derive(Hash)]
struct Axis {
    pass: PassKernel,
    /// Those of a line, before and after.
    entries: [usize; 2],
    stride: usize,
}

impl Axis {
    fn lines(&self) -> usize {
        self.pass.schedule.geometry.extents[0]
    }

    /// That of an element with the coordinates `at`, in a `line` of the tile at one `end` of the pass.
    fn position(&self, end: usize, line: Int, at: &[Int]) -> Int {
        (line / self.stride * self.entries[end] + at[at.len() - 1]) * self.stride
            + line % self.stride
    }
}

impl Kernel for InWorkgroup {
    const NAME: &str = "fft_images";

    fn threads(&self) -> usize {
        self.0[0].pass.threads()
    }

    fn residents(&self) -> usize {
        self.0[0].pass.residents()
    }

    fn build(&self) {
        let precision = self.0[0].pass.ends.precision;
        let (images, exchanges) =
            (Memory::<Real>::shared(precision, 0), Memory::shared(precision, 0));
        for (number, axis) in self.0.iter().enumerate() {
            let chunk = Chunk { number: group(), items: axis.lines().into() };
            let share = Share { kernel: &axis.pass, chunk: Some(chunk), number: 0.into() };
            let tile = match number {
                0 => share.load(),
                _ => share.load_with(|line, place| {
                    let read = |at: &[Int]| images.load(axis.position(0, place[0], at)).into();
                    axis.pass.ends.load_from(&read, line, &place[1..])
                }),
            };
            let tile = share.transform(tile.exchanging_in(exchanges, false));
            if number + 1 == self.0.len() {
                return share.store(tile);
            }
            images.reserve(axis.lines() * axis.entries[1]);
            if number > 0 {
                barrier();
            }
            let result = |place: &[Int], Output { wanted, at, value }| {
                (wanted, axis.position(1, place[0], &at), value.real())
            };
            for (is_wanted, results) in share.results(tile, result) {
                when(is_wanted, || {
                    for (wanted, position, value) in results {
                        when(wanted, || images.store(position, value));
                    }
                });
            }
            barrier();
        }
    }
}
