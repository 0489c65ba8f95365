//! What the conformance suite cannot reach: one thread against all, and the paths of inputs that
//! would be too large for it, whose limits are lowered here.

use gridwave_hal::scatter::{
    Bins, Combine, DepositSpec, Footprint, GridAxis, OutOfRange, Particles, ScatterSpec, SphKernel,
    Window,
};
use gridwave_hal::{DType, Formula, View};

use super::*;
use crate::device::Cpu;
use crate::element::Element;
use crate::{memory, threads};

/// Numbers from 0 to under 1, evenly spread but in no order.
fn scattered(count: usize, seed: usize) -> impl Iterator<Item = f64> {
    (0..count).map(move |i| (i as f64 * [2.0_f64, 3.0, 5.0, 7.0][seed].sqrt()).fract())
}

fn array<T: Element>(cpu: &Cpu, values: &[T], shape: &[usize]) -> View {
    let view = cpu.heap.array(T::DTYPE, shape).unwrap();
    memory::upload(&view.buffer, 0, bytemuck::cast_slice(values));
    view
}

fn list(cpu: &Cpu, values: impl Iterator<Item = f64>) -> Formula {
    let values: Vec<f64> = values.collect();
    Formula::array(array(cpu, &values, &[values.len()]))
}

fn scatter_fresh(
    cpu: &Cpu,
    combine: Combine,
    index: &[i64],
    values: &Formula,
    size: usize,
) -> Vec<f64> {
    let index = Formula::array(array(cpu, index, &[index.len()]));
    let bins = Bins { index, axis: 0, out_of_range: OutOfRange::Report };
    let spec = ScatterSpec { combine, is_fresh: true, deterministic: true };
    let target = cpu.heap.array(DType::F64, &[size]).unwrap();
    assert!(scatter(cpu, &spec, &bins, None, values, &target).unwrap());
    memory::elements(&target).to_vec()
}

fn particles(cpu: &Cpu, count: usize, cells: &[usize], footprint: Footprint) -> Particles {
    let axis = |(number, &cells): (usize, &usize)| GridAxis {
        derivative: 0,
        cells,
        low: 0.0,
        density: cells as f64,
        is_periodic: number != 1,
    };
    let positions = |axis| list(cpu, scattered(count, axis).map(|u| 1.2 * u * u - 0.1));
    Particles {
        axes: cells.iter().enumerate().map(axis).collect(),
        positions: (0..cells.len()).map(positions).collect(),
        footprint,
    }
}

fn deposit_ones(cpu: &Cpu, particles: &Particles) -> Vec<f64> {
    let weights = array(cpu, &vec![1.0; particles.count()], &[1, particles.count()]);
    let shape: Vec<_> = [1].into_iter().chain(particles.axes.iter().map(|a| a.cells)).collect();
    let target = cpu.heap.array(DType::F64, &shape).unwrap();
    let spec = DepositSpec { is_fresh: true, deterministic: false };
    deposit(cpu, &spec, particles, &Formula::array(weights), &target).unwrap();
    memory::elements(&target).to_vec()
}

#[test]
fn a_deterministic_sum_has_the_same_bits_on_one_thread_as_on_all() {
    let (cpu, count) = (Cpu::new(), 400_000);
    let values = list(&cpu, scattered(count, 0));
    for size in [3, 40_000, 3_000_000] {
        let index: Vec<_> = scattered(count, 1).map(|u| (u.powi(4) * size as f64) as i64).collect();
        let sums = || scatter_fresh(&cpu, Combine::Add, &index, &values, size);
        assert!(sums() == threads::alone(sums), "{size} bins");
    }
}

#[test]
fn a_mean_spans_the_rounds_of_a_sort() {
    let (cpu, size) = (Cpu::new(), 1_100_000);
    let index: Vec<i64> = (0..3 * size).map(|i| (i % size * 7 % size) as i64).collect();
    let values = list(&cpu, index.iter().zip(0..).map(|(&bin, i)| (bin + i / size as i64) as f64));
    let means = scatter_fresh(&cpu, Combine::Mean, &index, &values, size);
    assert!(means.iter().zip(1..).all(|(&mean, due)| mean == f64::from(due)));
}

#[test]
fn a_deposit_has_the_same_bits_on_one_thread_as_on_all() {
    let (cpu, count) = (Cpu::new(), 60_000);
    let radii = list(&cpu, scattered(count, 3).map(|u| 0.3 * u.powi(4)));
    for (cells, footprint) in [
        (&[200, 150][..], Footprint::Sph(SphKernel::WendlandC2, radii)),
        (&[90, 100, 110][..], Footprint::Window(Window::Tsc)),
    ] {
        let particles = particles(&cpu, count, cells, footprint);
        let grid = || deposit_ones(&cpu, &particles);
        assert!(grid() == threads::alone(grid), "{cells:?} cells");
    }
}

#[test]
fn sorted_chunks_sample_what_single_particles_do_and_transpose_a_deposit() {
    let (cpu, count) = (Cpu::new(), 70_000);
    for (cells, window) in [
        (&[20, 35, 40][..], Window::Cic),
        (&[2, 40, 70][..], Window::Pcs),
        (&[70, 33][..], Window::Pcs),
    ] {
        let values: Vec<f64> = scattered(cells.iter().product(), 3).collect();
        let grid = array(&cpu, &values, &[&[1], cells].concat());
        let sampled = |particles: &Particles| {
            let target = array(&cpu, &vec![f64::NAN; particles.count()], &[1, particles.count()]);
            sample(&cpu, particles, &grid, &target).unwrap();
            memory::elements::<f64>(&target).to_vec()
        };
        let all = particles(&cpu, count, cells, Footprint::Window(window));
        let sorted = sampled(&all);
        for range in [0..100, count - 100..count] {
            let restrict = |axis: &Formula| axis.restricted(std::slice::from_ref(&range));
            let positions = all.positions.iter().map(restrict).collect();
            let direct = sampled(&Particles { positions, ..all.clone() });
            assert!(direct.iter().zip(&sorted[range]).all(|(a, b)| (a - b).abs() < 1e-12));
        }
        let product: f64 = deposit_ones(&cpu, &all).iter().zip(&values).map(|(a, b)| a * b).sum();
        assert!((sorted.iter().sum::<f64>() / product - 1.0).abs() < 1e-11, "{window:?}");
    }
}
