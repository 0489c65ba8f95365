//! Rolls and pads: copies whose axes are runs of another array's entries.

use gridwave_hal::resample::Extension;
use gridwave_hal::{Formula, Region, Scalar, Shape, View, unravel};

use super::destination::complement;
use super::scatter::gather;
use super::tensor::Tensor;
use crate::error::{during, require};
use crate::options::ScatterOptions;
use crate::shape::checked_bytes;
use crate::{Device, Result};

/// Each combination of the axes' runs is a launch, so this trades launches against passes.
const MAX_BOXES: usize = 27;

/// `count` entries of an axis: `first`, `first + step` and so on.
#[derive(Clone, Copy)]
struct Run {
    first: usize,
    count: usize,
    step: isize,
}

impl Run {
    fn forward(first: usize, count: usize) -> Self {
        Self { first, count, step: 1 }
    }
}

/// An axis, and the runs that follow each other on it.
type Recipe = (usize, Vec<Run>);

impl Tensor {
    /// As [`Array::roll`](crate::Array::roll).
    pub fn roll(&self, distances: &[isize], axes: Option<&[isize]>) -> Result<Self> {
        during("array.roll", || {
            let axes = crate::axes::resolve(axes, self.shape().len())?;
            require!(
                distances.len() == axes.len(),
                "the distances are {distances:?} for axes {axes:?}; give one for each axis"
            );
            let source = Formula::array(self.view.clone());
            let moves = axes.into_iter().zip(distances.iter().copied());
            Ok(Self::new(roll(self.device(), source, moves)?, self.device()))
        })
    }

    /// As [`Array::pad`](crate::Array::pad), with the parts of its border.
    pub fn pad(
        &self,
        widths: &[(usize, usize)],
        border: (Extension, Option<Scalar>),
    ) -> Result<Self> {
        during("array.pad", || {
            let (widths, shape) = padded_shape(self.shape(), widths)?;
            checked_bytes(&shape, self.dtype())?;
            let extension = match border {
                (_, Some(value)) => return framed(self, &widths, value),
                (Extension::Zero, _) => {
                    return framed(self, &widths, Scalar::Int(0));
                }
                (extension, _) => extension,
            };
            let padded = widths.iter().enumerate().filter(|(_, width)| **width != (0, 0));
            for (axis, _) in padded.clone() {
                require!(
                    self.shape()[axis] > 0,
                    "axis {axis} of shape {:?} has no entry to extend; pad it with a value",
                    self.shape()
                );
            }
            let (mut source, mut recipes) = (self.clone(), Vec::new());
            for (axis, &width) in padded {
                match runs(self.shape()[axis], width, extension) {
                    Some(runs) => recipes.push((axis, runs)),
                    None => source = source.repeated(axis, width, extension)?,
                }
            }
            let source = Formula::array(source.view);
            Ok(Self::new(assemble(self.device(), source, &recipes)?, self.device()))
        })
    }

    /// Pads `axis` by any number of periods.
    fn repeated(&self, axis: usize, width: (usize, usize), extension: Extension) -> Result<Self> {
        let length = self.shape()[axis];
        require!(
            u32::try_from(length).is_ok(),
            "axis {axis} has {length} entries, too many to repeat more than once; pad it in steps"
        );
        let period = if extension == Extension::Wrap { length } else { 2 * length - 2 };
        let entry = |position: usize| {
            let phase = (position + period - width.0 % period) % period;
            (if phase < length { phase } else { period - phase }) as u32
        };
        let index =
            Self::from_pieces(&[width.0 + length + width.1], self.device(), |at, index| {
                index.extend(at[0].clone().map(entry));
            })?;
        gather(&index.term(), &self.term(), &ScatterOptions::new().axis(axis as isize))
    }
}

