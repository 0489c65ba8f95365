//! Cosine and sine transforms, against the sums that define them.

use std::f64::consts::{SQRT_2, TAU};

use gridwave::fft::TransformType::{self, I, II, III, IV};
use gridwave::fft::{self, FftOptions, FftPlan, Norm};
use gridwave::{Array, Complex, Device, Expr, Inexact};
use gridwave_support::{Number, Random, Result, Wide, widen};
use ndarray::{ArrayD, Axis, Slice, Zip, array};

use super::{Geometry, geometry, signed};
use crate::check::{
    Precision, assert_close, assert_host_close, assert_invalid, download, draw, vector,
};
use crate::harness::{Cases, FULL, Need, case};
use crate::storage::Storage;

const TYPES: [TransformType; 4] = [I, II, III, IV];
/// Of a longer axis only some results are compared.
const COMPARED: usize = 100;
const GEOMETRIES: [Geometry; 14] = [
    geometry(&[37, 12], &[1]),
    geometry(&[15, 37], &[0]),
    geometry(&[3, 2], &[1]),
    geometry(&[2, 3, 35, 32], &[3, 1, 2]),
    geometry(&[3, 74, 67], &[1, 2]),
    geometry(&[20, 64, 3], &[1]),
    geometry(&[19, 1000], &[1]),
    geometry(&[2048, 70], &[0]),
    geometry(&[2, 2 * 1021], &[1]),
    geometry(&[2, 9 << 14], &[1]),
    geometry(&[70_001], &[0]),
    geometry(&[20_000, 3], &[0]),
    geometry(&[3, 2 * 175 * 189], &[1]),
    geometry(&[3, 59 << 11], &[1]),
];

pub fn cases() -> Vec<Cases> {
    vec![
        case!(small_inputs_give_known_values).needing(Need::Speed),
        case!(every_type_matches_its_sum<f32, f64>, GEOMETRIES).needing(Need::Speed),
        case!(one_of_each_form_matches_its_sum).needing(FULL),
        case!(every_short_length_matches_its_sum).needing(Need::Speed),
        case!(norms_and_inverses_are_scipys, TYPES).needing(Need::Speed),
        case!(padding_cropping_and_strides_change_nothing_else, TYPES).needing(Need::Speed),
        case!(complex_values_have_their_parts_transformed).needing(Need::Speed),
        case!(plans_take_callbacks_and_work_in_place, [16, 9 << 14]).needing(Need::Speed),
        case!(a_cosine_transform_of_type_1_needs_two_entries),
    ]
}

#[derive(Clone, Debug)]
struct Transform {
    is_sine: bool,
    own: TransformType,
    is_inverse: bool,
    shape: Vec<usize>,
    axes: Vec<usize>,
    lengths: Vec<usize>,
    kept: Vec<usize>,
    norm: Norm,
    is_orthogonal: Option<bool>,
    storage: Storage,
}

impl Transform {
    fn new(is_sine: bool, own: TransformType, shape: &[usize], axes: &[usize]) -> Self {
        let lengths = Vec::from_iter(axes.iter().map(|&axis| shape[axis]));
        let (shape, axes, kept) = (shape.to_vec(), axes.to_vec(), lengths.clone());
        let (norm, storage) = (Norm::Backward, Storage::Contiguous);
        Self {
            is_sine,
            own,
            is_inverse: false,
            shape,
            axes,
            lengths,
            kept,
            norm,
            is_orthogonal: None,
            storage,
        }
    }

    fn options(&self) -> FftOptions {
        let options = FftOptions::new()
            .axes(&signed(&self.axes))
            .lengths(&self.lengths)
            .keep(&self.kept)
            .norm(self.norm);
        self.is_orthogonal.into_iter().fold(options, FftOptions::orthogonalize)
    }

    /// The weight of entry `j` in result `k`, for a length of `n`.
    fn weight(&self, n: usize, k: usize, j: usize) -> f64 {
        let own = match self.own {
            II if self.is_inverse => III,
            III if self.is_inverse => II,
            same => same,
        };
        let (shift, last) = (usize::from(self.is_sine), n - 1);
        // Twice the places in the two symmetric sequences, and the period of those.
        let (row, column, period) = match own {
            I => (2 * (k + shift), 2 * (j + shift), 2 * (last + 2 * shift)),
            II => (2 * (k + shift), 2 * j + 1, 2 * n),
            III => (2 * k + 1, 2 * (j + shift), 2 * n),
            IV => (2 * k + 1, 2 * j + 1, 2 * n),
        };
        let (sin, cos) =
            (TAU * (row * column % (4 * period)) as f64 / (4 * period) as f64).sin_cos();
        let edge =
            if self.is_orthogonal.unwrap_or(self.norm == Norm::Ortho) { SQRT_2 } else { 1.0 };
        let of_input = if column % period == 0 { edge } else { 2.0 };
        let of_result = if row % period == 0 { edge.recip() } else { 1.0 };
        let power = match (self.norm, self.is_inverse) {
            (Norm::Ortho, _) => -0.5,
            (Norm::Backward, false) | (Norm::Forward, true) => 0.0,
            _ => -1.0,
        };
        (if self.is_sine { sin } else { cos }) * of_input * of_result * (period as f64).powf(power)
    }

