//! What lies past the ends of an axis, for the oracles of padding and resampling.

use gridwave::Border;

/// Every border, with `value` as the fill.
pub fn all<T>(value: T) -> [Border<T>; 5] {
    [Border::Zero, Border::Edge, Border::Mirror, Border::Wrap, Border::Fill(value)]
}

/// The entry that `index` stands for on an axis of `length`, unless the border is a constant there.
pub fn entry<T>(border: &Border<T>, index: i64, length: usize) -> Option<usize> {
    let last = length as i64 - 1;
    let entry = match border {
        _ if (0..=last).contains(&index) => index,
        Border::Edge => index.clamp(0, last),
        Border::Wrap => index.rem_euclid(last + 1),
        Border::Mirror if last == 0 => 0,
        // A triangle wave: the distance to the nearest image of entry 0.
        Border::Mirror => ((index + last).rem_euclid(2 * last) - last).abs(),
        _ => return None,
    };
    Some(entry as usize)
}
