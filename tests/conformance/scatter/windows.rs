//! Deposits through B-splines, and their matching gather.

use gridwave::scatter::{DepositOptions, Particles, Window, deposit, deposit_into, sample};
use gridwave::{Array, Device};
use gridwave_support::measure::{inner_product, norm};
use gridwave_support::{Random, Result};
use ndarray::{ArrayD, s};

use super::assert_repeats;
use super::scene::{
    IMAGE_BOUND, KERNELS, SPLINES, Scene, assert_conserved, assert_near, download, in_each_rank,
    upload,
};
use crate::check::{Precision, vector};
use crate::harness::{BASELINE, Cases, FULL, Need, case};
use crate::storage::Storage;

use Window::{Cic, Nearest, Pcs, Tsc, WendlandC2};

const CELLS: [usize; 3] = [13, 40, 7];
const EXTENTS: [(f64, f64); 3] = [(-2.3, 5.1), (10.0, 10.7), (-300.0, -100.0)];

pub fn cases() -> Vec<Cases> {
    let all = in_each_rank(&SPLINES);
    let some = [(Nearest, 1), (Cic, 2), (Tsc, 3), (Pcs, 1)];
    vec![
        case!(any_grid_gets_the_spline<f32>, all.clone()).sampling_apart(&[], &["f32::cic_2"]),
        case!(any_grid_gets_the_spline<f64>, all.clone()).sampling_apart(&["f64::tsc_3"], &[]),
        case!(a_spline_wraps_around_the_smallest_grids, all.clone())
            .sampling_apart(&[], &["cic_2"]),
        case!(a_cell_begins_at_its_lower_edge, all).sampling_apart(&[], &["cic_2"]),
        case!(far_positions_are_folded_or_dropped<f32, f64>, some)
            .sampling_apart(&[], &["f32::cic_2"]),
        case!(positions_and_weights_may_differ_in_precision)
            .needing(Need::F64)
            .needing(Need::Speed),
        case!(the_defaults_are_cic_on_an_open_unit_box).needing(BASELINE),
        case!(each_channel_is_accurate_at_its_own_scale, [3, 5]).sampling_apart(&["3"], &[]),
        case!(one_channel_keeps_its_axis).needing(BASELINE),
        case!(chunks_accumulate_in_one_grid, [Cic, WendlandC2]).needing(BASELINE),
        case!(views_of_any_strides_are_read_and_written, [Cic, WendlandC2]).needing(Need::Speed),
        case!(expressions_may_read_many_arrays, [Cic, WendlandC2]).needing(Need::Speed),
        case!(a_deterministic_deposit_gives_the_same_bits<f32, f64>, [(Cic, 2), (Pcs, 3)])
            .sampling_apart(&["f32::cic_2"], &[]),
        case!(a_large_grid_gets_many_particles).needing(Need::Time),
        case!(twenty_million_weights_may_share_a_cell, [(Nearest, 1), (Cic, 2), (WendlandC2, 1)])
            .needing(Need::Speed),
        case!(a_crowd_is_added_to_a_large_cell).needing(FULL),
    ]
}

/// The sum's own error, and the change that a few roundings of a position make.
fn bound<P: Precision, T: Precision>(scene: &Scene) -> f64 {
    let cells = scene.axes.iter().map(|a| a.extent.0.abs().max(a.extent.1.abs()) / a.step());
    let image = if KERNELS.contains(&scene.window) { IMAGE_BOUND } else { 0.0 };
    image + T::SUM_BOUND + 4.0 * P::ULP * cells.fold(4.0, f64::max)
}

/// Checks the deposit and the gather, and that each is the other's transpose.
pub fn check<P: Precision, T: Precision>(device: &Device, scene: &Scene) -> Result {
    let (grid, bound) = (download(&scene.deposit::<P, T>(device)?)?, bound::<P, T>(scene));
    scene.verify(&grid, &scene.exact::<P>(), bound);

    let field: Vec<f64> = Random::new(5).values(grid.len()).into_iter().map(T::rounded).collect();
    let array = upload::<T>(&field, device)?.reshape(&scene.in_channels(&scene.cells()))?;
    let read = sample(&scene.particles::<P>(device)?, array, &scene.options())?;
    assert_eq!(read.shape(), scene.in_channels(&[scene.count()]), "{scene}: the gather's shape");
    let (read, cells) = (download(&read)?, grid.len() / scene.weights.len());
    for (channel, weights) in scene.weights.iter().enumerate() {
        let [grid, field] = [&grid, &field].map(|all| &all[channel * cells..][..cells]);
        let read = &read[channel * scene.count()..][..scene.count()];
        let mut exact = vec![0.0; scene.count()];
        for (number, sum) in exact.iter_mut().enumerate() {
            scene.shares::<P>(number, &mut |cell, share| *sum += field[cell] * share);
        }
        assert_near(&format!("{scene}: the gather of channel {channel}"), read, &exact, bound);
        let (left, right) = (inner_product(grid, field), inner_product(weights, read));
        let allowed = T::SUM_BOUND.max(P::ULP) * norm(weights) * norm(read);
        assert!((left - right).norm() <= allowed, "{scene}: the products are {left} and {right}");
    }
    Ok(())
}

