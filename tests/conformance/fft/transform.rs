//! One of NumPy's transforms, run on random data and compared with its definition.

use gridwave::fft::{self, FftOptions, FftPlan, Norm};
use gridwave::{Array, Device, Element};
use gridwave_support::reference::{dft, resize, unfold_half_spectrum};
use gridwave_support::{Number, Random, Result, Wide, widen};
use ndarray::ArrayD;

use super::signed;
use crate::check::{Precision, assert_host_close, download};
use crate::storage::Storage;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Fft,
    Ifft,
    Rfft,
    Irfft,
    Hfft,
    Ihfft,
}

impl Kind {
    pub const ALL: [Self; 6] =
        [Self::Fft, Self::Ifft, Self::Rfft, Self::Irfft, Self::Hfft, Self::Ihfft];

    fn is_forward(self) -> bool {
        matches!(self, Self::Fft | Self::Rfft | Self::Hfft)
    }

    fn takes_real_values(self) -> bool {
        matches!(self, Self::Rfft | Self::Ihfft)
    }

    pub fn gives_real_values(self) -> bool {
        matches!(self, Self::Irfft | Self::Hfft)
    }
}

#[derive(Clone, Debug)]
pub struct Transform {
    pub kind: Kind,
    /// Of the input.
    pub shape: Vec<usize>,
    pub axes: Vec<usize>,
    pub lengths: Option<Vec<usize>>,
    pub norm: Norm,
    pub storage: Storage,
}

impl Transform {
    /// The transform with default options.
    pub fn new(kind: Kind, shape: &[usize], axes: &[usize]) -> Self {
        let (shape, axes) = (shape.to_vec(), axes.to_vec());
        Self {
            kind,
            shape,
            axes,
            lengths: None,
            norm: Norm::Backward,
            storage: Storage::Contiguous,
        }
    }

    /// The forward complex transform.
    pub fn complex(shape: &[usize], axes: &[usize]) -> Self {
        Self::new(Kind::Fft, shape, axes)
    }

    /// The transform whose longer side, which in a real transform is the real one, has `shape`.
    pub fn spanning(kind: Kind, shape: &[usize], axes: &[usize]) -> Self {
        let mut transform = Self::new(kind, shape, axes);
        if let Some(&halved) = axes.last().filter(|_| kind.gives_real_values()) {
            transform.shape[halved] = shape[halved] / 2 + 1;
            transform.lengths = Some(axes.iter().map(|&axis| shape[axis]).collect());
        }
        transform
    }

    pub fn lengths(self, lengths: &[usize]) -> Self {
        Self { lengths: Some(lengths.to_vec()), ..self }
    }

    pub fn options(&self) -> FftOptions {
        let options = FftOptions::new().axes(&signed(&self.axes)).norm(self.norm);
        self.lengths.iter().fold(options, |options, lengths| options.lengths(lengths))
    }

    /// Checks both results against [`Self::exact`].
    pub fn check<T: Precision>(&self, device: &Device) -> Result {
        let [input, plain, planned] = self.run::<T>(device)?;
        let (exact, bound) = (self.exact(&input), self.bound::<T>());
        assert_host_close(&format!("{self:?}"), &plain, &exact, bound);
        assert_host_close(&format!("a plan for {self:?}"), &planned, &exact, bound);
        Ok(())
    }

    /// A random input, and the device's transforms of it by the plain function and by a plan, whose
    /// kernels differ.
    pub fn run<T: Precision>(&self, device: &Device) -> Result<[ArrayD<Wide>; 3]> {
        let (shape, options) = (&self.shape[..], &self.options());
        macro_rules! both {
            ($function:ident) => {{
                let plan = FftPlan::<T>::$function(shape, device, options)?;
                self.apply(device, fft::$function, |input| plan.run(input))
            }};
        }
        match self.kind {
            Kind::Fft => both!(fftn),
            Kind::Ifft => both!(ifftn),
            Kind::Rfft => both!(rfftn),
            Kind::Irfft => both!(irfftn),
            Kind::Hfft => both!(hfftn),
            Kind::Ihfft => both!(ihfftn),
        }
    }

    fn apply<I: Element + Number, O: Element + Number>(
        &self,
        device: &Device,
        function: fn(Array<I>, &FftOptions) -> gridwave::Result<Array<O>>,
        plan: impl Fn(&Array<I>) -> gridwave::Result<Array<O>>,
    ) -> Result<[ArrayD<Wide>; 3]> {
        let host = Random::new(1).array::<I>(&self.shape);
        let (input, explain) =
            (self.storage.upload(&host, device)?, |error| format!("{self:?}: {error}"));
        let planned = plan(&input).map_err(explain)?;
        let plain = function(input, &self.options()).map_err(explain)?;
        Ok([widen(&host), download(&plain)?, download(&planned)?])
    }

    /// NumPy's result, in `f64`.
    pub fn exact(&self, input: &ArrayD<Wide>) -> ArrayD<Wide> {
        let (lengths, sign) =
            (self.resolved_lengths(), if self.kind.is_forward() { -1 } else { 1 });
        let mut x = input.clone();
        for (&axis, &length) in self.axes.iter().zip(&lengths) {
            if x.shape()[axis] != length {
                x = resize(&x, axis, length);
            }
        }
        x = match (self.axes.split_last(), lengths.last()) {
            (Some((&halved, others)), Some(&length)) if self.kind.gives_real_values() => {
                let whole = unfold_half_spectrum(&dft(&x, others, sign), halved, length);
                dft(&whole, &[halved], sign).mapv(|z| z.re.into())
            }
            (Some((&halved, _)), Some(&length)) if self.kind.takes_real_values() => {
                resize(&dft(&x, &self.axes, sign), halved, length / 2 + 1)
            }
            _ => dft(&x, &self.axes, sign),
        };
        let size = lengths.iter().product::<usize>() as f64;
        match (self.norm, self.kind.is_forward()) {
            (Norm::Backward, true) | (Norm::Forward, false) => x,
            (Norm::Ortho, _) => x / size.sqrt(),
            _ => x / size,
        }
    }

    /// The promised relative L2 error, which doubles where a length has a prime factor above 13.
    pub fn bound<T: Precision>(&self) -> f64 {
        let is_smooth = |&length: &usize| {
            let rest = (2..=13).fold(length, |mut rest, factor| {
                while rest.is_multiple_of(factor) {
                    rest /= factor;
                }
                rest
            });
            rest == 1
        };
        T::FFT_BOUND * if self.resolved_lengths().iter().all(is_smooth) { 1.0 } else { 2.0 }
    }

    fn resolved_lengths(&self) -> Vec<usize> {
        let default = |axis: &usize| match self.shape[*axis] {
            bins if self.kind.gives_real_values() && Some(axis) == self.axes.last() => {
                2 * (bins - 1)
            }
            length => length,
        };
        self.lengths.clone().unwrap_or_else(|| self.axes.iter().map(default).collect())
    }
}
