//! Linear convolution and correlation, against direct sums.

use gridwave::fft::{self, ConvolveMode};
use gridwave::{Array, Complex, Device, Inexact};
use gridwave_support::{Number, Random, Result, Wide, reference};
use ndarray::{ArrayD, Axis, Slice, array};

use crate::check::{Precision, assert_close, assert_invalid, draw, vector};
use crate::harness::{Cases, Need, case};

const MODES: [ConvolveMode; 3] = [ConvolveMode::Full, ConvolveMode::Same, ConvolveMode::Valid];

#[derive(Clone, Copy, Debug)]
struct Pair {
    signal: &'static [usize],
    kernel: &'static [usize],
}

const PAIRS: [Pair; 7] = [
    Pair { signal: &[100], kernel: &[7] },
    Pair { signal: &[20, 33], kernel: &[5, 4] },
    Pair { signal: &[8], kernel: &[50] },
    Pair { signal: &[31], kernel: &[31] },
    Pair { signal: &[9, 1], kernel: &[1, 1] },
    Pair { signal: &[30_001], kernel: &[64] },
    Pair { signal: &[9, 10, 11], kernel: &[3, 2, 4] },
];

/// These are filtered in blocks. The results end with a whole block, and just after one.
const LONG_PAIRS: [Pair; 5] = [
    Pair { signal: &[40_320], kernel: &[7] },
    Pair { signal: &[40_300], kernel: &[33] },
    Pair { signal: &[2], kernel: &[70_001] },
    Pair { signal: &[40_000], kernel: &[300] },
    Pair { signal: &[1500, 1441], kernel: &[3, 4] },
];

pub fn cases() -> Vec<Cases> {
    vec![
        case!(small_inputs_give_known_values).needing(Need::Speed),
        case!(real_results_match_direct_sums<f32>, PAIRS).needing(Need::Speed),
        case!(real_results_match_direct_sums<f64>, PAIRS).needing(Need::Speed),
        case!(complex_results_match_direct_sums<f32>, PAIRS)
            .sampling_apart(&["f32::signal_8_kernel_50"], &[]),
        case!(complex_results_match_direct_sums<f64>, PAIRS).needing(Need::Speed),
        case!(real_results_match_direct_sums<f32>, LONG_PAIRS[..4].to_vec()).needing(Need::Speed),
        case!(real_results_match_direct_sums<f32>, [LONG_PAIRS[4]]).needing(Need::Time),
        case!(complex_results_match_direct_sums<f64>, LONG_PAIRS).needing(Need::Time),
        case!(blocks_of_an_expression_broadcast).needing(Need::Speed),
        case!(other_axes_broadcast).needing(Need::Speed),
        case!(bad_arguments_are_refused),
    ]
}

/// Worked by hand, so that the oracle's conventions are checked too.
fn small_inputs_give_known_values(device: &Device) -> Result {
    let (a, b) = (vector(&[1.0f32, 2.0, 3.0], device)?, vector(&[1.0f32, 10.0], device)?);
    let results = [
        (fft::convolve(&a, &b, &[0], ConvolveMode::Full)?, array![1.0, 12.0, 23.0, 30.0]),
        (fft::convolve(&a, &b, &[0], ConvolveMode::Same)?, array![1.0, 12.0, 23.0]),
        (fft::convolve(&a, &b, &[0], ConvolveMode::Valid)?, array![12.0, 23.0]),
        (fft::correlate(&a, &b, &[0], ConvolveMode::Full)?, array![10.0, 21.0, 32.0, 3.0]),
    ];
    for (result, exact) in results {
        assert_close(
            &format!("{exact}"),
            &result,
            &exact.mapv(Wide::from).into_dyn(),
            bound::<f32>(),
        )?;
    }
    Ok(())
}

/// A convolution is three transforms.
fn bound<T: Precision>() -> f64 {
    3.0 * T::FFT_BOUND
}

fn exact(signal: &ArrayD<Wide>, kernel: &ArrayD<Wide>, mode: ConvolveMode) -> ArrayD<Wide> {
    let full = reference::convolve(signal, kernel);
    let kept = full.slice_each_axis(|description| {
        let (n, m) = (signal.len_of(description.axis), kernel.len_of(description.axis));
        let length = match mode {
            ConvolveMode::Same => n,
            ConvolveMode::Valid => n.abs_diff(m) + 1,
            _ => description.len,
        };
        let start = (description.len - length) / 2;
        Slice::from(start..start + length)
    });
    kept.to_owned()
}

