//! In-line holograms from one microscope: a real one, a simulated one, and the search for focus.

use std::path::Path;

use gridwave::{Array, Complex, Device};
use gridwave_imaging::optics::{Kernel, fresnel_number, propagate};
use ndarray::{Array2, Ix2};

use crate::Result;
use crate::files::read_npy;

/// The side of a pixel. All lengths are in micrometres.
const PIXEL: f64 = 0.0851;
/// Red light in water.
const WAVELENGTH: f64 = 0.66 / 1.33;
/// How far the simulated particles are from the hologram.
pub const SIMULATED_DISTANCE: f64 = 12.0;

/// A model of propagation.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Model {
    /// The paraxial approximation.
    Fresnel,
    /// Exact at any angle.
    AngularSpectrum,
}

impl Model {
    fn kernel(self, distance: f64) -> Result<Kernel> {
        let (pixel, wavelength) = (PIXEL, WAVELENGTH);
        Ok(match self {
            Self::Fresnel => {
                Kernel::Fresnel { fresnel_number: fresnel_number(pixel, wavelength, distance)? }
            }
            Self::AngularSpectrum => Kernel::AngularSpectrum { pixel, wavelength, distance },
        })
    }
}

/// A hologram, propagated back to one plane.
pub struct Refocused {
    /// How far back the plane lies.
    pub distance: f64,
    /// The amplitude of the scattered wave.
    pub amplitude: Array2<f32>,
    /// The row and column of the highest amplitude.
    pub peak: (usize, usize),
}

/// The measured hologram in `folder`, already divided by its background.
pub fn read(folder: &Path, device: &Device) -> Result<Array<f32>> {
    let intensity: Array2<f32> = read_npy(&folder.join("holo_normalised.npy"))?;
    Ok(Array::from_ndarray(&intensity, device)?)
}

/// The intensity of a plane wave behind three small absorbing particles.
pub fn simulate(model: Model, device: &Device) -> Result<Array<f32>> {
    let particles = [(200.0, 180.0, 0.9), (310.0, 290.0, 0.7), (190.0, 350.0, 0.7)];
    let transmission = Array2::from_shape_fn((512, 512), |(row, column)| {
        let absorbed = particles.map(|(y, x, depth): (f32, f32, f32)| {
            depth * (-((row as f32 - y).hypot(column as f32 - x) / 5.0).powi(2)).exp()
        });
        Complex::from(1.0 - absorbed.iter().sum::<f32>())
    });
    let object = Array::from_ndarray(&transmission, device)?;
    let wave = propagate(&object, model.kernel(SIMULATED_DISTANCE)?)?.expr();
    Ok((wave.conj() * wave).re().eval()?)
}

/// The plane with the highest amplitude, from 2 to 30 micrometres back in steps of a quarter.
pub fn find_focus(hologram: &Array<f32>, model: Model) -> Result<Refocused> {
    let mean = hologram.expr().sum_all()? / hologram.len() as f32;
    let contrast = (hologram - mean).cast::<Complex<f32>>().eval()?;
    let mut best = refocus(&contrast, model, 2.0)?;
    for quarters in 9..=120 {
        let plane = refocus(&contrast, model, f64::from(quarters) / 4.0)?;
        if plane.amplitude[plane.peak] > best.amplitude[best.peak] {
            best = plane;
        }
    }
    Ok(best)
}

fn refocus(contrast: &Array<Complex<f32>>, model: Model, distance: f64) -> Result<Refocused> {
    let wave = propagate(contrast, model.kernel(-distance)?)?;
    let amplitude = wave.expr().abs().eval()?.to_ndarray()?.into_dimensionality::<Ix2>()?;
    let highest = amplitude.indexed_iter().max_by(|a, b| a.1.total_cmp(b.1));
    let (peak, _) = highest.filter(|(_, value)| value.is_finite()).ok_or(
        "the hologram has a NaN or infinite pixel; replace it with the background's value",
    )?;
    Ok(Refocused { distance, amplitude, peak })
}
