//! The way from a long transform to the shorter ones that it is made of.

use gridwave_hal::Result;
use gridwave_hal::fft::{FftAxis, FftKind, FftSpec, Window};
use smallvec::smallvec;

use super::axis::Axis;
use crate::fft::call::Call;

/// Plans and runs any transform. It is passed in, since planning and running lead here.
#[derive(Clone, Copy)]
pub(in crate::fft) struct Subtransform(pub fn(Call, &FftSpec) -> Result<()>);

impl Subtransform {
    /// Transforms the call's source along `axis`, which is padded to `length` and cropped again.
    pub(super) fn run(
        self,
        call: Call,
        kind: FftKind,
        Axis(axis): Axis,
        length: usize,
    ) -> Result<()> {
        let Call { precision, source, scale, .. } = call;
        let window = Window::leading(source.shape[axis]);
        let axes = smallvec![FftAxis { axis, length, input: window, output: window }];
        self.0(
            call,
            &FftSpec {
                kind,
                precision,
                shape: source.shape.clone(),
                axes,
                scale,
                is_planned: false,
            },
        )
    }
}
