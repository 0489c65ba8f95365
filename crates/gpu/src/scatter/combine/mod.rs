//! The passes that each way of combining takes over the entries.

mod finish;
mod partition;
mod renumber;
mod rules;
mod shelved;
mod tally;

use gridwave_hal::scatter::{Combine, ScatterSpec};
use gridwave_hal::{Buffer, DType, Formula, Precision, Result, View};

use self::finish::{Tallies, finish};
use self::partition::partition;
use self::renumber::{Slots, renumber};
use self::rules::{Rule, Store};
use self::shelved::{Shelved, bucket_bits, has_no_order};
use self::tally::{Pass, tally};
use crate::builder::{Arguments, Type};
use crate::scatter::entries::Entries;
use crate::wide::Wide;
use crate::{Capabilities, Gpu, clear};

/// With more bins than this for each entry, and more than so many in all, only those in use are tallied.
const SPARSE: usize = 12;
const FEW_BINS: usize = 1 << 18;

/// Whether so many `entries` leave nearly all of the `bins` alone.
pub fn is_sparse(entries: usize, bins: usize) -> bool {
    bins > FEW_BINS.max(SPARSE * entries)
}

/// The most bins that are tallied at once. Two limbs of each take one array.
pub fn part_bins(device: &Capabilities) -> usize {
    device.scratch_bytes() / 16
}

/// Combines the entries of one part of a target after another.
pub struct Combiner<'a> {
    gpu: &'a Gpu<'a>,
    spec: ScatterSpec,
    /// Whether entries are partitioned before they are tallied.
    pub partitions: bool,
    /// Whether neighbouring entries seldom have neighbouring bins.
    pub is_scattered: bool,
    /// Whether the host may wait for a look at the entries.
    pub may_wait: bool,
}

impl<'a> Combiner<'a> {
    pub fn new(gpu: &'a Gpu<'a>, spec: ScatterSpec) -> Self {
        Self { gpu, spec, partitions: false, is_scattered: false, may_wait: false }
    }

    /// Combines the entries of `pieces` into `target`, whose bins their keys number in C order.
    pub fn combine(&self, pieces: Vec<Entries>, target: &View) -> Result<()> {
        let ScatterSpec { combine, is_fresh, .. } = self.spec;
        let (passes, dtype) = (self.passes(pieces, target.layout.len(), true)?, target.dtype);
        let is_real = dtype.precision().is_some();
        let tallies = match combine {
            Combine::Min | Combine::Max => {
                let is_min = combine == Combine::Min;
                let mut keys = vec![passes.greatest(|_| Rule::HighKey { is_min })?];
                if dtype.size() == 8 {
                    let low = |arguments: &mut Arguments<'_>| Rule::LowKey {
                        is_min,
                        greatest: arguments.read(&keys[0], Type::U32),
                    };
                    keys.insert(0, passes.greatest(low)?);
                }
                Tallies::Extremes { is_min, keys }
            }
            _ if !is_real => Tallies::Integers(passes.limbs(dtype.size() / 4, |_| Rule::Integer)?),
            _ if self.sums_in_f64(dtype) => Tallies::Floating(passes.floating()?),
            _ => {
                let largest = passes.greatest(|_| Rule::Magnitude)?;
                let limbs = passes
                    .limbs(2, |arguments| Rule::Fixed(arguments.read(&largest, Type::U32)))?;
                Tallies::Fixed { largest, limbs }
            }
        };
        // Every key stands for some integer, so only a count tells that a bin is empty.
        let needs_counts =
            combine == Combine::Mean || (combine != Combine::Add && !is_real && is_fresh);
        let counts = needs_counts.then(|| passes.limbs(1, |_| Rule::Count)).transpose()?;
        passes.finish_check();
        finish(self.gpu, &self.spec, &tallies, counts.as_ref(), passes.slots.as_ref(), target)
    }

    /// The greatest order key among the 32-bit values of each bin of `shape`, or zero.
    pub fn greatest(&self, pieces: Vec<Entries>, shape: &[usize]) -> Result<View> {
        let passes = self.passes(pieces, shape.iter().product(), false)?;
        let keys = passes.greatest(|_| Rule::HighKey { is_min: false })?;
        passes.finish_check();
        Ok(View::contiguous(keys, DType::U32, shape))
    }

    /// Gives each bin of `target` the one of `values` that the greatest of its entries names,
    /// counting from 1 along `axis`.
    pub fn assign(
        &self,
        pieces: Vec<Entries>,
        values: &Formula,
        axis: usize,
        target: &View,
    ) -> Result<()> {
        let passes = self.passes(pieces, target.layout.len(), true)?;
        let keys = passes.greatest(|_| Rule::HighKey { is_min: false })?;
        passes.finish_check();
        let tallies = Tallies::Winners { keys, values, axis };
        finish(self.gpu, &self.spec, &tallies, None, passes.slots.as_ref(), target)
    }

    /// Whether real values of `dtype` are added in `f64`. Otherwise that takes two passes in fixed point.
    fn sums_in_f64(&self, dtype: DType) -> bool {
        let device = self.gpu.capabilities();
        let is_quick = device.fast_f64 || dtype.precision() == Some(Precision::Double);
        device.adds_atomically(Precision::Double) && is_quick && !self.spec.deterministic
    }

    fn passes(
        &self,
        mut pieces: Vec<Entries>,
        mut bins: usize,
        may_renumber: bool,
    ) -> Result<Passes<'_>> {
        let (gpu, mut partitions, mut slots) = (self.gpu, self.partitions, None);
        let (device, dtype) = (gpu.capabilities(), pieces[0].dtype());
        let is_plain = self.sums_in_f64(dtype);
        let is_sum = matches!(self.spec.combine, Combine::Add | Combine::Mean);
        let has_limbs =
            is_sum && if dtype.precision().is_some() { !is_plain } else { dtype.size() == 8 };
        let bits = bucket_bits(device, &pieces[0], bins, if has_limbs { 16 } else { 8 });
        if let Some(bits) = bits.filter(|_| self.is_scattered)
            && (!self.may_wait || has_no_order(gpu, &pieces[0])?)
        {
            let shelved = (pieces.len() == 1)
                .then(|| Shelved::new(gpu, &pieces[0], bins, bits).map(Box::new))
                .transpose()?;
            let grouping = shelved.map_or(Grouping::Shelve(bits), Grouping::Shelved);
            return Ok(Passes { gpu, pieces, bins, grouping, slots });
        }
        // One piece's records are kept for every pass. Those of several would take too much memory.
        match &mut pieces[..] {
            [piece] if may_renumber && is_sparse(piece.len(), bins) => {
                let (entries, table) = renumber(gpu, piece)?;
                (*piece, bins, slots, partitions) = (entries, table.len, Some(table), false);
            }
            [piece] if partitions => (*piece, partitions) = (partition(gpu, piece, bins)?, false),
            _ => {}
        }
        let grouping = if partitions { Grouping::Partition } else { Grouping::None };
        Ok(Passes { gpu, pieces, bins, grouping, slots })
    }
}

