//! A caller's index: how it lines up with the values, and its check against the number of bins.

use std::sync::Arc;

use gridwave_hal::scatter::{Bins, OutOfRange};
use gridwave_hal::{BinaryOp, DType, Formula, Region, Scalar, Shape, View, regions};

use crate::device::Planned;
use crate::dynamic::tensor::Tensor;
use crate::dynamic::term::{Scope, Source, Term};
use crate::dynamic::types::{INTEGER, require_type};
use crate::error::{invalid, require};
use crate::options::ScatterOptions;
use crate::shape::{broadcast_shapes, checked_len, resolve_axis, stretched_formula};
use crate::{Device, Result};

/// The entries that are brought to the host at a time, in the search for one that is out of range.
const SEARCHED: usize = 1 << 22;

#[derive(Clone)]
pub(super) struct Index {
    pub device: Device,
    /// In its own shape.
    pub formula: Formula,
    pub options: ScatterOptions,
    /// What the caller gave, if `formula` is a narrower stand-in for it.
    pub given: Option<Formula>,
    /// The backend's plan for it.
    pub sorted: Option<Arc<Planned>>,
}

impl Index {
    pub fn new(index: &Term, options: &ScatterOptions) -> Result<Self> {
        require_type(index.dtype(), INTEGER)?;
        let Source { device, formula } = index.to_source()?;
        require!(!formula.shape.is_empty(), "the index has no axes; insert one to scatter along");
        // Only wrapping needs more of an `i64` than whether it is small.
        let is_opaque = !device.computes_in(formula.dtype());
        let wide =
            formula.as_array().filter(|_| is_opaque && options.out_of_range != OutOfRange::Wrap);
        let (formula, given) = match wide {
            Some(entries) => (narrowed(&entries, &device)?, Some(formula)),
            None => (formula, None),
        };
        device.require_types_of(&formula)?;
        Ok(Self { device, formula, options: options.clone(), given, sorted: None })
    }

    /// The formula of an expression that goes with the index. A scalar gets no axes.
    pub fn companion(&self, term: &Term, subject: &str) -> Result<Formula> {
        term.to_formula_on(&self.device, subject, "the index is")
    }

    /// The bins for an `other` array, and that array's formula with as many axes. The two then have
    /// one length on every axis but the index's own, and on that too if they are `alike`.
    ///
    /// An index with one axis lies along the chosen one. Any other broadcasts as usual.
    pub fn align(&self, mut other: Formula, are_alike: bool) -> Result<(Bins, Formula)> {
        let (mut index, given) = (self.formula.clone(), other.shape.clone());
        let rank = index.shape.len().max(other.shape.len());
        let axis = resolve_axis(self.options.axis, rank)?;
        if index.shape.len() == 1 {
            (axis + 1..rank).for_each(|_| index.insert_axis(index.shape.len(), 1));
        }
        for formula in [&mut index, &mut other] {
            (formula.shape.len()..rank).for_each(|_| formula.insert_axis(0, 1));
        }
        let (own, others) = (index.shape[axis], other.shape[axis]);
        let mut shape = other.shape.clone();
        shape[axis] = own;
        // One value may serve all entries, but one entry for many values is likely a mistake.
        let fits = !are_alike || others == own || others == 1;
        let mut shape = broadcast_shapes(&index.shape, &shape).ok().filter(|_| fits).ok_or_else(|| {
            invalid!(
                "an index of shape {:?} does not fit an array of shape {given:?} along axis {axis}; \
                 give the index one axis, or a shape that broadcasts with the array's",
                self.formula.shape
            )
        })?;
        checked_len(&shape)?;
        let index = stretched_formula(index, &shape)?;
        shape[axis] = if are_alike { own } else { others };
        checked_len(&shape)?;
        let bins = Bins { index, axis, out_of_range: self.options.out_of_range };
        Ok((bins, stretched_formula(other, &shape)?))
    }

