//! Two passes whose array stays in the shared memory of a cluster.
//!
//! A cluster holds an image, or a long line as a matrix. Each workgroup transforms some of its rows, and sends
//! the results to those that transform their columns.

use gridwave_hal::{Buffer, Result};

use super::ends::{Chunk, Output};
use super::geometry::Limits;
use super::joined::Joined;
use super::kernel::{PassKernel, Share};
use super::leg::Leg;
use super::recipe::{Form, Pass, Port, Reach};
use crate::builder::{Int, Kernel, Memory, cluster, when};
use crate::{Capabilities, Gpu};

/// With a larger tile, too few workgroups run together to hide their waits for each other, and a chain is quicker.
const TILE_BYTES: usize = 32 << 10;

pub struct Cluster {
    joined: Joined,
    size: usize,
}

impl Cluster {
    /// The smallest that holds an item of the `legs`, if they are a plain pair. Real data and filters gain nothing.
    pub fn new(device: &Capabilities, legs: &[Leg<'_>]) -> Option<Self> {
        let is_plain = |Leg { pass, .. }: &Leg<'_>| {
            let is_complex = |port: &Port| port.form == Form::Complex;
            pass.reach == Reach::Exact
                && pass.axes.len() == 1
                && is_complex(&pass.input)
                && is_complex(&pass.output)
                && !(pass.is_woven() || pass.responds() || pass.is_padded())
        };
        let mut joined =
            (legs.len() == 2 && legs.iter().all(is_plain)).then(|| Joined::new(legs))??;
        let Joined { ref mut passes, ref lines, .. } = joined;
        let (rows, columns) = (&passes[0], &passes[1]);
        let swaps = match rows.axes[0].axis == columns.axes[0].axis {
            true => {
                rows.done == 1
                    && rows.digits_are_adjacent
                    && [rows.digits, columns.digits] == [columns.line_len(), rows.line_len()]
            }
            false => rows.digits == 1 && columns.digits == 1,
        };
        let transposes =
            swaps && lines[..] == [entries(columns, &columns.input), entries(rows, &rows.output)];
        let precision = rows.geometry.precision;
        let fits = |size: &usize| {
            let mut tiles = passes
                .iter()
                .zip(lines)
                .map(|(pass, lines)| lines.div_ceil(*size) * pass.line_len());
            tiles.all(|len| len * precision.complex().size() <= TILE_BYTES)
        };
        let size = (1..=device.max_cluster.ilog2())
            .map(|power| 1 << power)
            .find(fits)
            .filter(|_| transposes)?;
        passes
            .iter_mut()
            .zip(lines)
            .for_each(|(pass, lines)| pass.geometry.extents[0] = lines.div_ceil(size));
        Limits::new(device, precision).fit_workgroup(passes, true);
        Some(Self { joined, size })
    }

    /// Runs the `legs` that it was made of.
    pub fn launch(&self, gpu: &Gpu, tables: &Buffer, legs: &[Leg<'_>]) -> Result<()> {
        let (Self { joined, size }, mut arguments) = (self, gpu.arguments());
        let (passes, tables) =
            (&joined.passes, arguments.read(tables, joined.passes[0].geometry.precision));
        arguments.fixes_strides = true;
        let kernel = Transposing {
            size: *size,
            lead: PassKernel::tiles_ahead(gpu.capabilities(), &passes[0]).div_ceil(*size),
            passes: [0, 1].map(|number| joined.bind(&mut arguments, tables, legs, number)),
            items: [0, 1].map(|number| joined.lines[number] / passes[number].digits),
            is_long: passes[1].digits > 1,
            across: passes[1].input.across,
            rows: joined.lines[0],
        };
        gpu.launch(kernel, arguments, joined.items * size)
    }
}

/// The values of a line of `pass` at one of its ports.
fn entries(pass: &Pass, port: &Port) -> usize {
    if pass.digits > 1 { pass.line_len() } else { port.sides[0].window.len }
}

#[derive(Hash)]
struct Transposing {
    size: usize,
    /// It asks the cache for the item that is so many after its own.
    lead: usize,
    passes: [PassKernel; 2],
    /// Those of each pass's batch in a cluster.
    items: [usize; 2],
    /// Whether the rows are the digits of a long line.
    is_long: bool,
    rows: usize,
    /// Whether neighbouring threads read neighbouring columns.
    across: bool,
}

impl Transposing {
    /// Those of a workgroup.
    fn columns(&self) -> usize {
        self.passes[1].schedule.geometry.extents[0]
    }

    /// Where an element waits in the shared memory of the workgroup that has its `column`.
    fn position(&self, column: Int, row: Int) -> Int {
        if self.across { row * self.columns() + column } else { column * self.rows + row }
    }
}

impl Kernel for Transposing {
    const NAME: &str = "fft_cluster";

    fn threads(&self) -> usize {
        self.passes[0].threads()
    }

    fn residents(&self) -> usize {
        self.passes[0].residents()
    }

    fn cluster(&self) -> usize {
        self.size
    }

    fn build(&self) {
        let (item, rank) = cluster::place();
        let memory = Memory::shared(self.passes[0].ends.precision, self.columns() * self.rows);
        let share = |pass: usize, number: Int| Share {
            kernel: &self.passes[pass],
            chunk: Some(Chunk { number, items: self.items[pass].into() }),
            number: rank,
        };
        let (rows, columns) = (share(0, item), share(1, item));
        let tile = rows.load().exchanging_in(memory, false);
        share(0, item + self.lead).prefetch();
        let letter = |place: &[Int], Output { wanted, at, value }| {
            let column = if self.is_long { place[1] } else { at[at.len() - 1] };
            let position = self.position(column % self.columns(), rows.line_number(place[0]));
            (wanted, column / self.columns(), position, value.complex())
        };
        let results = rows.results(rows.transform(tile), letter);
        cluster::barrier();
        for (is_wanted, letters) in results {
            when(is_wanted, || {
                for (wanted, rank, position, value) in letters {
                    when(wanted, || cluster::send(memory, rank, position, value));
                }
            });
        }
        cluster::barrier();
        let tile = columns.load_with(|line, place| {
            let read = |at: &[Int]| memory.load(self.position(place[0], at[at.len() - 1]));
            if self.is_long {
                read(place)
            } else {
                self.passes[1].ends.load_from(&read, line, &place[1..])
            }
        });
        columns.store(columns.transform(tile.exchanging_in(memory, true)));
    }
}
