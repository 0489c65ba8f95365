//! Scatters and gathers by an index along an axis.

use crate::dynamic::scatter::Action;
use crate::dynamic::{Term, scatter as dynamic};
use crate::options::{Combine, ScatterOptions};
use crate::{Array, ArrayMut, Element, Input, Integer, Number, Result};

/// Combines `values` into `size` bins along an axis: the value at `j` goes to the bin `index[j]`.
/// A bin that receives none is zero.
///
/// An index with one axis lies along the chosen axis of the values, and serves all their other
/// entries. An index with more axes broadcasts with the values, so each line may have its own.
///
/// ```
/// use gridwave::scatter::{Combine, ScatterOptions, scatter};
/// use gridwave::{Array, Device};
///
/// let cpu = Device::cpu();
/// let index = Array::from_slice(&[0, 2, 2], &[3], &cpu)?;
/// let values = Array::from_slice(&[1.0_f32, -2.0, -3.0], &[3], &cpu)?;
/// let largest = scatter(Combine::Max, &index, &values, 4, &ScatterOptions::new())?;
/// assert_eq!(largest.to_vec()?, [1.0, 0.0, -2.0, 0.0]);
/// # gridwave::Result::<()>::Ok(())
/// ```
pub fn scatter<T: Number>(
    combine: Combine,
    index: impl Input<Element: Integer>,
    values: impl Input<Element = T>,
    size: usize,
    options: &ScatterOptions,
) -> Result<Array<T>> {
    act(Action::Scatter(combine), index, values, size, options)
}

/// As [`scatter`], into the bins of `destination`, a `&mut Array` or an [`ArrayMut`]. A bin that
/// receives no value stays as it is, and so do all of them if an index is refused.
///
/// ```
/// # use gridwave::scatter::{Combine, ScatterOptions, scatter_into};
/// # use gridwave::{Array, Device};
/// let mut totals = Array::from_slice(&[10, 20], &[2], &Device::cpu())?;
/// let index = Array::from_slice(&[1, 1], &[2], &Device::cpu())?;
/// scatter_into(Combine::Add, &index, 3, &mut totals, &ScatterOptions::new())?;
/// assert_eq!(totals.to_vec()?, [10, 26]);
/// # gridwave::Result::<()>::Ok(())
/// ```
pub fn scatter_into<'a, T: Number>(
    combine: Combine,
    index: impl Input<Element: Integer>,
    values: impl Input<Element = T>,
    destination: impl Into<ArrayMut<'a, T>>,
    options: &ScatterOptions,
) -> Result<()> {
    let destination = destination.into().into_destination();
    lend_both(index, values, |index, values| {
        dynamic::scatter_into(combine, index, values, destination, options)
    })
}

/// How often each of `size` bins occurs along the axis of `index`. For weighted counts, or for more
/// than `u32` holds, use [`scatter`].
///
/// ```
/// # use gridwave::scatter::{ScatterOptions, bincount};
/// # use gridwave::{Array, Device};
/// let x = Array::from_slice(&[0.1_f32, 0.7, 0.9], &[3], &Device::cpu())?;
/// let histogram = bincount((&x * 2.0).cast::<i32>(), 2, &ScatterOptions::new())?;
/// assert_eq!(histogram.to_vec()?, [1, 2]);
/// # gridwave::Result::<()>::Ok(())
/// ```
pub fn bincount(
    index: impl Input<Element: Integer>,
    size: usize,
    options: &ScatterOptions,
) -> Result<Array<u32>> {
    index.lend(|index| dynamic::bincount(&index.term(), size, options)).map(Array::typed)
}

/// The entries of `source` that `index` picks along an axis: the transpose of an adding
/// [`scatter`], whose rule for the index's shape it shares.
///
/// ```
/// # use gridwave::scatter::{OutOfRange, ScatterOptions, gather};
/// # use gridwave::{Array, Device};
/// let source = Array::from_slice(&[5.0_f32, 6.0, 7.0], &[3], &Device::cpu())?;
/// let index = Array::from_slice(&[-1, 0], &[2], &Device::cpu())?;
/// let picked = gather(&index, &source, &ScatterOptions::new().out_of_range(OutOfRange::Wrap))?;
/// assert_eq!(picked.to_vec()?, [7.0, 5.0]);
/// # gridwave::Result::<()>::Ok(())
/// ```
pub fn gather<T: Element>(
    index: impl Input<Element: Integer>,
    source: impl Input<Element = T>,
    options: &ScatterOptions,
) -> Result<Array<T>> {
    lend_both(index, source, |index, source| dynamic::gather(index, source, options))
        .map(Array::typed)
}

/// Adds `weights[j] * source[picks[j]]` to the bin `index[j]` of `size`, along an axis: a [`gather`] and
/// a [`scatter`] with no array between them. The weights may be a scalar, and otherwise line up as an
/// index does. The options hold for both indices.
///
/// ```
/// # use gridwave::scatter::{ScatterOptions, gather_add};
/// let (to, from, options) = ([0, 0, 2], [1, 2, 0], ScatterOptions::new());
/// let sums = gather_add(&to, &from, &[5.0_f32, 6.0, 7.0], &[1.0, 10.0, 2.0], 3, &options)?;
/// assert_eq!(sums.to_vec()?, [76.0, 0.0, 10.0]);
/// # gridwave::Result::<()>::Ok(())
/// ```
pub fn gather_add<T: Number>(
    index: impl Input<Element: Integer>,
    picks: impl Input<Element: Integer>,
    source: impl Input<Element = T>,
    weights: impl Input<Element = T>,
    size: usize,
    options: &ScatterOptions,
) -> Result<Array<T>> {
    lend_both(index, picks, |index, picks| {
        lend_both(source, weights, |source, weights| {
            dynamic::gather_add([index, picks], source, Some(weights), size, options)
        })
    })
    .map(Array::typed)
}

pub(super) fn act<T: Element>(
    action: Action,
    index: impl Input,
    values: impl Input,
    size: usize,
    options: &ScatterOptions,
) -> Result<Array<T>> {
    lend_both(index, values, |index, values| action.run(index, values, size, options))
        .map(Array::typed)
}

pub(super) fn lend_both<R>(
    a: impl Input,
    b: impl Input,
    using: impl FnOnce(&Term, &Term) -> R,
) -> R {
    a.lend(|a| b.lend(|b| using(&a.term(), &b.term())))
}
