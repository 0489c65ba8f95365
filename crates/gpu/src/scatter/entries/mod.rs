//! What is scattered: a list of bins with a value for each, computed as a kernel reads it.

mod entry;
mod indexed;
mod records;
mod taps;

use gridwave_hal::{Buffer, DType};

pub use self::entry::{Entry, no_key};
use self::indexed::IndexReader;
pub use self::indexed::Indexed;
pub use self::records::Records;
use self::taps::TapReader;
pub use self::taps::Taps;
use super::range_check;
use crate::Gpu;
use crate::builder::{Arguments, Bool, Int, select};

/// As many entries as one launch can read.
#[derive(Clone)]
#[allow(clippy::large_enum_variant, reason = "there is one to a launch")]
pub enum Entries {
    Indexed(Indexed),
    Taps(Taps),
    /// In memory, as a key and the words of a value, padded to 2 or 4 words. A record may hold
    /// anything, so a key that is not under `bins` counts as none.
    Records {
        buffer: Buffer,
        count: usize,
        bins: usize,
        dtype: DType,
    },
}

#[derive(Hash)]
pub struct Reader {
    pub count: Int,
    pub dtype: DType,
    source: Source,
}

#[derive(Hash)]
#[allow(clippy::large_enum_variant, reason = "there is one to a launch")]
enum Source {
    Indexed(IndexReader),
    Taps(TapReader),
    /// With the number of bins.
    Records(Records, Int),
}

impl Entries {
    pub fn len(&self) -> usize {
        match self {
            Self::Indexed(indexed) => indexed.values.shape.iter().product(),
            Self::Taps(taps) => taps.len(),
            Self::Records { count, .. } => *count,
        }
    }

    /// Has the host read what the passes so far have found of the index.
    pub fn finish_check(&self, gpu: &Gpu) {
        if let Self::Indexed(indexed) = self {
            range_check::finish(gpu, &indexed.bins);
        }
    }

    pub fn dtype(&self) -> DType {
        match self {
            Self::Indexed(indexed) => indexed.values.dtype(),
            Self::Taps(taps) => taps.cloud.weight_type(),
            Self::Records { dtype, .. } => *dtype,
        }
    }

    pub fn bind(&self, arguments: &mut Arguments<'_>) -> Reader {
        let source = match self {
            Self::Indexed(indexed) => Source::Indexed(indexed.bind(arguments)),
            Self::Taps(taps) => Source::Taps(taps.bind(arguments)),
            Self::Records { buffer, bins, dtype, .. } => {
                let records = Records::bind(arguments, buffer, *dtype, false);
                Source::Records(records, arguments.index(*bins))
            }
        };
        Reader { count: arguments.index(self.len()), dtype: self.dtype(), source }
    }
}

impl Reader {
    /// Tells the host, if it is to know, of those `entries` whose index is out of range.
    pub fn report<'a>(&self, entries: impl IntoIterator<Item = &'a Entry>) {
        if let Source::Indexed(reader) = &self.source {
            let flags = entries.into_iter().map(|entry| entry.is_out_of_range);
            reader.picker.report(flags.fold(Bool::FALSE, |any, flag| any | flag));
        }
    }

    /// The entry at `position`, which has no bin from `end` on.
    pub fn read(&self, position: Int, end: Int) -> Entry {
        let within = position.min(self.count - 1);
        let entry = match &self.source {
            Source::Indexed(reader) => reader.read(within),
            Source::Taps(reader) => reader.read(within),
            Source::Records(records, bins) => {
                let entry = records.load(within);
                Entry { key: select(entry.key.is_below(*bins), entry.key, no_key()), ..entry }
            }
        };
        Entry { key: select(position.lt(end), entry.key, no_key()), ..entry }
    }
}
