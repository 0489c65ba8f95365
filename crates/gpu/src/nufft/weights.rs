//! The spreading kernel, evaluated in registers.

use gridwave_hal::nufft::SpreadKernel;

use crate::builder::Real;

/// The polynomials of the first half of the kernel's cells. The others are their mirror images.
#[derive(Clone, Debug, Hash)]
pub struct Weights {
    pub width: usize,
    /// The bits of each coefficient, lowest power first.
    polynomials: Vec<Vec<u64>>,
}

impl Weights {
    pub fn new(kernel: &SpreadKernel) -> Self {
        let (width, bits) =
            (kernel.width(), |p: &Vec<f64>| p.iter().map(|c| c.to_bits()).collect());
        Self {
            width,
            polynomials: kernel.polynomials()[..width.div_ceil(2)].iter().map(bits).collect(),
        }
    }

    /// The weight of each cell that a point at `offset` touches. The even and odd powers are summed
    /// apart, so that one evaluation serves a cell and its mirror image.
    pub fn at(&self, offset: Real) -> Vec<Real> {
        let (square, zero) = (offset * offset, offset.like(0.0));
        let horner = |coefficients: &[u64]| {
            let alternate = coefficients.iter().step_by(2).rev();
            alternate.fold(zero, |sum, &bits| sum * square + f64::from_bits(bits))
        };
        let mut weights = vec![zero; self.width];
        for (cell, polynomial) in self.polynomials.iter().enumerate() {
            let (even, odd) = (horner(polynomial), horner(&polynomial[1..]));
            weights[self.width - 1 - cell] = even - odd * offset;
            weights[cell] = even + odd * offset;
        }
        weights
    }
}
