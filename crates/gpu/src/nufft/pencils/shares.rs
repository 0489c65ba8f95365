//! Adds up the shares that the threads of a window have in the values of its staged points.

use gridwave_hal::Precision;

use super::sweep::{STAGED, Sweep};
use crate::Capabilities;
use crate::builder::{Complex, Int, Memory, barrier, capabilities, subgroup, thread, when};

/// The points whose shares wait in shared memory together, and the same where that is short.
const ROUNDS: [usize; 2] = [8, 4];

/// The points of a round. The threads that add up the shares of one should fit a subgroup.
fn round(device: &Capabilities, threads: usize) -> usize {
    let fewest = ROUNDS[usize::from(device.lacks_shared_memory())];
    (threads / device.subgroup_threads).clamp(fewest, ROUNDS[0])
}

/// At least the shared memory for a window of so many `threads`.
pub fn bytes(device: &Capabilities, threads: usize, precision: Precision) -> usize {
    let round = round(device, threads);
    ((round + 1) * threads + STAGED * ((threads / round).div_ceil(device.subgroup_threads) | 1))
        * precision.complex().size()
}

pub struct Shares {
    /// The points of a round. Each thread then adds up so many shares.
    pub round: usize,
    /// The threads that add up the shares of one point, and the subtotals that they leave of it.
    segment: usize,
    left: usize,
    shares: Memory<Complex>,
    subtotals: Memory<Complex>,
}

impl Shares {
    /// For so many `staged` points. A subgroup leaves one subtotal.
    pub fn new(sweep: &Sweep, staged: usize) -> Self {
        let (threads, precision) = (sweep.pencils.threads(), sweep.points.precision);
        let round = round(&capabilities(), threads);
        let (segment, left) = (threads / round, (threads / round).div_ceil(subgroup::threads()));
        let [shares, subtotals] = [round * (threads + segment), staged * (left | 1)]
            .map(|len| Memory::shared(precision, len));
        Self { round, segment, left, shares, subtotals }
    }

    fn place(&self, turn: Int, thread: Int) -> Int {
        turn * ((self.round + 1) * self.segment) + thread
    }

    /// Takes the thread's `share` of the point that has this `turn` in its round.
    pub fn leave(&self, turn: Int, share: Complex) {
        self.shares.store(self.place(turn, thread()), share);
    }

    /// Ends the round that starts at the `first` staged point.
    pub fn add_up(&self, first: Int) {
        let (turn, member, together) =
            (thread() / self.segment, thread() % self.segment, self.segment / self.left);
        barrier();
        let share = |step: usize| self.shares.load(self.place(turn, member + step * self.segment));
        let sum = subgroup::sum(
            (1..self.round).map(share).fold(share(0), |sum, share| sum + share),
            together,
        );
        when((member % together).eq(0), || {
            self.subtotals.store((first + turn) * (self.left | 1) + member / together, sum)
        });
        barrier();
    }

    /// The value of the staged point that has the thread's number.
    pub fn total(&self) -> Complex {
        let subtotal = |number: usize| self.subtotals.load(thread() * (self.left | 1) + number);
        (1..self.left).map(subtotal).fold(subtotal(0), |sum, own| sum + own)
    }
}
