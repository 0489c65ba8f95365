//! Where one particle's kernel is sampled, and its values there. All of this is in `f32`.

use gridwave_hal::Precision::Single;
use gridwave_hal::scatter::{FINEST_SUBDIVISION, LEAST_SAMPLES, LevelAxis, SphKernel};

use crate::builder::{Arguments, Bool, Int, Real, Type, Var, for_each, guarded};
use crate::scatter::particles::Placement;

/// It keeps a root from being that of zero.
pub const LEAST_SQUARE: f64 = 1e-20;

/// One axis of a level.
#[derive(Hash)]
pub struct Sampler {
    pub placement: Placement,
    /// What the square of a radius gains, in samples.
    widening: Real,
    pub largest_radius: Real,
}

/// The samples of one particle on one axis, numbered from the start of the particle's cell.
pub struct Line {
    pub cell: Int,
    /// Each cell has `2^this` samples.
    pub halvings: Int,
    pub first: Int,
    pub count: Int,
    /// The first sample's distance from the particle, and that between samples, in radii.
    pub start: Real,
    pub step: Real,
}

impl Line {
    /// The square of the distance, in radii, of the sample that is so many after the first.
    pub fn square(&self, after: Int) -> Real {
        let distance = self.start + Real::from_int(Type::F32, after) * self.step;
        distance * distance
    }

    /// The cell of a `sample`.
    pub fn cell_of(&self, sample: Int) -> Int {
        self.cell + (sample >> self.halvings)
    }
}

impl Sampler {
    pub fn bind(
        arguments: &mut Arguments<'_>,
        placement: Placement,
        axis: &LevelAxis,
        variance: f64,
    ) -> Self {
        let widening = arguments.real(Single, axis.blur / variance);
        Self { placement, widening, largest_radius: arguments.real(Single, axis.largest_radius) }
    }

    /// The most cells that a particle's samples lie away from its own.
    pub fn reach(&self, radius: Real) -> Int {
        self.in_cells(radius).truncate(Type::I32) + 2
    }

    fn in_cells(&self, radius: Real) -> Real {
        (radius * self.placement.density).min(self.largest_radius.cast(radius.ty())).cast(Type::F32)
    }

    /// The samples of a particle at `x`. Unless it `divides` cells, its radius needs no halving.
    pub fn line(&self, x: Real, radius: Real, divides: bool) -> Line {
        let (cell, fraction) = self.placement.locate(x);
        self.line_at(cell, fraction.cast(Type::F32), self.in_cells(radius), divides)
    }

    /// The same for one at a `place` in its `cell`, with a `radius` in cells.
    pub fn line_at(&self, cell: Int, mut place: Real, mut radius: Real, divides: bool) -> Line {
        let mut halvings = Int::from(0);
        if divides {
            radius =
                radius.max(radius.like(LEAST_SAMPLES * 0.5f64.powi(FINEST_SUBDIVISION as i32)));
            // The difference of the bits has that of the exponents, less one if the mantissa borrows.
            let short = (radius.like(LEAST_SAMPLES).bits().cast(Type::I32)
                - radius.bits().cast(Type::I32))
            .max(0);
            halvings = (short + ((1 << 23) - 1)) >> 23;
            let parts = Real::from_int(Type::F32, Int::from(1) << halvings);
            (radius, place) = (radius * parts, place * parts);
        }
        let radius = (radius * radius + self.widening).sqrt();
        let [first, last] = [(place - radius + 0.5).floor(), (place + radius - 0.5).floor()];
        let step = radius.like(1.0) / radius;
        Line {
            cell,
            halvings,
            first: first.truncate(Type::I32),
            count: (last - first + 1.0).truncate(Type::I32),
            start: (first + 0.5 - place) * step,
            step,
        }
    }
}

/// The kernel at a distance with this `square`, in radii.
pub fn profile(kernel: SphKernel, square: Real) -> Real {
    profile_beyond(kernel, square + LEAST_SQUARE)
}

/// The same for a `square` of at least [`LEAST_SQUARE`].
pub fn profile_beyond(kernel: SphKernel, square: Real) -> Real {
    let q = square * square.inverse_sqrt();
    let before = |end: f64| (q.like(end) - q).max(q.like(0.0));
    let (outer, inner) = (before(1.0), before(0.5));
    match kernel {
        SphKernel::WendlandC2 => (outer * outer) * (outer * outer) * (q * 4.0 + 1.0),
        SphKernel::CubicSpline => outer * outer * outer - inner * inner * inner * 4.0,
    }
}

/// The sum of the kernel over a box of samples: a range on each of `lines`, counted from its first.
pub fn sum(kernel: SphKernel, lines: &[Line], ranges: &[[Int; 2]], outer: Real) -> Real {
    let Some((line, inner)) = lines.split_first() else { return profile(kernel, outer) };
    let total = Var::new(outer.like(0.0));
    for_each(ranges[0][0], ranges[0][1], 1, |after| {
        total.add(sum(kernel, inner, &ranges[1..], outer + line.square(after)));
    });
    total.get()
}

/// The sum over all of a particle's samples, which is the integral if they are close enough.
pub fn total(kernel: SphKernel, lines: &[Line]) -> Real {
    let ranges = Vec::from_iter(lines.iter().map(|line| [Int::from(0), line.count]));
    total_by(kernel, lines, || sum(kernel, lines, &ranges, lines[0].step.like(0.0)))
}

/// The same with another way to `sum` them.
pub fn total_by(kernel: SphKernel, lines: &[Line], sum: impl FnOnce() -> Real) -> Real {
    let (rank, zero) = (lines.len(), lines[0].step.like(0.0));
    let coarse_step = zero.like(SphKernel::smooth_radius(rank).recip());
    let is_coarse = lines.iter().fold(Bool::FALSE, |any, line| any | coarse_step.lt(line.step));
    let integral = zero.like(kernel.integral(rank))
        / lines.iter().fold(zero + 1.0, |volume, line| volume * line.step);
    guarded(is_coarse, integral, sum)
}
