//! Chooses radices, and the sizes of a tile and its workgroup.

use gridwave_hal::Precision;

use super::recipe::{Form, Geometry, Pass, Sharing, Step, is_shared, transforms};
use crate::Capabilities;

/// The largest prime whose butterfly one thread holds.
const LARGEST_PRIME: usize = 31;
/// A length may have one more prime factor up to these: on a short line or with little shared memory, and otherwise.
/// Its cost for each element grows with it, and is then about that of Bluestein's algorithm.
const SHARED_PRIMES: [usize; 2] = [61, 127];
const SHORT_LINE: usize = 512;
/// The registers that a thread needs for the roots of such a butterfly, in bytes.
const SHARED_BYTES: usize = 192;

/// The registers of a multiprocessor, in bytes. A tile may fill half.
const REGISTER_FILE: usize = 256 << 10;
/// The most data that a thread holds, in bytes. More would spill.
const THREAD_BYTES: usize = 256;
/// The unit of device memory traffic: narrower rows of a strided tile waste bandwidth.
const SECTOR_BYTES: usize = 32;
/// The cache line: strided tiles with rows this wide are as fast as contiguous ones.
pub const LINE_BYTES: usize = 128;
/// A tile is filled up to this size with more lines. Small tiles let many workgroups overlap their
/// loads with each other's arithmetic.
const SMALL_TILE_BYTES: usize = 16 << 10;
/// The same where shared memory bounds the workgroups that run together. There the real and imaginary parts
/// of a larger tile take turns in it.
const LEAN_TILE_BYTES: usize = 8 << 10;
/// The registers that a thread needs to mirror a half spectrum, and again for a weave, in bytes.
const PORT_BYTES: usize = 64;
/// The largest tile of which two fit on a multiprocessor.
const LARGE_TILE_BYTES: usize = 64 << 10;

/// The general kernel's tile, of which three fit on a multiprocessor.
const GENERAL_TILE_BYTES: usize = 32 << 10;

/// What a device allows a tile of one precision.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    element_bytes: usize,
    shared_bytes: usize,
    max_threads: usize,
    is_lean: bool,
    /// Whether the tile is that of the general kernel.
    pub is_general: bool,
}

impl Limits {
    pub fn new(device: &Capabilities, precision: Precision) -> Self {
        let Capabilities { shared_bytes, max_threads, .. } = *device;
        Self {
            element_bytes: precision.complex().size(),
            shared_bytes,
            max_threads,
            is_lean: device.lacks_shared_memory(),
            is_general: false,
        }
    }

    /// The same for the general kernel.
    pub fn general(device: &Capabilities, precision: Precision) -> Self {
        Self { is_general: true, ..Self::new(device, precision) }
    }

    /// The most elements in a tile.
    pub fn tile(self) -> usize {
        if self.is_general {
            // It is there twice, with gaps.
            return GENERAL_TILE_BYTES.min(self.shared_bytes * 7 / 16) / self.element_bytes;
        }
        // Stages of unequal radices leave some threads idle, so the bound on threads is not tight.
        let in_threads = self.max_threads * THREAD_BYTES / 2;
        (2 * self.shared_bytes).min(in_threads).min(REGISTER_FILE / 2) / self.element_bytes
    }

    /// Whether a tile of this many elements fits, and fits in shared memory all at once.
    pub fn can_park(self, elements: usize) -> bool {
        elements <= self.tile().min(self.shared_bytes / self.element_bytes)
    }

    /// Whether [`super::Tile::assemble`] has room for a tile of this many elements.
    pub fn can_assemble(self, elements: usize) -> bool {
        self.can_park(elements + elements / (LINE_BYTES / self.element_bytes))
    }

    /// The fewest lines in a tile.
    pub fn least_lines(self, across: bool) -> usize {
        if across { SECTOR_BYTES / self.element_bytes } else { 1 }
    }

    /// The most elements in one line of a tile.
    pub fn longest_line(self, across: bool) -> usize {
        self.tile() / self.least_lines(across)
    }

    /// Whether butterflies can transform this length.
    pub fn has_radices(self, length: usize) -> bool {
        let rest = rough_part(length);
        let largest = SHARED_PRIMES[usize::from(length > SHORT_LINE && !self.is_lean)];
        rest == 1 || !self.is_general && rest <= largest
    }