/// What becomes of each piece of the entries before a pass.
enum Grouping {
    None,
    Partition,
    /// With the bits of a bucket.
    Shelve(usize),
    /// The only piece has been.
    Shelved(Box<Shelved>),
}

/// The entries of one part, ready for any number of passes.
struct Passes<'a> {
    gpu: &'a Gpu<'a>,
    pieces: Vec<Entries>,
    bins: usize,
    grouping: Grouping,
    /// What the bins are, unless they are the target's.
    slots: Option<Slots>,
}

impl Passes<'_> {
    fn finish_check(&self) {
        if matches!(self.grouping, Grouping::None) {
            self.pieces[0].finish_check(self.gpu);
        }
    }

    fn greatest(&self, rule: impl Fn(&mut Arguments<'_>) -> Rule) -> Result<Buffer> {
        self.run(1, &|arguments, bins| {
            (rule(arguments), Store::Greatest(arguments.write(bins, Type::U32)))
        })
    }

    fn limbs(&self, limbs: usize, rule: impl Fn(&mut Arguments<'_>) -> Rule) -> Result<Buffer> {
        self.run(2 * limbs, &|arguments, bins| {
            let (sums, plane) = (Wide::bind(arguments, bins), arguments.index(self.bins));
            (rule(arguments), Store::Limbs { sums, limbs, plane })
        })
    }

    fn floating(&self) -> Result<Buffer> {
        self.run(2, &|arguments, bins| {
            (Rule::Floating, Store::Floating(arguments.write(bins, Type::F64)))
        })
    }

    /// Tallies every piece into new bins of so many `words`.
    fn run(
        &self,
        words: usize,
        bind: &dyn Fn(&mut Arguments<'_>, &Buffer) -> (Rule, Store),
    ) -> Result<Buffer> {
        let Self { gpu, bins, .. } = *self;
        let buffer = clear::zeros(gpu, DType::U32, &[words * bins])?.buffer;
        let pass = Pass { bind: &|arguments| bind(arguments, &buffer), bins, bucket_bits: None };
        for piece in &self.pieces {
            match &self.grouping {
                Grouping::None => tally(gpu, piece, &pass)?,
                Grouping::Partition => tally(gpu, &partition(gpu, piece, bins)?, &pass)?,
                &Grouping::Shelve(bits) => {
                    Shelved::new(gpu, piece, bins, bits)?.tally(gpu, &pass)?
                }
                Grouping::Shelved(shelved) => shelved.tally(gpu, &pass)?,
            }
        }
        Ok(buffer)
    }
}
