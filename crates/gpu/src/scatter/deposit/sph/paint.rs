//! Adds the shelved particles of an image's tile in shared memory, a thread for each.

use gridwave_hal::scatter::SphKernel;
use gridwave_hal::{Precision::Single, Result};

use super::band::Drawing;
use super::class::AMPLE_BITS;
use super::sampling::{LEAST_SQUARE, Line, Sampler, profile_beyond, total_by};
use crate::Gpu;
use crate::builder::{
    Arguments, Bool, Int, Kernel, Real, Type, Var, barrier, for_each, group, pick, thread, when,
};
use crate::exact::power_of_two;
use crate::sort::shelves::{Collector, Shelves};
use crate::wide::Wide;

/// A record has the place on each axis in one word: the cell of the tile, and then so many bits.
pub const FRACTION_BITS: usize = 24;
/// The largest radius in cells, and the cells around a tile that it may reach.
pub const LARGEST_RADIUS: f64 = 10.4;
pub const MARGIN: usize = 11;
/// The neighbouring samples that a thread takes at once. Any past the kernel's edge bring zeros.
const STEP: usize = 4;
/// The particles of one workgroup, about.
const PIECE: usize = 2048;

#[derive(Hash)]
pub struct Tiles {
    pub bits: [usize; 2],
    pub offsets: [Int; 2],
    pub counts: [Int; 2],
    pub sizes: Int,
}

/// The cells that the particles of a tile may touch. With an odd length, rows start in every bank.
pub fn sides(bits: [usize; 2]) -> [usize; 2] {
    [(1 << bits[0]) + 2 * MARGIN, ((1 << bits[1]) + 2 * MARGIN + STEP - 1) | 1]
}

#[derive(Hash)]
struct Paint {
    kernel: SphKernel,
    divides: bool,
    channels: usize,
    /// Whether a sample may bring more than one word holds.
    shifts: bool,
    collector: Collector,
    tiles: Tiles,
    axes: Vec<Sampler>,
    /// The cells of the first axis for each of the second.
    aspect: Real,
    sums: Wide,
}

impl Kernel for Paint {
    const NAME: &str = "paint_tiles";

    fn threads(&self) -> usize {
        self.collector.threads()
    }

    fn residents(&self) -> usize {
        2
    }

    fn build(&self) {
        let (channel, piece) =
            (group() % self.channels, self.collector.piece(group() / self.channels));
        let cells: usize = sides(self.tiles.bits).iter().product();
        let own = Wide::shared(cells);
        when(piece.may_have_items, || {
            for_each(thread(), cells, self.threads(), |cell| own.clear(cell));
            let round = |records: Vec<(Bool, Vec<Int>)>| {
                for (exists, words) in records {
                    let amount =
                        Real::from_bits(pick(channel, &words[3..3 + self.channels], words[3]));
                    when(exists & !amount.magnitude().eq(0), || {
                        self.add(own, &self.lines(&words), amount)
                    });
                }
            };
            self.collector.each_round(&piece, 1, round, |_, _| ());
            barrier();
            for_each(thread(), cells, self.threads(), |cell| {
                let words = own.load(cell);
                when(!(words[0] | words[1]).eq(0), || {
                    self.deliver(piece.bin, channel, cell.below(cells), words)
                });
            });
        });
    }
}

impl Paint {
    /// The samples of a `record`, among the cells of the [`sides`].
    fn lines(&self, record: &[Int]) -> [Line; 2] {
        let radius = Real::from_bits(record[2]);
        [(0, radius * self.aspect), (1, radius)].map(|(axis, radius)| {
            let (own, place) = (&self.axes[axis], record[axis].cast(Type::I32));
            let fraction = Real::from_int(Type::F32, place & ((1 << FRACTION_BITS) - 1))
                * 0.5_f64.powi(FRACTION_BITS as i32);
            let radius = radius.min(own.largest_radius).min(radius.like(LARGEST_RADIUS));
            own.line_at((place >> FRACTION_BITS) + MARGIN, fraction, radius, self.divides)
        })
    }

