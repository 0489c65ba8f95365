//! CG-SENSE: an image from radial samples of its spectrum, as several coils see it.

use std::f32::consts::TAU;
use std::path::Path;

use gridwave::nufft::{NufftOptions, NufftPlan};
use gridwave::{Array, Complex, Device, Expr, Sign};
use ndarray::{Array2, Array3};

use crate::Result;
use crate::files::read_npy;

/// Conjugate-gradient steps. More of them sharpen the image, and then amplify its noise.
const STEPS: usize = 10;
/// The radius, in cycles per pixel, of the part of the spectrum that gives the coil maps.
const CALIBRATION_RADIUS: f32 = 0.04;

/// Complex values on a device.
pub type Field = Array<Complex<f32>>;

/// A radial scan of one slice.
pub struct Scan {
    /// The measurements, by coil, spoke and sample.
    pub samples: Array3<Complex<f32>>,
    /// Where they lie in the spectrum, in cycles per pixel, by spoke, sample and image axis.
    pub trajectory: Array3<f32>,
    /// The image that the reconstruction is compared with, which also gives its size.
    pub expected: Array2<Complex<f32>>,
}

impl Scan {
    /// The cardiac scan in `folder`, with the image that FINUFFT gives in `f64`.
    pub fn cardiac(folder: &Path) -> Result<Self> {
        Ok(Self {
            samples: read_npy(&folder.join("cardiac_kspace.npy"))?,
            trajectory: read_npy(&folder.join("cardiac_traj.npy"))?.mapv(|k: f64| k as f32),
            expected: read_npy(&folder.join("cardiac_cgsense10_finufft.npy"))?,
        })
    }
}

/// Takes images to samples of their spectra, and back.
pub struct Sampling {
    plan: NufftPlan<f32>,
    /// Each sample's distance from the centre, which is proportional to the area it stands for.
    radii: Array<f32>,
}

impl Sampling {
    /// The sampling of images of the given shape along a [`Scan::trajectory`].
    pub fn new(trajectory: &Array3<f32>, shape: &[usize], device: &Device) -> Result<Self> {
        let (spokes, samples, _) = trajectory.dim();
        let k = Array::from_ndarray(trajectory, device)?.reshape(&[spokes * samples, 2])?;
        let angles =
            |axis| (k.slice(1, axis..axis + 1)?.expr() * TAU).eval()?.reshape(&[spokes * samples]);
        let plan = NufftPlan::new(&[&angles(0)?, &angles(1)?], shape, &NufftOptions::new())?;
        let radii = (k.expr() * &k).sum(&[1])?.expr().sqrt().eval()?;
        Ok(Self { plan, radii })
    }

    /// The samples of each coil's image, in one batched transform.
    pub fn measure(&self, images: Expr<Complex<f32>>) -> Result<Field> {
        Ok(self.plan.type2(images, Sign::Minus)?)
    }

    /// Each coil's image from its samples, weighted for their density.
    fn regrid(&self, samples: Expr<Complex<f32>>) -> Result<Field> {
        Ok(self.plan.type1(samples * &self.radii, Sign::Plus)?)
    }

    /// Each coil's sensitivity: its blurred image, over the root sum of squares of all of them.
    fn coil_maps(&self, samples: &Field) -> Result<Field> {
        let radius = self.radii.expr() / CALIBRATION_RADIUS;
        let blurred = self.regrid(samples.expr() * (-radius.clone() * radius).exp())?;
        let power = blurred.expr().dot(&blurred, &[0])?;
        Ok((blurred.expr() / power.expr().re().sqrt()).eval()?)
    }
}

/// The image of a scan. Nothing comes back from `device` on the way, not even a step length.
pub fn reconstruct(scan: &Scan, device: &Device) -> Result<Field> {
    let sampling = Sampling::new(&scan.trajectory, scan.expected.shape(), device)?;
    let (coils, spokes, length) = scan.samples.dim();
    let samples = Array::from_ndarray(&scan.samples, device)?.reshape(&[coils, spokes * length])?;
    let maps = sampling.coil_maps(&samples)?;
    let adjoint = |samples: &Field| Ok(maps.expr().dot(&sampling.regrid(samples.expr())?, &[0])?);
    let normal = |image: &Field| adjoint(&sampling.measure(maps.expr() * image)?);
    conjugate_gradients(normal, adjoint(&samples)?)
}

/// Takes [`STEPS`] steps from zero towards the solution of `operator(image) = right_side`.
fn conjugate_gradients(
    operator: impl Fn(&Field) -> Result<Field>,
    right_side: Field,
) -> Result<Field> {
    let dot = |a: &Field, b: &Field| a.expr().dot(b, &[0, 1]).map(|sum| sum.expr().re());
    let mut image = Field::zeros(right_side.shape(), right_side.device())?;
    let mut direction = right_side.clone();
    let mut residual = right_side;
    let mut energy = dot(&residual, &residual)?;
    for _ in 0..STEPS {
        let response = operator(&direction)?;
        let step = energy.clone() / dot(&direction, &response)?;
        image.update(|image| image + direction.expr() * step.clone())?;
        residual.update(|residual| residual - response.expr() * step)?;
        let previous = std::mem::replace(&mut energy, dot(&residual, &residual)?);
        direction.update(|direction| direction * (energy.clone() / previous) + &residual)?;
    }
    Ok(image)
}