/// Particles in and around an uneven grid. A kernel's are from 4 to 30 cells in radius.
fn ordinary(window: Window, count: usize) -> Scene {
    Scene::new(window, &[31, 44])
        .periodic(&[true, false])
        .scattered(count, 2)
        .radii_between(4.0, 30.0)
}

fn any_grid_gets_the_spline<T: Precision>(
    device: &Device,
    (window, rank): (Window, usize),
) -> Result {
    for periodic in [&[false][..], &[true], &[true, false], &[false, true]] {
        let scene = Scene::new(window, &CELLS[..rank]).extent(&EXTENTS).periodic(periodic);
        check::<T, T>(device, &scene.scattered(2000, 3))?;
    }
    Ok(())
}

fn a_spline_wraps_around_the_smallest_grids(
    device: &Device,
    (window, rank): (Window, usize),
) -> Result {
    for cells in [[1, 1, 1], [2, 3, 1], [3, 1, 2]] {
        for is_periodic in [false, true] {
            let scene = Scene::new(window, &cells[..rank]).periodic(&[is_periodic]);
            check::<f32, f32>(device, &scene.scattered(300, 2))?;
        }
    }
    Ok(())
}

/// The positions are exact, on edges and centres from before the grid to past its end.
fn a_cell_begins_at_its_lower_edge(device: &Device, (window, rank): (Window, usize)) -> Result {
    for is_periodic in [false, true] {
        let empty =
            Scene::new(window, &[8, 4, 16][..rank]).extent(&[(-1.0, 1.0)]).periodic(&[is_periodic]);
        let steps = (-16..=16).map(|step| f64::from(step) / 8.0);
        let scene = steps.fold(empty.clone(), |scene, x| {
            scene.with(&[x, -x, x / 2.0], 0.0, 3.0 + x).with(&[x, -1.0, 0.0], 0.0, 1.0)
        });
        check::<f32, f32>(device, &scene)?;
    }
    // Just below zero, a position folds to what rounds to the whole period.
    let empty = Scene::new(window, &[7, 5, 3][..rank]).extent(&[(0.0, 1.0)]).periodic(&[true]);
    for x in [-1e-30, -1e-9, -0.0, 1.0f32.next_down().into(), 1.0] {
        let scene = empty.clone().with(&[x; 3], 0.0, 1.0);
        assert_conserved(&scene, &scene.image(device)?, 1.0);
    }
    Ok(())
}

fn far_positions_are_folded_or_dropped<T: Precision>(
    device: &Device,
    (window, rank): (Window, usize),
) -> Result {
    let empty = Scene::new(window, &[8, 16, 4][..rank]).extent(&[(0.0, 2.0)]);
    let far = empty.clone().periodic(&[true]).with(&[4096.3125, -8191.625, 1001.125], 0.0, 1.0);
    check::<T, T>(device, &far)?;
    let most: f64 = T::max_value().into();
    for x in [5.4e8, 1.1e9, 1e12, 1e19, 1e30, most].into_iter().flat_map(|x| [x, -x]) {
        let open = empty.clone().with(&[x, 1.0, 1.0], 0.0, 1.0);
        check::<T, T>(device, &open)?;
        let wrapped = empty.clone().periodic(&[true]).with(&[x, -x, x], 0.0, 1.0);
        assert_conserved(&wrapped, &download(&wrapped.deposit::<T, T>(device)?)?, 1.0);
        let ones = upload::<T>(&vec![1.0; 8 * 16 * 4], device)?;
        let ones = ones
            .slice(0, ..wrapped.cells().iter().product::<usize>())?
            .reshape(&wrapped.cells())?;
        let read = sample(&wrapped.particles::<T>(device)?, ones, &wrapped.options())?;
        assert_conserved(&wrapped, &download(&read)?, 1.0);
    }
    Ok(())
}