    /// The radices of the stages of a transform. One that threads share comes first.
    pub fn radices(self, length: usize) -> Vec<usize> {
        let prime = rough_part(length);
        let smooth = factors(length / prime, THREAD_BYTES / self.element_bytes);
        Some(prime).filter(|&prime| prime > 1).into_iter().chain(smooth).collect()
    }

    /// The number of lines in a tile of `pass`.
    pub fn lines(self, pass: &Pass) -> usize {
        let (across, parks, line_bytes) =
            (pass.is_across(), pass.parks(), pass.line_len() * self.element_bytes);
        // The entries of a cosine transform are real.
        let entry_bytes = self.element_bytes / if pass.is_woven() { 2 } else { 1 };
        let room = (self.tile() * self.element_bytes).min(if parks {
            self.shared_bytes
        } else {
            usize::MAX
        });
        let small = if self.is_lean { LEAN_TILE_BYTES } else { SMALL_TILE_BYTES } / line_bytes;
        if !across {
            return small.max(1);
        }
        let up_to = |row_bytes: usize, tile_bytes: usize| {
            (row_bytes / entry_bytes).min(tile_bytes.min(room) / line_bytes)
        };
        let largest = if Butterflies::of(pass).are_shared() { LARGE_TILE_BYTES } else { room };
        let wide = up_to(LINE_BYTES, LARGE_TILE_BYTES).max(up_to(LINE_BYTES / 2, largest));
        let least = self.least_lines(across).min(room / line_bytes);
        1 << small.max(wide).max(least).max(1).ilog2()
    }

    /// Chooses one workgroup for the tiles of all the `passes`. If one `is_assembled`, it is in shared memory as a whole.
    pub fn fit_workgroup(self, passes: &mut [Pass], is_assembled: bool) {
        let tiles = Vec::from_iter(passes.iter().map(Butterflies::of));
        let cost = |threads: usize| tiles.iter().map(|tile| self.cost(tile, threads)).sum::<f64>();
        let candidates = tiles.iter().flat_map(Butterflies::even_threads);
        let threads = candidates
            .filter(|&t| t <= self.max_threads)
            .min_by(|&a, &b| cost(a).total_cmp(&cost(b)));
        let threads = threads.unwrap_or(self.max_threads);

        let bytes = tiles.iter().map(|tile| tile.size).max().unwrap_or(1) * self.element_bytes;
        let held = tiles.iter().map(|tile| tile.most_held(threads)).max().unwrap_or(1);
        let parks = is_assembled || passes.iter().any(Pass::parks);
        let exchanges_parts = !parks
            && if self.is_lean {
                bytes > LEAN_TILE_BYTES
            } else {
                bytes + bytes / 16 > self.shared_bytes
            };
        let bytes = if exchanges_parts { bytes / 2 } else { bytes };
        let ports = |pass: &Pass| {
            usize::from(pass.input.form == Form::HalfSpectrum) + usize::from(pass.is_woven())
        };
        let more = PORT_BYTES * passes.iter().map(ports).max().unwrap_or(0);
        let roots = tiles.iter().map(Butterflies::root_bytes).max().unwrap_or(0);
        let registers =
            |more: usize| (self.thread_bytes(held) + roots + more) * threads.next_multiple_of(32);
        // A second workgroup is worth a squeeze, as one alone leaves memory idle at its barriers.
        let is_near = 2 * registers(0) <= REGISTER_FILE + REGISTER_FILE / 16;
        let residents = (REGISTER_FILE / registers(more))
            .max(1 + usize::from(is_near))
            .min(self.shared_bytes / (bytes + bytes / 16));
        for Pass { geometry, .. } in passes {
            *geometry = Geometry {
                threads,
                residents: residents.clamp(1, 16),
                exchanges_parts,
                ..geometry.clone()
            };
        }
    }

    fn cost(self, tile: &Butterflies, threads: usize) -> f64 {
        // Half a thread's room keeps enough loads in flight, and enough threads to hide latency.
        // A filter waits less on memory than on barriers, which fewer threads pass sooner, unless
        // few workgroups run together.
        // Fewer threads also read the inputs of a shared butterfly less often.
        let is_heavy = tile.is_filter && !self.is_lean || tile.are_shared();
        let ideal = THREAD_BYTES / if is_heavy { 1 } else { 2 } / self.element_bytes;
        let (slots, most) = (tile.held(threads).sum::<usize>(), tile.most_held(threads));
        let work = (slots * threads.next_multiple_of(32)) as f64;
        let misfit = (most as f64 / ideal as f64).log2().abs();
        let spills = most > (THREAD_BYTES / self.element_bytes).max(LARGEST_PRIME);
        let crowds = (self.thread_bytes(most) + tile.root_bytes()) * threads > REGISTER_FILE;
        work * (1.0 + 0.15 * misfit) * if spills || crowds { 2.0 } else { 1.0 }
    }