    /// Refuses an index that is out of range for `size` bins, unless the options allow it.
    pub fn check(&self, size: usize) -> Result<()> {
        let is_allowed = match self.options.out_of_range {
            OutOfRange::Report => false,
            OutOfRange::Drop => true,
            OutOfRange::Wrap => size > 0,
        };
        // No count of strays in a region can wrap around to zero.
        for region in regions(&self.formula.shape, u32::MAX as usize).take_while(|_| !is_allowed) {
            if self.has_strays(&region, size)? {
                return self.report(size);
            }
        }
        Ok(())
    }

    /// The error for the first entry that is out of range for `size` bins, once one has been seen.
    pub fn report(&self, size: usize) -> Result<()> {
        let shape = &self.formula.shape;
        let mut before = 0;
        for region in regions(shape, SEARCHED) {
            let part = self.given.as_ref().unwrap_or(&self.formula).restricted(&region);
            if self.has_strays(&region, size)? {
                let entries = self.download(self.device.evaluate(&part)?)?;
                let is_stray = |&(_, &entry): &(usize, &i64)| {
                    !usize::try_from(entry).is_ok_and(|bin| bin < size)
                };
                if let Some((within, entry)) = entries.iter().enumerate().find(is_stray) {
                    let position = gridwave_hal::unravel(before + within, shape);
                    let position = if shape.len() == 1 {
                        position[0].to_string()
                    } else {
                        format!("{position:?}")
                    };
                    let remedy = if size > 0 {
                        "correct it, or drop or wrap such indices"
                    } else {
                        "drop it"
                    };
                    return Err(invalid!(
                        "the index {entry} at position {position} is out of range for {size} bins; {remedy}"
                    ));
                }
            }
            before += part.shape.iter().product::<usize>();
        }
        Err(gridwave_hal::Error::input_changed().into())
    }

    fn has_strays(&self, region: &Region, size: usize) -> Result<bool> {
        let (part, dtype) = (self.formula.restricted(region), self.formula.dtype());
        let scope = Scope::new(&part.shape);
        let (entry, number) =
            (scope.value(dtype), |value: i64| Term::scalar(Scalar::Int(value), dtype));
        let greatest = match dtype {
            DType::I32 => i32::MAX as usize,
            DType::U32 => u32::MAX as usize,
            _ => isize::MAX as usize,
        };
        let is_stray = match size.checked_sub(1) {
            Some(last) => {
                let is_past = number(last.min(greatest) as i64).binary(BinaryOp::Less, &entry);
                is_past.binary(BinaryOp::Or, &entry.binary(BinaryOp::Less, &number(0)))
            }
            None => entry.binary(BinaryOp::Equal, &entry),
        };
        let flags =
            part.then(&scope.close(&is_stray.cast(DType::U32), &self.device, "the index is")?);
        let one: Shape = flags.shape.iter().map(|_| 1).collect();
        Ok(Tensor::new(self.device.sum(&flags, &one)?, &self.device).to_vec::<u32>()?[0] > 0)
    }

    fn download(&self, entries: View) -> Result<Vec<i64>> {
        let entries = Tensor::new(entries, &self.device).copy_to(&Device::cpu())?;
        entries.term().cast(DType::I64).eval()?.to_vec()
    }
}

/// An `i64` index as `i32`, read by its words. An entry that does not fit becomes negative.
fn narrowed(entries: &View, device: &Device) -> Result<Formula> {
    let rank = entries.layout.rank();
    let [low, high] = [0, 1].map(|word| {
        let mut words = View { dtype: DType::I32, ..entries.as_words() };
        words.layout.slice(rank, word, 1, 1);
        words.layout = words.layout.select(&Shape::from_iter(0..rank));
        Term::operand(words.into(), device)
    });
    let number = |value| Term::scalar(Scalar::Int(value), DType::I32);
    let is_small = high.binary(BinaryOp::Equal, &number(0));
    Ok(is_small.select(&low, &number(-1)).to_source()?.formula)
}
