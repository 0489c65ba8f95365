//! Windows as runs of consecutive entries in consecutive slots.

use std::ops::Range;

use gridwave_hal::fft::Window;
use smallvec::SmallVec;

/// Entries that lie in order in `slots`, the first of which is `entry`.
#[derive(Clone, Debug)]
pub(super) struct Segment {
    pub entry: usize,
    pub slots: Range<usize>,
}

impl Segment {
    pub(super) fn entries(&self) -> Range<usize> {
        self.entry..self.entry + self.slots.len()
    }

    /// The part that lies in `slots`, unless it is empty.
    pub(super) fn clipped(&self, slots: &Range<usize>) -> Option<Self> {
        let slots = self.slots.start.max(slots.start)..self.slots.end.min(slots.end);
        (!slots.is_empty())
            .then(|| Self { entry: self.entry + slots.start - self.slots.start, slots })
    }
}

pub(super) type Segments = SmallVec<[Segment; 3]>;

/// The segments of `window` on an axis of `slots` slots, in the order of their slots.
pub(super) fn segments(window: Window, slots: usize) -> Segments {
    let window = if is_whole(window, slots) { Window::leading(slots) } else { window };
    let mut segments: Segments =
        window.runs(slots).map(|(entry, slots)| Segment { entry, slots }).collect();
    segments.sort_by_key(|segment| segment.slots.start);
    segments
}

/// The runs of slots that no segment covers.
pub(super) fn gaps(segments: &[Segment], slots: usize) -> impl Iterator<Item = Range<usize>> {
    let starts = [0].into_iter().chain(segments.iter().map(|segment| segment.slots.end));
    let ends = segments.iter().map(|segment| segment.slots.start).chain([slots]);
    starts.zip(ends).map(|(start, end)| start..end).filter(|gap| !gap.is_empty())
}

/// Whether entry `i` lies in slot `i`, for every slot.
pub(super) fn is_whole(window: Window, slots: usize) -> bool {
    window.len == slots && window.slot(0, slots) == 0
}
