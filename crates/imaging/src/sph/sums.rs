//! Images that particles are added to in chunks.

use gridwave::{Array, Device, Expr, IntoExpr, Real, Result};

use super::{Grid, Particles};
use crate::checks::{during, invalid, require_same_device};

/// The density of all particles that were added: per area in a projection, and otherwise per volume.
///
/// ```
/// use gridwave::{Array, Device};
/// use gridwave_imaging::sph::{Density, Grid, Particles, Size, View};
///
/// let cpu = Device::cpu();
/// let grid = Grid::volume([8, 8, 8], &View::of_box([1.0; 3]))?;
/// let mut density = Density::<f32>::new(&grid, &cpu)?;
/// for chunk in [[0.1_f64, 0.5, 0.9], [0.7, 0.7, 0.0]] {
///     let positions = Array::from_slice(&chunk, &[1, 3], &cpu)?;
///     density.add(&Particles::from_rows(&positions, Size::support_radii(0.3))?, 1.0)?;
/// }
/// assert!((density.sums()?.expr().sum(..)?.item()? - 2.0).abs() < 2e-4);
/// assert_eq!(density.image()?.shape(), [8, 8, 8]);
/// # gridwave::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug)]
pub struct Density<T: Real>(Sums<T>);

impl<T: Real> Density<T> {
    /// An empty image, for particles on `device`.
    pub fn new(grid: &Grid, device: &Device) -> Result<Self> {
        during("sph.density", || {
            let measure = grid.cell_measure();
            if !T::from_f64(measure.recip()).is_normal() {
                return Err(invalid(format!(
                    "a cell's area or volume is {measure:?}, which {} cannot divide by; change \
                     the unit of length",
                    std::any::type_name::<T>()
                )));
            }
            Sums::new(&[], grid, device).map(Self)
        })
    }

    /// Adds a chunk. If one of its particles is refused, none is added.
    pub fn add<P: Real>(
        &mut self,
        particles: &Particles<P>,
        masses: impl IntoExpr<Element = T>,
    ) -> Result<()> {
        let masses = masses.into_expr();
        during("sph.add", || {
            particles.require_one_each("the masses", &masses)?;
            self.0.add(particles, &masses)
        })
    }

    /// The density in each cell.
    pub fn image(&self) -> Result<Array<T>> {
        let factor = Expr::scalar(T::from_f64(self.0.grid.cell_measure().recip()));
        during("sph.image", || (self.sums()? * factor).eval())
    }

    /// The mass in each cell.
    pub fn sums(&self) -> Result<Array<T>> {
        self.0.get()
    }

    /// Adds the [`sums`](Self::sums) of other particles on the same grid.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// # use gridwave_imaging::sph::{Density, Grid, Particles, Size, View};
    /// # let cpu = Device::cpu();
    /// # let middle = Array::full(&[1, 3], 0.5_f32, &cpu)?;
    /// # let particle = Particles::from_rows(&middle, Size::support_radii(0.2))?;
    /// let grid = Grid::projection([1, 1], &View::of_box([1.0; 3]))?;
    /// let (mut here, mut there) = (Density::new(&grid, &cpu)?, Density::new(&grid, &cpu)?);
    /// here.add(&particle, 1.0_f32)?;
    /// there.add(&particle, 2.0)?;
    /// here.add_sums(&there.sums()?)?;
    /// assert!((here.image()?.item()? - 3.0).abs() < 1e-3);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn add_sums(&mut self, sums: &Array<T>) -> Result<()> {
        self.0.add_sums(sums)
    }
}

/// The weighted mean of a quantity over all particles that were added.
///
/// ```
/// # use gridwave::{Array, Device};
/// # use gridwave_imaging::sph::{Average, Grid, Particles, Size, View};
/// let grid = Grid::slice([2, 1], 0.25, &View::new([(0.0, 1.0); 2]))?;
/// let x = Array::from_slice(&[0.25_f32], &[1], &Device::cpu())?;
/// let particles = Particles::new([&x, &x, &x], Size::support_radii(0.1))?;
/// let mut temperature = Average::<f32>::new(&grid, x.device())?;
/// temperature.add(&particles, 3.0, 10.0)?;
/// temperature.add(&particles, 1.0, 50.0)?;
/// let image = temperature.image(0.0)?.to_vec()?;
/// assert!((image[0] - 20.0).abs() < 1e-3 && image[1] == 0.0);
/// # gridwave::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug)]
pub struct Average<T: Real> {
    sums: Sums<T>,
    /// For each channel, whether it is that of the weights alone.
    is_first: Array<bool>,
}