/// Single precision could not tell the cells of the first grid apart, or hold the second's weights.
fn positions_and_weights_may_differ_in_precision(device: &Device) -> Result {
    let remote = Scene::new(Tsc, &CELLS[..2]).extent(&[(1e9, 1e9 + 1.0)]).periodic(&[true, false]);
    check::<f64, f32>(device, &remote.scattered(2000, 2))?;
    check::<f32, f64>(device, &ordinary(Cic, 2000).channels(&[1e100]))
}

fn the_defaults_are_cic_on_an_open_unit_box(device: &Device) -> Result {
    let (x, y) = (vector(&[0.125f32, 1.0], device)?, vector(&[0.5f32, 0.25], device)?);
    let weights = vector(&[2.0f32, 8.0], device)?;
    let grid = deposit(&Particles::new([x, y]), weights, &[4, 2], &DepositOptions::new())?;
    assert_eq!(grid.to_vec()?, [1.0, 1.0, 0.0, 0.0, 0.0, 0.0, 4.0, 0.0]);
    Ok(())
}

fn each_channel_is_accurate_at_its_own_scale(device: &Device, count: usize) -> Result {
    let scene = ordinary(Cic, 2000).channels(&[1e-25, -1e25, 1.0, 0.0, 1e7][..count]);
    check::<f32, f32>(device, &scene)?;
    if count > 4 { check::<f32, f32>(device, &scene.deterministic(true)) } else { Ok(()) }
}

fn one_channel_keeps_its_axis(device: &Device) -> Result {
    let scene = ordinary(Cic, 500);
    let (particles, weights) = (scene.particles::<f32>(device)?, scene.weights::<f32>(device)?);
    let grid = deposit(&particles, weights.insert_axis(0)?, &scene.cells(), &scene.options())?;
    assert_eq!(grid.shape(), [1, 31, 44]);
    scene.verify(&download(&grid)?, &scene.exact::<f32>(), bound::<f32, f32>(&scene));
    assert_eq!(sample(&particles, &grid, &scene.options())?.shape(), [1, 500]);
    Ok(())
}

fn chunks_accumulate_in_one_grid(device: &Device, window: Window) -> Result {
    let mut grid = Array::<f32>::zeros(&[31, 44], device)?;
    let (untouched, mut exact) = (grid.clone(), vec![0.0; grid.len()]);
    for count in [300, 0, 1, 77] {
        let scene = ordinary(window, count);
        let (particles, weights) = (scene.particles::<f32>(device)?, scene.weights::<f32>(device)?);
        deposit_into(&particles, weights, &mut grid, &scene.options())?;
        exact.iter_mut().zip(scene.exact::<f32>()).for_each(|(sum, part)| *sum += part);
        scene.verify(&download(&grid)?, &exact, bound::<f32, f32>(&scene));
    }
    assert_eq!(untouched.to_vec()?, [0.0; 31 * 44], "the deposit shows through a clone");
    Ok(())
}

fn views_of_any_strides_are_read_and_written(device: &Device, window: Window) -> Result {
    let scene = ordinary(window, 300);
    let (options, bound) = (scene.options(), bound::<f32, f32>(&scene));
    let exact = Vec::from_iter(scene.exact::<f32>().iter().map(|cell| cell + 0.25));
    for storage in Storage::ALL {
        let view =
            |values: &[f64]| storage.upload(&upload::<f32>(values, device)?.to_ndarray()?, device);
        let mut particles =
            Particles::new([view(&scene.positions[0])?, view(&scene.positions[1])?]);
        if KERNELS.contains(&window) {
            particles = particles.radii(view(&scene.radii)?);
        }
        let mut grid = storage.upload(&ArrayD::from_elem(scene.cells(), 0.25f32), device)?;
        deposit_into(&particles, view(&scene.weights[0])?, &mut grid, &options)?;
        assert_near(&format!("{storage:?}"), &download(&grid)?, &exact, bound);
        if window == Cic {
            let plain = sample(&scene.particles::<f32>(device)?, grid.expr().eval()?, &options)?;
            let read = sample(&particles, storage.upload(&grid.to_ndarray()?, device)?, &options)?;
            assert_near(&format!("{storage:?}, read"), &download(&read)?, &download(&plain)?, 1e-6);
        }
    }
    let mut whole = Array::from_slice(&[0.25f32; 33 * 47], &[33, 47], device)?;
    let part = whole.slice_mut(0, 1..32)?.slice_mut(1, 2..46)?;
    deposit_into(&scene.particles::<f32>(device)?, scene.weights::<f32>(device)?, part, &options)?;
    let mut whole = whole.to_ndarray()?.mapv(f64::from);
    let mut part = whole.slice_mut(s![1..32, 2..46]);
    assert_near("a slice", &Vec::from_iter(part.iter().copied()), &exact, bound);
    part.fill(0.25);
    assert!(whole.iter().all(|&cell| cell == 0.25), "a slice's neighbours have changed");
    Ok(())
}