    /// Compares the `result` of `input` with the sums.
    fn compare<T: Precision>(&self, input: &ArrayD<Wide>, result: &ArrayD<Wide>) {
        let (mut exact, mut found) = (input.clone(), result.clone());
        for ((&axis, &n), &kept) in self.axes.iter().zip(&self.lengths).zip(&self.kept) {
            assert_eq!(result.shape()[axis], kept, "{self:?}");
            let chosen = match kept <= COMPARED {
                true => Vec::from_iter(0..kept),
                false => [Random::new(3).sample(kept, 12), vec![0, 1, kept / 2, kept - 1]].concat(),
            };
            found = found.select(Axis(axis), &chosen);
            let mut sums = exact.select(Axis(axis), &vec![0; chosen.len()]);
            for (place, &k) in chosen.iter().enumerate() {
                let weights =
                    Vec::from_iter((0..n.min(self.shape[axis])).map(|j| self.weight(n, k, j)));
                Zip::from(sums.index_axis_mut(Axis(axis), place))
                    .and(exact.lanes(Axis(axis)))
                    .for_each(|sum, line| {
                        *sum = in_pairs(&Vec::from_iter(
                            line.iter().zip(&weights).map(|(value, weight)| value * weight),
                        ));
                    });
            }
            exact = sums;
        }
        assert_host_close(&format!("{self:?}"), &found, &exact, 2.0 * T::FFT_BOUND);
    }

    /// Checks the plain function, and gives the input.
    fn check_function<E: Inexact<Real: Precision> + Number>(
        &self,
        device: &Device,
    ) -> Result<(Array<E>, ArrayD<Wide>)> {
        let host = Random::new(1).array::<E>(&self.shape);
        let (input, host) = (self.storage.upload(&host, device)?, widen(&host));
        let function = [[fft::dctn, fft::idctn], [fft::dstn, fft::idstn]]
            [usize::from(self.is_sine)][usize::from(self.is_inverse)];
        self.compare::<E::Real>(
            &host,
            &download(&function(input.clone(), self.own, &self.options())?)?,
        );
        Ok((input, host))
    }

    /// Also a plan, whose kernels may differ.
    fn check<T: Precision>(&self, device: &Device) -> Result {
        let (input, host) = self.check_function::<T>(device)?;
        let plans = [[FftPlan::<T>::dctn, FftPlan::idctn], [FftPlan::dstn, FftPlan::idstn]];
        let plan = plans[usize::from(self.is_sine)][usize::from(self.is_inverse)](
            &self.shape,
            device,
            self.own,
            &self.options(),
        )?;
        self.compare::<T>(&host, &download(&plan.run(&input)?)?);
        Ok(())
    }
}

/// A sum whose rounding hardly grows with its length.
fn in_pairs(terms: &[Wide]) -> Wide {
    let (low, high) = terms.split_at(terms.len() / 2);
    if terms.len() <= 8 { terms.iter().sum() } else { in_pairs(low) + in_pairs(high) }
}

fn variants() -> impl Iterator<Item = (bool, TransformType)> {
    [false, true].into_iter().flat_map(|is_sine| TYPES.map(|own| (is_sine, own)))
}

/// Worked by hand, so that the oracle's conventions are checked too.
fn small_inputs_give_known_values(device: &Device) -> Result {
    let (x, options) = (vector(&[1.0f32, 10.0], device)?, FftOptions::new());
    let ((sin, cos), root) = ((TAU / 16.0).sin_cos(), 3_f64.sqrt());
    let known = [
        array![11.0, -9.0],
        array![22.0, -9.0 * SQRT_2],
        array![1.0 + 10.0 * SQRT_2, 1.0 - 10.0 * SQRT_2],
        array![2.0 * cos + 20.0 * sin, 2.0 * sin - 20.0 * cos],
        array![11.0 * root, -9.0 * root],
        array![11.0 * SQRT_2, -18.0],
        array![SQRT_2 + 10.0, SQRT_2 - 10.0],
        array![2.0 * sin + 20.0 * cos, 2.0 * cos - 20.0 * sin],
    ];
    for ((is_sine, own), exact) in variants().zip(known) {
        let result =
            if is_sine { fft::dstn(&x, own, &options) } else { fft::dctn(&x, own, &options) }?;
        assert_close(
            &format!("{is_sine} {own:?}"),
            &result,
            &exact.mapv(Wide::from).into_dyn(),
            f32::FFT_BOUND,
        )?;
    }
    Ok(())
}

