//! The images of SPH kernels, against their integrals over each cell.

use gridwave::Device;
use gridwave::scatter::Window;
use gridwave_support::{Random, Result};

use super::assert_repeats;
use super::scene::{IMAGE_BOUND, KERNELS, Scene, assert_conserved, download, in_each_rank};
use crate::check::Precision;
use crate::harness::{BASELINE, Cases, Need, case};

use Window::{CubicSpline, WendlandC2};

pub fn cases() -> Vec<Cases> {
    let all = in_each_rank(&KERNELS);
    let some = [(WendlandC2, 2), (CubicSpline, 3)];
    vec![
        case!(one_particle_has_the_image_of_its_kernel, all.clone())
            .sampling_apart(&[], &["wendlandc2_2"]),
        case!(an_image_wraps_around, all.clone()).needing(Need::Speed),
        case!(an_image_is_cut_off_at_an_edge, all.clone()).needing(Need::Speed),
        case!(a_kernel_is_round_on_oblong_cells, some).sampling_apart(&[], &["wendlandc2_2"]),
        case!(many_particles_add_up<f32>, all).sampling_apart(&["f32::cubicspline_3"], &[]),
        case!(many_particles_add_up<f64>, some).needing(Need::Speed),
        case!(a_multitude_has_the_image_of_its_kinds, KERNELS).needing(Need::Time),
        case!(a_multitude_may_have_channels_oblong_cells_and_precise_positions)
            .needing(Need::F64)
            .needing(Need::Time),
        case!(weights_may_have_both_signs).needing(BASELINE),
        case!(each_channel_is_accurate_at_its_own_scale, [3, 5]).needing(Need::Speed),
        case!(positions_may_be_more_precise_than_weights).needing(Need::F64).needing(Need::Speed),
        case!(a_deterministic_deposit_gives_the_same_bits<f32>, some)
            .sampling_apart(&[], &["f32::wendlandc2_2"]),
        case!(a_deterministic_deposit_gives_the_same_bits<f64>, [some[0]]).needing(Need::Speed),
    ]
}

/// Radii from 4 cells to 100. They are dense on both sides of each change to a coarser grid, of
/// which the first is at `change`, and sparser where a quadrature is dear.
fn radii(rank: usize) -> Vec<f64> {
    let change = [16.0, 10.0, 12.0][rank - 1];
    let near = |radius: f64| match rank {
        3 if radius > 40.0 => vec![0.999 * radius, radius],
        _ => [0.9, 0.999, 1.0, 1.02, 1.1, 1.4].map(|factor| factor * radius).into(),
    };
    let changes = [1.0, 2.0, 4.0, 8.0].into_iter().flat_map(|factor| near(factor * change));
    [4.0, 4.3, 5.0, 6.4, 6.5, 8.0, 100.0]
        .into_iter()
        .chain(changes.filter(|&r| r < 100.0))
        .collect()
}

fn check<P: Precision, T: Precision>(device: &Device, scene: &Scene) -> Result {
    scene.verify(&download(&scene.deposit::<P, T>(device)?)?, &scene.exact::<P>(), IMAGE_BOUND);
    Ok(())
}

/// Checks a particle of each radius, in the scene that `place` makes of it and a random offset.
fn check_each_radius(
    device: &Device,
    rank: usize,
    place: impl Fn(f64, Vec<f64>) -> Scene,
) -> Result {
    let mut random = Random::new(1);
    for radius in radii(rank) {
        // The worst offset is in the coarse cell that the particle is drawn in.
        let mut offsets = vec![random.uniform(3, 0.0..radius / 5.0)];
        if rank < 3 || radius < 20.0 {
            offsets.extend([vec![0.0; 3], random.uniform(3, 0.0..radius / 5.0)]);
        }
        offsets
            .into_iter()
            .try_for_each(|offset| check::<f32, f32>(device, &place(radius, offset)))?;
    }
    Ok(())
}

fn one_particle_has_the_image_of_its_kernel(
    device: &Device,
    (window, rank): (Window, usize),
) -> Result {
    check_each_radius(device, rank, |radius, offset| {
        let cells = (2.2 * radius).ceil() as usize;
        let position = Vec::from_iter(offset.iter().map(|x| radius.ceil() + x));
        let scene = Scene::new(window, &[cells, cells + 1, cells + 2][..rank]);
        scene.periodic(&[cells.is_multiple_of(2), false]).with(&position, radius, 2.0)
    })
}

/// The sizes are odd, and on one axis the image overlaps itself.
fn an_image_wraps_around(device: &Device, (window, rank): (Window, usize)) -> Result {
    check_each_radius(device, rank, |radius, offset| {
        let cells = [2.1, 1.3, 1.7].map(|factor| (factor * radius) as usize | 1);
        Scene::new(window, &cells[..rank]).periodic(&[true]).with(&offset, radius, 2.0)
    })
}

/// The particle is near the lower edge of one axis, and the upper edges of the others.
fn an_image_is_cut_off_at_an_edge(device: &Device, (window, rank): (Window, usize)) -> Result {
    check_each_radius(device, rank, |radius, offset| {
        let cells = (1.3 * radius).ceil();
        let position = [offset[0], cells - offset[1], cells - offset[2]];
        Scene::new(window, &vec![cells as usize; rank]).with(&position, radius, 2.0)
    })
}