/// Each input is the sum of two arrays, which makes up to ten.
fn expressions_may_read_many_arrays(device: &Device, window: Window) -> Result {
    let scene = Scene::new(window, &[20, 21, 22]).scattered(50, 1).radii_between(4.0, 14.0);
    let halves = |values: &Vec<f64>| -> Result<_> {
        Ok((upload::<f32>(values, device)? + upload::<f32>(values, device)?) * 0.5f32)
    };
    let mut particles =
        Particles::new(scene.positions.iter().map(halves).collect::<Result<Vec<_>>>()?);
    if KERNELS.contains(&window) {
        particles = particles.radii(halves(&scene.radii)?);
    }
    let grid = deposit(&particles, halves(&scene.weights[0])?, &scene.cells(), &scene.options())?;
    scene.verify(&download(&grid)?, &scene.exact::<f32>(), bound::<f32, f32>(&scene));
    if window == Cic {
        let plain = download(&sample(&scene.particles::<f32>(device)?, &grid, &scene.options())?)?;
        let read = download(&sample(&particles, (&grid + &grid) * 0.5, &scene.options())?)?;
        assert_near("the gather", &read, &plain, 1e-6);
    }
    Ok(())
}

fn a_deterministic_deposit_gives_the_same_bits<T: Precision>(
    device: &Device,
    (window, rank): (Window, usize),
) -> Result {
    let mut scene = Scene::new(window, &[90, 70, 20][..rank]).periodic(&[true, false]);
    scene = scene.scattered(60_000, 2).deterministic(true);
    scene.positions.iter_mut().for_each(|axis| axis[..20_000].iter_mut().for_each(|x| *x /= 30.0));
    let first = scene.deposit::<T, T>(device)?;
    scene.verify(&download(&first)?, &scene.exact::<T>(), bound::<T, T>(&scene));
    assert_repeats(&first, || scene.deposit::<T, T>(device))
}

/// The largest error is checked too, as a few lost particles would hardly change the L2 error.
fn a_large_grid_gets_many_particles(device: &Device) -> Result {
    let scene = Scene::new(Cic, &[300; 3]).periodic(&[true, false]).scattered(1 << 22, 1);
    let (grid, exact) = (scene.deposit::<f32, f32>(device)?.to_vec()?, scene.exact::<f32>());
    let allowed = 4.0 * bound::<f32, f32>(&scene);
    let is_near = |(&cell, exact): (&f32, &f64)| (f64::from(cell) - exact).abs() <= allowed;
    let wrong = grid.iter().zip(&exact).position(|pair| !is_near(pair));
    assert_eq!(
        wrong.map(|at| (at, grid[at], exact[at])),
        None,
        "a cell, its value and the right one"
    );
    Ok(())
}

/// A running `f32` sum stops growing at 2^24.
fn twenty_million_weights_may_share_a_cell(
    device: &Device,
    (window, rank): (Window, usize),
) -> Result {
    let crowd =
        |value: f32| -> Result<_> { Ok(vector(&[value], device)?.broadcast_to(&[20_000_000])?) };
    let mut particles = Particles::new(vec![crowd(2.5 / 8.0)?; rank]);
    if KERNELS.contains(&window) {
        particles = particles.radii(crowd(0.04)?);
    }
    let options = DepositOptions::new().window(window);
    let grid = download(&deposit(&particles, crowd(1.0)?, &[8; 2][..rank], &options)?)?;
    assert_conserved("the grid", &grid, 2e7);
    assert_conserved("the cell", &grid[[2, 18][rank - 1]..][..1], 2e7);
    Ok(())
}

/// No weight alone would change its cell.
fn a_crowd_is_added_to_a_large_cell(device: &Device) -> Result {
    let scene =
        (0..100_000).fold(Scene::new(Cic, &[4, 4]), |scene, _| scene.with(&[1.5; 2], 0.0, 0.9));
    let mut grid = Array::from_slice(&[3e7f32; 16], &[4, 4], device)?;
    let options = scene.options();
    deposit_into(
        &scene.particles::<f32>(device)?,
        scene.weights::<f32>(device)?,
        &mut grid,
        &options,
    )?;
    assert_conserved("the cell", &download(&grid)?[5..6], 3e7 + 9e4);
    Ok(())
}