fn every_type_matches_its_sum<T: Precision>(device: &Device, geometry: Geometry) -> Result {
    variants().try_for_each(|(is_sine, own)| {
        Transform::new(is_sine, own, geometry.shape, geometry.axes).check::<T>(device)
    })
}

fn one_of_each_form_matches_its_sum(device: &Device) -> Result {
    let check = |(is_sine, own)| {
        Transform::new(is_sine, own, &[6, 12], &[0, 1]).check_function::<f32>(device).map(drop)
    };
    [(false, II), (true, III), (false, IV)].into_iter().try_for_each(check)
}

fn every_short_length_matches_its_sum(device: &Device) -> Result {
    for (is_sine, own) in variants() {
        for length in (1 + usize::from(own == I && !is_sine)..=21).chain([37, 38]) {
            Transform::new(is_sine, own, &[33, length], &[1]).check_function::<f32>(device)?;
        }
    }
    Ok(())
}

fn norms_and_inverses_are_scipys(device: &Device, own: TransformType) -> Result {
    let norms = [
        (Norm::Backward, None),
        (Norm::Ortho, None),
        (Norm::Forward, Some(true)),
        (Norm::Ortho, Some(false)),
    ];
    for (is_sine, is_inverse) in [(false, false), (false, true), (true, false), (true, true)] {
        for (norm, is_orthogonal) in norms {
            Transform {
                is_inverse,
                norm,
                is_orthogonal,
                ..Transform::new(is_sine, own, &[7, 14], &[0, 1])
            }
            .check_function::<f32>(device)?;
        }
    }
    Ok(())
}

fn padding_cropping_and_strides_change_nothing_else(device: &Device, own: TransformType) -> Result {
    for is_sine in [false, true] {
        let plain = Transform::new(is_sine, own, &[20, 18, 35], &[1, 2]);
        Transform { lengths: vec![30, 21], kept: vec![30, 21], ..plain.clone() }
            .check::<f32>(device)?;
        Transform { lengths: vec![7, 64], kept: vec![6, 9], ..plain.clone() }
            .check::<f32>(device)?;
        let long = Transform::new(is_sine, own, &[50_001], &[0]);
        Transform { lengths: vec![1 << 18], kept: vec![100_003], ..long }
            .check_function::<f32>(device)?;
        for storage in Storage::ALL {
            Transform { storage, ..plain.clone() }.check_function::<f32>(device)?;
        }
    }
    Ok(())
}

fn complex_values_have_their_parts_transformed(device: &Device) -> Result {
    let check = |(is_sine, own)| {
        Transform::new(is_sine, own, &[3, 14, 21], &[1, 2])
            .check_function::<Complex<f32>>(device)
            .map(drop)
    };
    variants().try_for_each(check)
}

fn plans_take_callbacks_and_work_in_place(device: &Device, length: usize) -> Result {
    for own in TYPES {
        let transform = Transform::new(false, own, &[3, length], &[0, 1]);
        let plan = FftPlan::<f32>::dctn(&transform.shape, device, own, &transform.options())?;
        let (mut x, host) = draw::<f32>(&mut Random::new(1), &transform.shape, device)?;
        let plain = download(&plan.run(&x)?)?;
        let weighed = plan
            .load(|value: Expr<f32>, at| value * (at.index(0) + 1).cast::<f32>())?
            .store(|value, at| at.index(1).less(5).select(value, 0.0))?;
        let mut loaded = host.clone();
        loaded
            .axis_iter_mut(Axis(0))
            .enumerate()
            .for_each(|(row, mut own)| own *= Wide::from(row as f64 + 1.0));
        let result = download(&weighed.run(&x)?)?;
        let (kept, rest) = (
            result.slice_axis(Axis(1), Slice::from(..5)),
            result.slice_axis(Axis(1), Slice::from(5..)),
        );
        Transform { kept: vec![3, 5], ..transform.clone() }
            .compare::<f32>(&loaded, &kept.to_owned());
        assert!(rest.iter().all(|&value| value == Wide::ZERO), "{own:?}");

        plan.run_in_place(&mut x)?;
        assert_close(&format!("{own:?} in place"), &x, &plain, f32::FFT_BOUND)?;
    }
    Ok(())
}

fn a_cosine_transform_of_type_1_needs_two_entries(device: &Device) -> Result {
    let (x, options) = (Array::<f32>::zeros(&[0, 1], device)?, FftOptions::new().axes(&[1]));
    assert_invalid(fft::dctn(&x, I, &options), &["axis 1", "type 1 needs 2"]);
    assert_eq!(fft::dstn(&x, I, &options)?.shape(), [0, 1]);
    Ok(())
}