impl<T: Real> Average<T> {
    /// An empty image, for particles on `device`.
    pub fn new(grid: &Grid, device: &Device) -> Result<Self> {
        during("sph.average", || {
            let is_first = Array::from_slice(&[true, false], &[2, 1], device)?;
            Ok(Self { sums: Sums::new(&[2], grid, device)?, is_first })
        })
    }

    /// Adds a chunk. If one of its particles is refused, none is added.
    pub fn add<P: Real>(
        &mut self,
        particles: &Particles<P>,
        weights: impl IntoExpr<Element = T>,
        quantity: impl IntoExpr<Element = T>,
    ) -> Result<()> {
        let (weights, quantity) = (weights.into_expr(), quantity.into_expr());
        during("sph.add", || {
            particles.require_one_each("the weights", &weights)?;
            particles.require_one_each("the quantity's values", &quantity)?;
            self.sums.add(particles, &self.is_first.expr().select(&weights, &weights * quantity))
        })
    }

    /// The mean in each cell, or `empty` where its weight is zero.
    pub fn image(&self, empty: T) -> Result<Array<T>> {
        during("sph.image", || {
            let sums = self.sums()?;
            let (weights, products) = (sums.index_axis(0, 0)?.expr(), sums.index_axis(0, 1)?);
            weights.equal(T::zero()).select(empty, products / &weights).eval()
        })
    }

    /// The weight in each cell, and then the weight times the quantity, along a leading axis.
    pub fn sums(&self) -> Result<Array<T>> {
        self.sums.get()
    }

    /// Adds the [`sums`](Self::sums) of other particles on the same grid.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// # use gridwave_imaging::sph::{Average, Grid, Particles, Size, View};
    /// # let cpu = Device::cpu();
    /// # let middle = Array::full(&[1, 3], 0.5_f32, &cpu)?;
    /// # let particle = Particles::from_rows(&middle, Size::support_radii(0.2))?;
    /// let grid = Grid::projection([1, 1], &View::of_box([1.0; 3]))?;
    /// let (mut here, mut there) = (Average::new(&grid, &cpu)?, Average::new(&grid, &cpu)?);
    /// here.add(&particle, 3.0_f32, 10.0)?;
    /// there.add(&particle, 1.0, 50.0)?;
    /// here.add_sums(&there.sums()?)?;
    /// assert!((here.image(0.0)?.item()? - 20.0).abs() < 1e-3);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn add_sums(&mut self, sums: &Array<T>) -> Result<()> {
        self.sums.add_sums(sums)
    }
}

#[derive(Clone, Debug)]
struct Sums<T: Real> {
    grid: Grid,
    /// Has the deposit's axes, after any of channels.
    values: Array<T>,
    /// The shape that callers see.
    shape: Vec<usize>,
}

impl<T: Real> Sums<T> {
    fn new(channels: &[usize], grid: &Grid, device: &Device) -> Result<Self> {
        let values = Array::zeros(&[channels, &grid.cells].concat(), device)?;
        Ok(Self { grid: grid.clone(), values, shape: [channels, grid.shape()].concat() })
    }

    fn add<P: Real>(&mut self, particles: &Particles<P>, weights: &Expr<T>) -> Result<()> {
        self.require_device("the particles are", particles.device())?;
        self.grid.deposit(particles, weights, &mut self.values)
    }

    fn get(&self) -> Result<Array<T>> {
        self.values.reshape(&self.shape)
    }

    fn add_sums(&mut self, sums: &Array<T>) -> Result<()> {
        during("sph.add_sums", || {
            self.require_device("the sums are", sums.device())?;
            if sums.shape() != self.shape {
                return Err(invalid(format!(
                    "the sums have shape {:?} but this image's have {:?}; take them from the same \
                     kind of image on the same grid",
                    sums.shape(),
                    self.shape
                )));
            }
            let sums = sums.reshape(self.values.shape())?;
            self.values.update(|values| values + sums)
        })
    }

    fn require_device(&self, subject: &str, device: &Device) -> Result<()> {
        require_same_device((subject, device), ("the image is", self.values.device()))
    }
}