fn check<E: Inexact<Real: Precision> + Number>(device: &Device, pair: Pair) -> Result {
    let (mut random, axes) = (Random::new(1), Vec::from_iter(0..pair.signal.len() as isize));
    let (a, signal) = draw::<E>(&mut random, pair.signal, device)?;
    let (b, kernel) = draw::<E>(&mut random, pair.kernel, device)?;
    let mirrored = kernel.slice_each_axis(|_| Slice::new(0, None, -1)).mapv(|z| z.conj());
    let rms = |values: &ArrayD<Wide>| values.mapv(|z| z.norm_sqr()).mean().unwrap_or(0.0).sqrt();
    for mode in MODES {
        let results = [
            ("convolution", fft::convolve(&a, &b, &axes, mode)?, &kernel),
            ("correlation", fft::correlate(&a, &b, &axes, mode)?, &mirrored),
        ];
        for (name, result, kernel) in results {
            // Rounding is spread over the full result, and a few kept entries may happen to be small.
            let kept = exact(&signal, kernel, mode);
            let smallness = (rms(&reference::convolve(&signal, kernel)) / rms(&kept)).max(1.0);
            assert_close(
                &format!("{mode:?} {name}"),
                &result,
                &kept,
                smallness * bound::<E::Real>(),
            )?;
        }
    }
    Ok(())
}

fn real_results_match_direct_sums<T: Precision>(device: &Device, pair: Pair) -> Result {
    check::<T>(device, pair)
}

fn complex_results_match_direct_sums<T: Precision>(device: &Device, pair: Pair) -> Result {
    check::<Complex<T>>(device, pair)
}

fn other_axes_broadcast(device: &Device) -> Result {
    let mut random = Random::new(1);
    let (a, signals) = draw::<f32>(&mut random, &[2, 100, 1], device)?;
    let (b, kernels) = draw::<f32>(&mut random, &[7, 3], device)?;
    // Along an axis on which one side has one entry, convolving is broadcasting.
    let full = reference::convolve(&signals, &kernels.insert_axis(Axis(0)));
    for (mode, kept) in MODES.into_iter().zip([0..106, 3..103, 6..100]) {
        let exact = full.slice_axis(Axis(1), Slice::from(kept)).to_owned();
        assert_close(
            &format!("{mode:?}"),
            &fft::convolve(&a, &b, &[-2], mode)?,
            &exact,
            bound::<f32>(),
        )?;
    }
    Ok(())
}

fn blocks_of_an_expression_broadcast(device: &Device) -> Result {
    let mut random = Random::new(1);
    let (a, signals) = draw::<f32>(&mut random, &[2, 9000, 1], device)?;
    let (b, kernels) = draw::<f32>(&mut random, &[7, 3], device)?;
    let full = reference::convolve(&(signals * 2.0), &kernels.insert_axis(Axis(0)));
    assert_close(
        "full",
        &fft::convolve(&a * 2.0, &b, &[-2], ConvolveMode::Full)?,
        &full,
        bound::<f32>(),
    )
}

fn bad_arguments_are_refused(device: &Device) -> Result {
    let zeros = |shape: &[usize]| Array::<f32>::zeros(shape, device);
    let (wide, tall) = (zeros(&[3, 8])?, zeros(&[5, 4])?);
    assert_invalid(
        fft::convolve(&wide, &tall, &[0, 1], ConvolveMode::Valid),
        &["[3, 8]", "[5, 4]"],
    );
    assert_invalid(fft::correlate(&wide, &tall, &[1], ConvolveMode::Full), &["[3, 8]", "[5, 4]"]);
    assert_invalid(fft::convolve(&wide, zeros(&[0])?, &[1], ConvolveMode::Full), &["length of 0"]);
    assert_invalid(fft::convolve(&wide, &wide, &[2], ConvolveMode::Full), &["axis 2"]);
    assert_eq!(
        fft::convolve(zeros(&[0, 8])?, zeros(&[3])?, &[1], ConvolveMode::Full)?.shape(),
        [0, 10]
    );
    Ok(())
}
