//! Particles that crowd some cells, or come in no order, and so are taken tile by tile on a GPU.

use gridwave::Device;
use gridwave::scatter::{Window, deposit_into};
use gridwave_support::Result;

use super::scene::{SPLINES, Scene, download, in_each_rank, upload};
use super::windows::check;
use crate::check::assert_invalid;
use crate::harness::{Cases, FULL, Need, case};

use Window::{Cic, Nearest, Pcs, Tsc};

pub fn cases() -> Vec<Cases> {
    vec![
        case!(a_clump_among_other_particles_is_deposited, in_each_rank(&SPLINES))
            .sampling_apart(&["nearest_2"], &["cic_2"]),
        case!(a_clump_may_have_channels_and_other_precisions)
            .needing(Need::F64)
            .needing(Need::Speed),
        case!(light_particles_count_beside_a_heavy_one, [2500, 5000, 2_000_000])
            .sampling_apart(&["5000"], &[]),
        case!(a_bad_particle_in_a_clump_leaves_the_grid_alone).needing(FULL),
        case!(shuffled_particles_meet_a_large_grid, [(Nearest, 2), (Cic, 3), (Tsc, 3), (Pcs, 2)])
            .sampling_apart(&["tsc_3"], &[]),
    ]
}

/// The clump lies on the corner of the grid, where tiles meet and axes wrap or end.
fn clumped(window: Window, rank: usize) -> Scene {
    let cells = [&[2100][..], &[70, 45], &[20, 13, 41]][rank - 1];
    let scene = Scene::new(window, cells).periodic(&[true, false]).scattered(3000, 3);
    (0..6000).fold(scene, |scene, number| {
        let place =
            |period: i32| (f64::from(number % period) + 0.5) / f64::from(period) * 2.0 - 1.0;
        scene.with(&[place(6), place(10), place(14)], 0.0, 1.0)
    })
}

fn a_clump_among_other_particles_is_deposited(
    device: &Device,
    (window, rank): (Window, usize),
) -> Result {
    check::<f32, f32>(device, &clumped(window, rank))
}

fn a_clump_may_have_channels_and_other_precisions(device: &Device) -> Result {
    let scene = clumped(Tsc, 3).channels(&[1.0, -1e-20, 1e20, 3.0, 5.0]);
    check::<f64, f32>(device, &scene)?;
    let dense = Scene::new(Pcs, &[12, 11, 20]).scattered(30_000, 1).channels(&[1.0, -2.0]);
    check::<f32, f64>(device, &dense)
}

/// Each is just under half a unit in the last place of the heavy one.
fn light_particles_count_beside_a_heavy_one(device: &Device, count: usize) -> Result {
    let scene = Scene::new(Cic, &[300, 300]).with(&[40.5, 50.5], 0.0, 1.0);
    let scene = (0..count).fold(scene, |scene, _| scene.with(&[40.5, 50.5], 0.0, 5.9e-8));
    let (sum, exact) = (scene.image(device)?[40 * 300 + 50], 1.0 + 5.9e-8 * count as f64);
    assert!((sum / exact - 1.0).abs() <= 1e-4, "{sum} for {exact}");
    Ok(())
}

fn a_bad_particle_in_a_clump_leaves_the_grid_alone(device: &Device) -> Result {
    let scene = clumped(Cic, 2).with(&[1.0, f64::NAN], 0.0, 1.0);
    let (particles, weights) = (scene.particles::<f32>(device)?, scene.weights::<f32>(device)?);
    let mut grid = upload::<f32>(&[7.0; 70 * 45], device)?.reshape(&[70, 45])?;
    assert_invalid(
        deposit_into(&particles, &weights, &mut grid, &scene.options()),
        &["particle 9000"],
    );
    assert_eq!(download(&grid)?, [7.0; 70 * 45]);
    Ok(())
}

fn shuffled_particles_meet_a_large_grid(
    device: &Device,
    (window, rank): (Window, usize),
) -> Result {
    let cells = [&[3500, 3600][..], &[230, 240, 250]][rank - 2];
    check::<f32, f32>(
        device,
        &Scene::new(window, cells).periodic(&[false, true]).scattered(1_000_000, 3),
    )
}