/// The radius is at least 4 of the longer cells.
fn a_kernel_is_round_on_oblong_cells(device: &Device, (window, rank): (Window, usize)) -> Result {
    for (ratio, radius) in
        [(2.0, 4.0), (2.0, 6.1), (2.0, 13.0), (3.3, 5.0), (1.1, 11.0), (100.0, 4.2)]
    {
        for is_periodic in [false, true] {
            let long = (2.3f64 * radius).ceil();
            let short = (long * ratio).ceil();
            let cells = [long, short, long].map(|cells| cells as usize);
            let scene = Scene::new(window, &cells[..rank])
                .extent(&[(0.0, long), (-1.0, short / ratio - 1.0)])
                .periodic(&[is_periodic]);
            check::<f32, f32>(
                device,
                &scene.with(&[0.52 * long, 0.4 * long, 0.47 * long], radius, 1.0),
            )?;
        }
    }
    Ok(())
}

/// The weights grow with the volume, so that every size of particle shows in the image.
fn mixed(window: Window, rank: usize, count: usize) -> Scene {
    let cells: &[usize] = [&[700][..], &[150, 131], &[40, 37, 50]][rank - 1];
    let scene = Scene::new(window, cells).periodic(&[true, false]).scattered(count, 4);
    let mut scene = scene.radii_between(0.05, [200.0, 70.0, 26.0][rank - 1]);
    let volumes = scene.radii.iter().map(|radius| radius.max(1.0).powf(rank as f64 / 2.0));
    scene.weights[0].iter_mut().zip(volumes).for_each(|(weight, volume)| *weight *= volume);
    scene
}

fn many_particles_add_up<T: Precision>(device: &Device, (window, rank): (Window, usize)) -> Result {
    let scene = mixed(window, rank, [3000, 2000, 300][rank - 1]);
    check::<T, T>(device, &scene)?;
    let wrapped = scene.periodic(&[true]);
    let total = wrapped.weights[0].iter().sum();
    assert_conserved(&wrapped, &download(&wrapped.deposit::<T, T>(device)?)?, total);
    Ok(())
}

/// CUDA draws so many copies of the particles by tiles, and the originals as they come.
fn check_copies<P: Precision>(device: &Device, scene: &Scene) -> Result {
    let (mut copies, times) = (scene.clone(), (1_usize << 21).div_ceil(scene.count()));
    for list in copies.positions.iter_mut().chain(&mut copies.weights).chain([&mut copies.radii]) {
        *list = list.repeat(times);
    }
    let once = download(&scene.deposit::<P, f32>(device)?)?;
    let (copies, expected) =
        (copies.deterministic(true), Vec::from_iter(once.iter().map(|own| own * times as f64)));
    let image = copies.deposit::<P, f32>(device)?;
    scene.verify(&download(&image)?, &expected, 2e-5);
    assert_repeats(&image, || copies.deposit::<P, f32>(device))
}

fn a_multitude_has_the_image_of_its_kinds(device: &Device, window: Window) -> Result {
    let scene = Scene::new(window, &[150, 290]).periodic(&[true, false]).scattered(2000, 14);
    check_copies::<f32>(device, &scene.radii_between(0.01, 30.0))
}

fn a_multitude_may_have_channels_oblong_cells_and_precise_positions(device: &Device) -> Result {
    for cells in [[131, 200], [5, 9]] {
        let scene = Scene::new(WendlandC2, &cells)
            .extent(&[(-3.0, 1.3 * cells[0] as f64), (1e6, 1e6 + cells[1] as f64)]);
        let mut scene = scene
            .periodic(&[false, true])
            .scattered(3000, 12)
            .radii_between(1e-6, 70.0)
            .channels(&[1.0, -1e-20, 1e20, 3.0, 5.0]);
        scene.weights[3]
            .iter_mut()
            .zip(0..)
            .for_each(|(weight, number)| *weight *= (-0.5_f64).powi(number % 40));
        check_copies::<f64>(device, &scene)?;
    }
    Ok(())
}

fn weights_may_have_both_signs(device: &Device) -> Result {
    let mut scene = mixed(WendlandC2, 2, 300).radii_between(4.0, 50.0);
    scene.weights[0].iter_mut().step_by(2).for_each(|weight| *weight *= -1.0);
    check::<f32, f32>(device, &scene)
}

fn each_channel_is_accurate_at_its_own_scale(device: &Device, count: usize) -> Result {
    let scene = mixed(WendlandC2, 2, 300).radii_between(4.0, 50.0);
    check::<f32, f32>(device, &scene.channels(&[1e-25, -1e25, 1.0, 0.0, 1e7][..count]))
}

/// Single precision could not tell these cells apart.
fn positions_may_be_more_precise_than_weights(device: &Device) -> Result {
    let remote =
        Scene::new(WendlandC2, &[64, 64]).extent(&[(1e9, 1e9 + 1.0)]).periodic(&[true, false]);
    check::<f64, f32>(device, &remote.scattered(40, 0).radii_between(4.0 / 64.0, 0.5))
}

/// Half of the particles crowd into a corner.
fn a_deterministic_deposit_gives_the_same_bits<T: Precision>(
    device: &Device,
    (window, rank): (Window, usize),
) -> Result {
    let count = if rank == 2 { 20_000 } else { 4000 };
    let mut scene = mixed(window, rank, count);
    scene
        .positions
        .iter_mut()
        .for_each(|axis| axis[..count / 2].iter_mut().for_each(|x| *x /= 20.0));
    let ordinary = download(&scene.deposit::<T, T>(device)?)?;
    let scene = scene.deterministic(true);
    let first = scene.deposit::<T, T>(device)?;
    scene.verify(&download(&first)?, &ordinary, 2.0 * T::SUM_BOUND);
    assert_repeats(&first, || scene.deposit::<T, T>(device))
}