    /// Visits the kernel's values in steps, with the row and the column of the first.
    fn walk(&self, [rows, columns]: &[Line; 2], visit: impl FnOnce(Int, Int, Vec<Real>)) {
        let (one, radius) = (rows.step.like(1.0), rows.step.like(1.0) / columns.step);
        for_each(0, rows.count, 1, |row| {
            let outer = rows.square(row) + LEAST_SQUARE;
            let rest = (one - outer).max(one.like(LEAST_SQUARE));
            let chord = rest * rest.inverse_sqrt();
            let [first, end] = [-chord, chord]
                .map(|edge| ((edge - columns.start) * radius + 1.0).truncate(Type::I32));
            for_each(first.max(0), end.min(columns.count), STEP, |column| {
                let start = columns.start + Real::from_int(Type::F32, column) * columns.step;
                let value = |step: usize| {
                    let distance = start + columns.step * step as f64;
                    profile_beyond(self.kernel, distance * distance + outer)
                };
                visit(row, column, (0..STEP).map(value).collect());
            });
        });
    }

    /// Each sample is rounded to a whole number that fits one word, and then shifted into two.
    fn add(&self, sums: Wide, lines: &[Line; 2], amount: Real) {
        let total = total_by(self.kernel, lines, || {
            let sum = Var::new(amount.like(0.0));
            self.walk(lines, |_, _, values| {
                sum.add(values.into_iter().reduce(|a, b| a + b).expect("a step has values"))
            });
            sum.get()
        });
        let excess = (amount.magnitude() >> 23).cast(Type::I32) - (127 + AMPLE_BITS as usize);
        let shift = if self.shifts { excess.max(0) } else { 0.into() };
        let units = amount * power_of_two(Int::from(0) - shift, Type::F32) / total;
        let (half, [rows, columns]) = (units.like(0.5).copysign(units), lines);
        self.walk(lines, |row, column, values| {
            let first = rows.cell_of(rows.first + row) * sides(self.tiles.bits)[1];
            let amount = |(step, value): (usize, Real)| {
                let own = (value * units + half).truncate(Type::I32);
                let words = [own << shift, own >> (Int::from(32) - shift).min(31)];
                let cell = match self.divides {
                    true => columns.cell_of(columns.first + column + step),
                    false => columns.cell + columns.first + column + step,
                };
                (first + cell, words.map(|own| own.cast(Type::U32)))
            };
            sums.add_all(&Vec::from_iter(values.into_iter().enumerate().map(amount)));
        });
    }

    /// Adds the `words` of a `cell` of a `bin`'s tile to the level's sums.
    fn deliver(&self, bin: Int, channel: Int, cell: Int, words: [Int; 2]) {
        let (Tiles { bits, offsets, counts, .. }, columns) =
            (&self.tiles, sides(self.tiles.bits)[1]);
        let (tile, steps) =
            ([bin / counts[1] % counts[0], bin % counts[1]], [cell / columns, cell % columns]);
        let (mut exists, mut key) = (Bool::TRUE, channel);
        for (axis, Sampler { placement, .. }) in self.axes.iter().enumerate() {
            let (is_inside, within) =
                placement.within((tile[axis] << bits[axis]) + steps[axis] - MARGIN - offsets[axis]);
            (exists, key) = (exists & is_inside, key * placement.len + within);
        }
        when(exists, || self.sums.add(key, words));
    }
}

/// The `tiles` are bound to the `arguments`.
pub fn paint(
    gpu: &Gpu,
    mut arguments: Arguments<'_>,
    tiles: Tiles,
    shelves: &Shelves,
    drawing: &Drawing<'_>,
    divides: bool,
) -> Result<()> {
    let (channels, axes) = (drawing.cloud.channels(), &drawing.level.axes);
    let (collector, groups) = shelves.collector(&mut arguments, PIECE);
    let kernel = Paint {
        kernel: drawing.kernel,
        divides,
        channels,
        shifts: drawing.class.bits > AMPLE_BITS + 2,
        collector,
        tiles,
        axes: drawing.samplers(&mut arguments),
        aspect: arguments.real(Single, axes[0].density / axes[1].density),
        sums: Wide::bind(&mut arguments, drawing.sums),
    };
    gpu.launch(kernel, arguments, groups * channels)
}