/// `source` with the entries of some axes moved forward, cyclically, by a distance each.
pub(crate) fn roll(
    device: &Device,
    source: Formula,
    moves: impl Iterator<Item = (usize, isize)>,
) -> Result<View> {
    let recipe = |(axis, distance): (usize, isize)| {
        let length = source.shape[axis];
        let wrapped = distance.rem_euclid(length.max(1) as isize) as usize;
        (axis, vec![Run::forward(length - wrapped, wrapped), Run::forward(0, length - wrapped)])
    };
    let recipes: Vec<_> = moves.map(recipe).collect();
    assemble(device, source, &recipes)
}

/// A pair of widths for every axis, and the shape of the result.
fn padded_shape(shape: &[usize], last: &[(usize, usize)]) -> Result<(Vec<(usize, usize)>, Shape)> {
    require!(
        last.len() <= shape.len(),
        "the widths are {last:?} for shape {shape:?}; give at most one pair for each axis"
    );
    let widths = [&vec![(0, 0); shape.len() - last.len()], last].concat();
    let padded = |(length, width): (&usize, &(usize, usize))| {
        length.saturating_add(width.0).saturating_add(width.1)
    };
    let shape = shape.iter().zip(&widths).map(padded).collect();
    Ok((widths, shape))
}

/// The array inside a frame of `value`.
fn framed(inner: &Tensor, widths: &[(usize, usize)], value: Scalar) -> Result<Tensor> {
    let Tensor { view: source, device } = inner;
    let (_, shape) = padded_shape(&source.layout.shape, widths)?;
    let view = device.allocate_like(Some(&source.buffer), &shape, source.dtype)?;
    let middle = widths.iter().zip(&shape).map(|(width, length)| width.0..length - width.1);
    let middle: Region = middle.collect();
    device.copy(source.clone(), &view.restricted(&middle))?;
    for side in complement(&middle, &shape) {
        device.fill(&view.restricted(&side), value)?;
    }
    Ok(Tensor { view, device: device.clone() })
}

/// The runs of a padded axis, unless a side is longer than one run can be.
fn runs(length: usize, (before, after): (usize, usize), extension: Extension) -> Option<Vec<Run>> {
    let last = length - 1;
    let (firsts, step, longest) = match extension {
        Extension::Wrap if length > 1 => ([length.saturating_sub(before), 0], 1, length),
        Extension::Mirror if length > 1 => ([before, last - 1], -1, last),
        _ => ([0, last], 0, usize::MAX),
    };
    let side = |first, count| Run { first, count, step };
    let runs = vec![side(firsts[0], before), Run::forward(0, length), side(firsts[1], after)];
    (before.max(after) <= longest).then_some(runs)
}

/// A new array in which the axes of `recipes` are runs of the entries of `source`.
fn assemble(device: &Device, mut source: Formula, mut recipes: &[Recipe]) -> Result<View> {
    loop {
        let boxes = |axes: usize| recipes[..axes].iter().map(|r| r.1.len()).product::<usize>();
        let axes = (1..=recipes.len()).take_while(|&axes| boxes(axes) <= MAX_BOXES).count();
        let view = assemble_at_once(device, &source, &recipes[..axes])?;
        recipes = &recipes[axes..];
        if recipes.is_empty() {
            return Ok(view);
        }
        source = Formula::array(view);
    }
}

fn assemble_at_once(device: &Device, source: &Formula, recipes: &[Recipe]) -> Result<View> {
    let length = |runs: &[Run]| runs.iter().map(|run| run.count).sum::<usize>();
    let mut shape = source.shape.clone();
    recipes.iter().for_each(|(axis, runs)| shape[*axis] = length(runs));
    let target = device.allocate_for(source, &shape, source.dtype())?;
    let choices: Shape = recipes.iter().map(|(_, runs)| runs.len()).collect();
    for number in 0..choices.iter().product() {
        let (mut from, mut to) = (source.clone(), target.clone());
        for ((axis, runs), chosen) in recipes.iter().zip(unravel(number, &choices)) {
            let Run { first, count, step } = runs[chosen];
            from.slice(*axis, first, count, step);
            to.layout.slice(*axis, length(&runs[..chosen]), count, 1);
        }
        device.map(&from, &to)?;
    }
    Ok(target)
}
