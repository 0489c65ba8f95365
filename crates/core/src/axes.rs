//! The ways to name some axes of an array.

use std::ops::RangeFull;

use crate::Result;
use crate::shape::{Axes, resolve_axes};

/// Some distinct axes: one, as in `-1`; a list, as in `&[0, 2]`; or all of them, as `..`.
///
/// ```
/// # use gridwave::{Array, Device};
/// let x = Array::from_slice(&[1, 2, 3, 4], &[2, 2], &Device::cpu())?.expr();
/// assert_eq!(x.sum(-1)?.to_vec()?, [3, 7]);
/// assert_eq!(x.sum(&[0, 1])?.item()?, x.sum(..)?.item()?);
/// # gridwave::Result::<()>::Ok(())
/// ```
pub trait IntoAxes: sealed::Listed {}

pub(crate) mod sealed {
    pub trait Listed {
        /// `None` stands for all axes.
        fn listed(&self) -> Option<&[isize]>;
    }
}

macro_rules! into_axes {
    ($($([$($generic:tt)+])? for $type:ty: |$axes:pat_param| $list:expr;)+) => {$(
        impl$(<$($generic)+>)? IntoAxes for $type {}

        impl$(<$($generic)+>)? sealed::Listed for $type {
            fn listed(&self) -> Option<&[isize]> {
                let $axes = self;
                $list
            }
        }
    )+};
}

into_axes! {
    for RangeFull: |_| None;
    for isize: |axis| Some(std::slice::from_ref(axis));
    for &[isize]: |axes| Some(axes);
    for &Vec<isize>: |axes| Some(axes);
    [const N: usize] for &[isize; N]: |axes| Some(&axes[..]);
}

/// The `listed` axes, or all, counted from the front.
pub(crate) fn resolve(listed: Option<&[isize]>, rank: usize) -> Result<Axes> {
    listed.map_or_else(|| Ok((0..rank).collect()), |axes| resolve_axes(axes, rank))
}
