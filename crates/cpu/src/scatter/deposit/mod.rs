//! Deposits of particles on a grid, and the matching gather.
//!
//! Particles are checked, and then sorted by tile a chunk at a time. Each tile is drawn in `f64` in
//! the cache and added to the grid once. No bit of the result depends on the number of threads.

mod canvas;
mod draw;
mod input;
mod rasteriser;
mod records;
mod refine;
mod sample;
mod sample_tiles;
mod sampling;
mod sph;
mod tiling;
mod window;

use std::ops::Range;

use gridwave_hal::scatter::{DepositSpec, Footprint, Level, Levels, Particles};
use gridwave_hal::{DType, Formula, Result, Shape, View};

use self::canvas::Canvas;
use self::draw::{Drawing, Painter};
use self::input::Input;
use self::records::{Payload, Records, Word};
pub(crate) use self::sample::sample;
use self::sph::SphPainter;
use self::tiling::Tiling;
use self::window::{Spline, WindowPainter};
use crate::device::Cpu;
use crate::map;

/// The most channels that are drawn together. More would push a tile out of the cache.
const MAX_CHANNELS: usize = 8;
/// Fewer are drawn together if their coarse levels would take more bytes than this.
const LEVEL_BYTES: usize = 512 << 20;

pub(crate) fn deposit(
    cpu: &Cpu,
    spec: &DepositSpec,
    particles: &Particles,
    weights: &Formula,
    target: &View,
) -> Result<()> {
    let formulas = input::formulas(particles, Some(weights));
    let input = Input::new(particles, &formulas);
    let largest_radius = input.check(cpu)?;
    if spec.is_fresh {
        map::clear(cpu, target)?;
    }
    match target.dtype {
        DType::F32 => deposit_words::<f32>(cpu, &input, particles, largest_radius, target),
        _ => deposit_words::<f64>(cpu, &input, particles, largest_radius, target),
    }
}

fn deposit_words<T: Word>(
    cpu: &Cpu,
    input: &Input,
    Particles { axes, footprint, .. }: &Particles,
    largest_radius: f64,
    target: &View,
) -> Result<()> {
    let levels = Levels::new(axes, largest_radius);
    let (tiling, painter): (_, Box<dyn Painter<T>>) = match *footprint {
        Footprint::Window(window) => {
            let painter =
                WindowPainter { window, spline: Spline::new(window, axes), rank: axes.len() };
            (Tiling::for_window(axes, window), Box::new(painter))
        }
        Footprint::Sph(kernel, _) => {
            let widening = levels.0[0].axes[0].blur / kernel.variance(axes.len());
            let tiling = Tiling::for_sph(axes, &levels, largest_radius, widening);
            let painter = SphPainter::new(kernel, &levels, &tiling);
            (tiling, Box::new(painter))
        }
    };
    let cells = |level: &Level| level.axes.iter().map(|axis| axis.cells).product::<usize>();
    let level_bytes = levels.0[1..].iter().map(cells).sum::<usize>() * size_of::<T>();
    let together = (LEVEL_BYTES / level_bytes.max(1)).clamp(1, MAX_CHANNELS);
    let channels = target.layout.shape[0];
    (0..channels).step_by(together).try_for_each(|first| {
        let channels = first..channels.min(first + together);
        draw_channels(cpu, input, &levels.0, &tiling, &*painter, channels, target)
    })
}

fn draw_channels<T: Word>(
    cpu: &Cpu,
    input: &Input,
    levels: &[Level],
    tiling: &Tiling,
    painter: &dyn Painter<T>,
    channels: Range<usize>,
    target: &View,
) -> Result<()> {
    let mut grids = vec![target.restricted(std::slice::from_ref(&channels))];
    for level in &levels[1..] {
        let cells = level.axes.iter().map(|axis| axis.cells);
        let shape: Shape = [channels.len()].into_iter().chain(cells).collect();
        let grid = cpu.heap.array(T::DTYPE, &shape)?;
        map::clear(cpu, &grid)?;
        grids.push(grid);
    }
    let canvases: Vec<Canvas<T>> = grids.iter().map(Canvas::new).collect();
    let drawing = Drawing { cpu, rank: input.axes.len(), tiling, painter, canvases: &canvases };
    let weights = Payload::Weights(channels);
    Records::for_each_chunk(cpu, input, tiling, &weights, |records| drawing.draw(records))?;
    (1..levels.len()).rev().try_for_each(|coarse| {
        let fine = coarse - 1;
        refine::refine(
            cpu,
            input.axes,
            &levels[fine],
            &levels[coarse],
            &canvases[fine],
            &canvases[coarse],
        )
    })
}

#[cfg(test)]
mod tests {
    use gridwave_hal::scatter::{GridAxis, SphKernel, Window};

    use super::*;
    use crate::memory;

    /// Draws without the check, as if it had seen other particles, with radii of up to `largest`.
    #[test]
    fn particles_that_went_bad_after_their_check_stay_on_the_grid() {
        let cpu = Cpu::new();
        let values = [0.3, 0.0, -0.2, 7.0, 1e300, -1e300, f64::INFINITY, -f64::INFINITY, f64::NAN];
        let count = values.len() * values.len();
        let list = |value: &dyn Fn(usize) -> f64, shape: &[usize]| {
            let view = cpu.heap.array(DType::F64, shape).unwrap();
            let values = Vec::from_iter((0..count).map(value));
            memory::upload(&view.buffer, 0, bytemuck::cast_slice(&values));
            Formula::array(view)
        };
        let positions = list(&|i| values[i / values.len()], &[count]);
        let radii = list(&|i| values[i % values.len()], &[count]);
        let (weights, sph) =
            (list(&|_| 1.0, &[1, count]), Footprint::Sph(SphKernel::WendlandC2, radii));
        for (footprint, largest) in
            [(&Footprint::Window(Window::Pcs), 0.0), (&sph, 0.01), (&sph, 0.6)]
        {
            for (rank, is_periodic) in (1..=3).flat_map(|rank| [(rank, false), (rank, true)]) {
                let particles = Particles {
                    axes: (0..rank)
                        .map(|_| GridAxis {
                            cells: 40,
                            low: 0.0,
                            density: 40.0,
                            is_periodic,
                            derivative: 0,
                        })
                        .collect(),
                    positions: (0..rank).map(|_| positions.clone()).collect(),
                    footprint: footprint.clone(),
                };
                let grid = cpu.heap.array(DType::F64, &[1, 40, 40, 40][..=rank]).unwrap();
                map::clear(&cpu, &grid).unwrap();
                let formulas = input::formulas(&particles, Some(&weights));
                let input = Input::new(&particles, &formulas);
                deposit_words::<f64>(&cpu, &input, &particles, largest, &grid).unwrap();
                let total = memory::elements::<f64>(&grid).iter().sum::<f64>() / count as f64;
                let least = if is_periodic { 0.999 } else { 0.1 };
                assert!((least..1.001).contains(&total), "{total} on {rank} axes for {largest}");
            }
        }
    }
}
