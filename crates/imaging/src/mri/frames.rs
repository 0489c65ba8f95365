//! The leading axes that the arrays of a scan share, and the checks of those arrays.

use gridwave::{Array, Device, Element, Result};

use crate::checks::{invalid, require_same_device};

/// The frames of the arrays seen so far, and their device.
#[derive(Clone, Debug)]
pub(super) struct Frames {
    pub shape: Vec<usize>,
    pub device: Device,
}

impl Frames {
    /// These frames broadcast with those of `array`, each of whose frames must have the shape
    /// `item`. An error calls the array `name`, and the axes of an item `axes`.
    pub fn with<E: Element>(
        &self,
        name: &str,
        array: &Array<E>,
        (axes, item): (&str, &[usize]),
    ) -> Result<Self> {
        let subject = format!("the {name} are");
        require_same_device((&subject, array.device()), ("the trajectory is", &self.device))?;
        let whole = array.shape();
        let own = whole.strip_suffix(item).ok_or_else(|| {
            invalid(format!(
                "the {name} have shape {whole:?}; their last axes must be the {axes}, {item:?}"
            ))
        })?;
        let shape = broadcast(own, &self.shape).ok_or_else(|| {
            invalid(format!(
                "the {name} have frames {own:?} but the other arrays have {:?}; counting from \
                 the last axis, each length must match or be 1",
                self.shape
            ))
        })?;
        Ok(Self { shape, device: self.device.clone() })
    }

    /// The shape of an array with an `item` for each frame.
    pub fn of(&self, item: &[usize]) -> Vec<usize> {
        [&self.shape, item].concat()
    }
}

/// The length of the axis of coils, which lies before the last `inner` axes.
pub(super) fn coil_count<E: Element>(name: &str, array: &Array<E>, inner: usize) -> Result<usize> {
    let shape = array.shape();
    shape.iter().rev().nth(inner).copied().ok_or_else(|| {
        invalid(format!(
            "the {name} have shape {shape:?}, which lacks an axis of coils; use insert_axis for \
             a single coil"
        ))
    })
}

fn broadcast(one: &[usize], other: &[usize]) -> Option<Vec<usize>> {
    let from_end = |shape: &[usize], back| shape.iter().rev().nth(back).copied().unwrap_or(1);
    let length = |back| match (from_end(one, back), from_end(other, back)) {
        (1, length) | (length, 1) => Some(length),
        (one, other) => (one == other).then_some(one),
    };
    (0..one.len().max(other.len())).rev().map(length).collect()
}

/// `array` with so many axes, of which its `axis` comes first. New ones of length 1 follow that.
pub(super) fn leading<E: Element>(array: &Array<E>, axis: isize, rank: usize) -> Result<Array<E>> {
    let array = (array.shape().len()..rank).try_fold(array.clone(), |own, _| own.insert_axis(0))?;
    let others = (-(rank as isize)..0).filter(|&other| other != axis);
    array.permute(&Vec::from_iter([axis].into_iter().chain(others)))
}

/// The reverse: the first axis of `array` becomes its negative `axis`.
pub(super) fn moved_back<E: Element>(array: &Array<E>, axis: isize) -> Result<Array<E>> {
    let mut order = Vec::from_iter(1..array.shape().len() as isize);
    order.insert(array.shape().len() - axis.unsigned_abs(), 0);
    array.permute(&order)
}