    /// The registers, in bytes, that a thread needs to transform `held` elements without spilling.
    fn thread_bytes(self, held: usize) -> usize {
        (held * self.element_bytes * 3 / 2 + 64).max(256)
    }
}

/// What decides the threads of a tile.
struct Butterflies {
    size: usize,
    radices: Vec<usize>,
    is_filter: bool,
}

impl Butterflies {
    fn of(Pass { steps, geometry, .. }: &Pass) -> Self {
        let mut radices = Vec::from_iter(
            transforms(steps).flat_map(|(_, stages)| stages).map(|stage| stage.radix),
        );
        if radices.is_empty() {
            radices.push(1);
        }
        let is_filter = steps.iter().any(|step| matches!(step, Step::Respond));
        Self { size: geometry.tile_len(), radices, is_filter }
    }

    /// The elements of each of so many `threads`, in each stage.
    fn held(&self, threads: usize) -> impl Iterator<Item = usize> {
        self.radices.iter().map(move |&radix| {
            if !is_shared(radix) {
                return (self.size / radix).div_ceil(threads) * radix;
            }
            let Sharing { frequencies, rounds, .. } =
                Sharing::new(radix, self.size / radix, threads);
            2 * frequencies * rounds
        })
    }

    fn are_shared(&self) -> bool {
        self.radices.iter().copied().any(is_shared)
    }

    fn root_bytes(&self) -> usize {
        if self.are_shared() { SHARED_BYTES } else { 0 }
    }

    /// The numbers of threads that some stage keeps busy.
    fn even_threads(&self) -> impl Iterator<Item = usize> {
        self.radices.iter().flat_map(|&radix| {
            let count = self.size / radix;
            (1..=32).map(move |n| if is_shared(radix) { count * n } else { count.div_ceil(n) })
        })
    }

    fn most_held(&self, threads: usize) -> usize {
        self.held(threads).max().unwrap_or(1)
    }
}

/// The fewest factors of `length`, as even as they can be, and the largest first. Only a prime may
/// exceed `limit`.
pub fn factors(length: usize, limit: usize) -> Vec<usize> {
    fn search(length: usize, count: usize, limit: usize) -> Option<Vec<usize>> {
        if count == 0 {
            return (length == 1).then(Vec::new);
        }
        let is_largest = |factor: &usize| factor.saturating_pow(count as u32) >= length;
        let divisors = (2..=limit.min(length)).filter(|&factor| length.is_multiple_of(factor));
        divisors.filter(is_largest).find_map(|largest| {
            Some([vec![largest], search(length / largest, count - 1, largest)?].concat())
        })
    }
    let (mut rest, mut primes) = (length, Vec::new());
    for prime in [31, 29, 23, 19, 17].into_iter().filter(|&prime| prime > limit) {
        while rest.is_multiple_of(prime) {
            rest /= prime;
            primes.push(prime);
        }
    }
    let found = (0..=usize::BITS as usize).find_map(|count| search(rest, count, limit));
    [primes, found.expect("lengths with larger primes go through Bluestein's algorithm")].concat()
}

/// Whether this length has only small factors.
pub fn is_smooth(length: usize) -> bool {
    rough_part(length) == 1
}

/// What is left of `length` without those.
fn rough_part(length: usize) -> usize {
    let without = |mut rest: usize, factor: usize| {
        while rest.is_multiple_of(factor) {
            rest /= factor;
        }
        rest
    };
    (2..=LARGEST_PRIME).fold(length, without)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn factors_are_few_and_even() {
        assert_eq!(factors(1, 16), []);
        assert_eq!(factors(4096, 32), [16, 16, 16]);
        assert_eq!(factors(320, 32), [20, 16]);
        assert_eq!(factors(1 << 22, 4096), [2048, 2048]);
        assert_eq!(factors(31 * 18, 16), [31, 6, 3]);
    }
}
