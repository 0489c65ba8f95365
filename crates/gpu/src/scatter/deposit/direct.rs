//! Adds each particle straight to the grid.
//!
//! An atomic addition costs the same for one cell as for all in a sector. So a particle has a thread for
//! each of its cells along the last axis, and those add side by side.

use gridwave_hal::scatter::Window;
use gridwave_hal::{Result, View};

use crate::Gpu;
use crate::builder::{Bool, Int, Kernel, Memory, Real, Type, for_each, global_thread, pick, when};
use crate::check::{Finding, Flag};
use crate::hooks::{Coordinates, Place};
use crate::scatter::particles::{Cloud, CloudReader, Stencil, Touch};

#[derive(Hash)]
struct Add {
    cloud: CloudReader,
    stencil: Stencil,
    ty: Type,
    channels: Int,
    grid: Memory<Real>,
    place: Place,
    fault: Flag,
}

impl Kernel for Add {
    const NAME: &str = "add_particles";

    fn build(&self) {
        let (Stencil { window, axes, .. }, cloud) = (&self.stencil, &self.cloud);
        let number = global_thread(cloud.count);
        let (particle, own_step) = (number / window.width(), number % window.width());
        when(particle.lt(cloud.count), || {
            self.fault.raise_if(cloud.is_faulty(particle, self.channels));
            let mut taps = vec![(Bool::TRUE, Coordinates::new(), Real::constant(self.ty, 1.0))];
            for (axis, placement) in axes.iter().enumerate() {
                let Touch { first, weights } =
                    self.stencil.touch(cloud.position(particle, axis), axis, self.ty);
                let steps = match axis + 1 == axes.len() {
                    true => vec![own_step],
                    false => Vec::from_iter((0..window.width()).map(Int::from)),
                };
                let own = Vec::from_iter(steps.into_iter().map(|step| {
                    (placement.within(first + step), pick(step, &weights, weights[0]))
                }));
                let inner = |(exists, at, share): (Bool, Coordinates, Real)| {
                    own.iter().map(move |&((is_inside, cell), weight)| {
                        (
                            exists & is_inside,
                            at.iter().copied().chain([cell]).collect(),
                            share * weight,
                        )
                    })
                };
                taps = taps.into_iter().flat_map(inner).collect();
            }
            for_each(0, self.channels, 1, |channel| {
                let weight = cloud.weight(particle, channel);
                for (exists, at, share) in &taps {
                    let position = self.place.position(&[&[channel], &at[..]].concat());
                    when(*exists, || self.grid.accumulate(position, *share * weight));
                }
            });
        });
    }
}

/// Adds `cloud` to a `target` that can be bound, and raises a fault for a bad particle if it `checks`.
pub fn add(gpu: &Gpu, cloud: &Cloud, window: Window, target: &View, checks: bool) -> Result<()> {
    let (shape, ty) =
        (&target.layout.shape, target.dtype.precision().expect("a grid is real").into());
    for piece in cloud.pieces(gpu.capabilities(), usize::MAX) {
        let mut arguments = gpu.arguments();
        arguments.expect_turns(shape[0]);
        let (grid, layout) = arguments.array(target, ty, |memory| memory);
        let kernel = Add {
            cloud: piece.bind(&mut arguments),
            stencil: Stencil::bind_whole(&mut arguments, &piece, window),
            ty,
            channels: arguments.index(shape[0]),
            grid,
            place: Place::bind(&mut arguments, &layout, &Vec::from_iter(0..shape.len())),
            fault: Flag::bind(&mut arguments, Finding::Fault, checks),
        };
        gpu.launch_threads(kernel, arguments, piece.range.len() * window.width())?;
    }
    Ok(())
}
