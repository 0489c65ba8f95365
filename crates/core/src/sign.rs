//! The sign of a transform's exponent.

use gridwave_hal::fft;

/// The sign of the exponent in a transform.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Sign {
    /// `exp(-i k x)`, as in NumPy's forward FFT.
    Minus,
    /// `exp(+i k x)`, as in NumPy's inverse FFT.
    Plus,
}

impl Sign {
    pub(crate) fn into_hal(self) -> fft::Sign {
        match self {
            Self::Minus => fft::Sign::Minus,
            Self::Plus => fft::Sign::Plus,
        }
    }
}
