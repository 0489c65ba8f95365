//! Compiles a CUDA kernel of every family and element type to machine code, with no GPU.
//!
//! Nothing runs and downloads give zeros, so the only check is that every call succeeds. A pass
//! here counts as compiled, not as run. Each family is compiled for both architectures. Its further
//! variants, which need [`Need::Speed`], are left to a long run.

use gridwave::dynamic::testing;
use gridwave::fft::{self, ConvolveMode, FftOptions, FftPlan, TransformType};
use gridwave::scatter::{self, Combine, OutOfRange, ScatterOptions, ScatterPlan, Window};
use gridwave::{Array, Border, Complex, Device, Element, Expr, Inexact, Interpolation};
use gridwave_support::{Random, Result};
use libtest_mimic::Trial;

use crate::array::for_each_element;
use crate::check::Precision;
use crate::fft::transform::{Kind, Transform};
use crate::fft::{Geometry, geometry, large, signed};
use crate::harness::{Backend, Case, Cases, Need, Settings, Stop, case, trial};
use crate::nufft::coordinates::Width;
use crate::nufft::plan::{Way, is_staged};
use crate::nufft::problem::{Problem, Target};
use crate::scatter::scene::Scene;

/// The oldest architecture that is supported, and one with vector atomics and large shared memory.
const ARCHITECTURES: [u32; 2] = [75, 90];
/// Their products in `f64` have different shapes.
const WITH_MATRICES: [u32; 2] = [80, 90];
const GEOMETRIES: [Geometry; 8] = [
    geometry(&[4, 4096], &[1]),
    geometry(&[4, 96, 96], &[1, 2]),
    geometry(&[2, 320, 315], &[1, 2]),
    geometry(&[1 << 20], &[0]),
    geometry(&[4, 11 * 13], &[1]),
    geometry(&[4, 1021], &[1]),
    geometry(&[16_411], &[0]),
    geometry(&[32 * 67, 24], &[0]),
];

pub fn cases() -> Vec<Cases> {
    vec![
        case!(copies_and_casts_of_every_element_type_compile),
        case!(inexact_functions_compile<f32, f64>),
        case!(integer_functions_compile),
        case!(sums_compile<f32, f64>).sampling(&["f32"]),
        case!(other_reductions_compile),
        case!(matrix_products_and_resamplings_compile),
        case!(complex_ffts_compile<f32, f64>, GEOMETRIES).sampling(&[
            "f32::shape_4_4096_axes_1",
            "f32::shape_4_96_96_axes_1_2",
            "f64::shape_4_96_96_axes_1_2",
            "f32::shape_1048576_axes_0",
            "f32::shape_4_1021_axes_1",
            "f64::shape_2144_24_axes_0",
        ]),
        case!(real_ffts_compile<f32>, GEOMETRIES[..4].to_vec())
            .sampling(&["f32::shape_4_4096_axes_1"]),
        case!(real_ffts_compile<f64>, [GEOMETRIES[0]]).needing(Need::Speed),
        case!(filters_compile<f32>, [GEOMETRIES[0], GEOMETRIES[1], GEOMETRIES[3], GEOMETRIES[5]])
            .sampling(&["f32::shape_4_4096_axes_1"]),
        case!(filters_compile<f64>, [GEOMETRIES[1]]).needing(Need::Speed),
        case!(
            joined_passes_compile,
            [large::GEOMETRIES[0], large::GEOMETRIES[2], large::IMAGES[0]]
        ),
        case!(callbacks_and_convolutions_compile).needing(Need::Speed),
        case!(dense_nuffts_compile<f32, f64>, [&[500][..], &[32, 32], &[12, 12, 12]]).sampling(&[
            "f32::500",
            "f32::32_32",
            "f32::12_12_12",
        ]),
        case!(matrix_nuffts_compile<f32, f64>).needing(Need::Matrices),
        case!(sparse_batched_nuffts_compile<f32, f64>).sampling(&["f32"]),
        case!(deterministic_nuffts_compile<f32, f64>).sampling(&["f32"]),
        case!(batches_on_sets_of_points_compile).needing(Need::Speed),
        case!(both_methods_of_type_3_compile<f32, f64>).sampling(&["f32"]),
        case!(gridding_compiles),
        case!(each_combine_compiles),
        case!(each_method_of_summing_compiles, [false, true]),
        case!(work_in_f32_needs_no_slow_f64),
        case!(gathers_and_plans_compile),
        case!(windows_compile),
        case!(sph_kernels_compile),
        case!(wide_indices_compile),
    ]
}

/// The trial of `case` for each architecture.
pub fn trials(settings: Settings, case: &Case) -> [Trial; 2] {
    let is_slow = case.needs.contains(&Need::Speed);
    let all = if case.needs.contains(&Need::Matrices) { WITH_MATRICES } else { ARCHITECTURES };
    all.map(|architecture| {
        let (name, body) = (
            case.name.replacen("ptxas", &format!("ptxas::sm_{architecture}"), 1),
            case.body.clone(),
        );
        trial(name, move || {
            let device = testing::open_cuda_compiler(architecture)
                .map_err(|error| settings.required.judge(Backend::Ptxas, &error))?;
            if let Some(reason) = settings.defers(is_slow) {
                return Err(Stop::Ignored(reason));
            }
            Ok(body(&device)?)
        })
    })
}

fn copies_and_casts_of_every_element_type_compile(device: &Device) -> Result {
    fn copy<T: Element>(device: &Device) -> Result {
        let x = Array::<T>::zeros(&[30, 40], device)?.permute(&[1, 0])?;
        let factors = Array::<f32>::zeros(&[30], device)?.expr();
        factors.less(0.0).select(x, factors.cast::<T>()).cast::<Complex<f64>>().eval()?;
        Array::<T>::zeros(&[30, 40], device)?.slice_mut(1, 1..4)?.assign(T::default())?;
        Ok(())
    }
    for_each_element!(copy(device));
    Ok(())
}

fn inexact_functions_compile<T: Precision>(device: &Device) -> Result {
    let (x, z) = (
        Array::<T>::zeros(&[99], device)?.expr(),
        Array::<Complex<T>>::zeros(&[99], device)?.expr(),
    );
    let real = (x.sin() + x.cos() - x.exp()) * x.sqrt() / -x.abs();
    let logarithms = x.exp_m1() + x.ln() + x.ln_1p() + x.log2() + x.log10();
    let real = real.floor().minimum(x.round()).maximum(logarithms).pow(&x).atan2(&x).copysign(&x);
    let complex = (z.exp() + z.conj() - Expr::complex(z.im(), z.re())) * -&z / &z * z.abs() / real;
    let choice = x.less(T::one()) & x.less_equal(&x) | !z.equal(&complex);
    choice.select(complex, z).eval()?;
    Ok(())
}

fn integer_functions_compile(device: &Device) -> Result {
    fn compute<T: gridwave::Number<Magnitude = T> + PartialOrd>(device: &Device) -> Result {
        let x = Array::<T>::zeros(&[99], device)?.expr();
        (x.less(&x) | x.equal(-&x)).select(&x * &x + &x, x.abs() - &x).clamp(&x, -&x).sum(0)?;
        Ok(())
    }
    for_each_element!(compute(device): i32, u32, i64);
    Ok(())
}

fn sums_compile<T: Precision>(device: &Device) -> Result {
    let z = Array::<Complex<T>>::zeros(&[300, 5000], device)?.expr();
    z.dot(&z, &[0])?;
    z.abs().sum(&[1])?;
    z.sum(..)?;
    Ok(())
}

fn other_reductions_compile(device: &Device) -> Result {
    let x = Array::<f32>::zeros(&[300, 20_000], device)?.expr();
    x.cast::<Complex<f64>>().norm(1)?;
    x.cast::<i64>().min(0)?;
    x.argmax::<i64>(..)?;
    x.nan_median(0)?;
    x.cast::<f64>().median(1)?;
    Ok(())
}

fn matrix_products_and_resamplings_compile(device: &Device) -> Result {
    let small = Array::<Complex<f64>>::zeros(&[9, 3, 3], device)?;
    let large = Array::<f32>::zeros(&[2, 130, 130], device)?;
    small.expr().matmul(&small)?;
    large.expr().matmul(&large)?;
    small.resample([0.5; 3], Interpolation::Linear, Border::Mirror)?;
    large.resample([&large; 2], Interpolation::Cubic, Border::Fill(f32::NAN))?;
    Ok(())
}

fn complex_ffts_compile<T: Precision>(device: &Device, geometry: Geometry) -> Result {
    Transform::complex(geometry.shape, geometry.axes).run::<T>(device).map(drop)
}

fn real_ffts_compile<T: Precision>(device: &Device, geometry: Geometry) -> Result {
    let run =
        |kind| Transform::spanning(kind, geometry.shape, geometry.axes).run::<T>(device).map(drop);
    [Kind::Rfft, Kind::Irfft].into_iter().try_for_each(run)
}

fn filters_compile<T: Precision>(device: &Device, geometry: Geometry) -> Result {
    fn filter<E: Inexact>(device: &Device, geometry: Geometry) -> Result {
        let x = Array::<E>::zeros(geometry.shape, device)?;
        fft::filter(x, &signed(geometry.axes), |bin, at| bin * at.frequency(-1).abs())?;
        Ok(())
    }
    for_each_element!(filter(device, geometry): T, Complex<T>);
    Ok(())
}

fn joined_passes_compile(device: &Device, Geometry { shape, axes }: Geometry) -> Result {
    let options = FftOptions::new().axes(&signed(axes));
    fft::fftn(Array::<Complex<f32>>::zeros(shape, device)?, &options)?;
    fft::idctn(Array::<f32>::zeros(shape, device)?, TransformType::II, &options)?;
    Ok(())
}

fn callbacks_and_convolutions_compile(device: &Device) -> Result {
    let options = Transform::complex(&[50, 60], &[0, 1]).lengths(&[200, 256]).options();
    FftPlan::<f32>::fftn(&[50, 60], device, &options)?
        .load(|count: Expr<u16>, at| (count.cast::<i32>() - at.index(0)).cast())?
        .store(|bin, _| bin.abs().cast::<u8>())?
        .run(Array::zeros(&[50, 60], device)?)?;
    let x = Array::<f32>::zeros(&[50, 60], device)?;
    fft::correlate(&x, &x, &[0, 1], ConvolveMode::Same)?;
    Ok(())
}

fn both_ways<T: Precision>(device: &Device, problem: &Problem, batch: usize) -> Result {
    let plan = problem.any_plan::<T>(device)?;
    let values = Array::zeros(&[1], device)?.broadcast_to(&[batch, problem.points.count()])?;
    let there = plan.run(problem.signed(Way::FromPoints), values)?;
    plan.run(problem.signed(Way::ToPoints), there)?;
    Ok(())
}

/// At the floor, where the kernel is widest and needs the most registers and shared memory.
fn dense_nuffts_compile<T: Precision>(device: &Device, modes: &[usize]) -> Result {
    both_ways::<T>(device, &Problem::uniform(20_000, modes, T::NUFFT_FLOOR), 1)
}

fn matrix_nuffts_compile<T: Precision>(device: &Device) -> Result {
    let problem = Problem::uniform(200_000, &[24, 24, 24], 1e-4);
    let plan = problem.real_plan::<T>(device)?;
    plan.type2(plan.type1(Array::zeros(&[200_000], device)?, problem.sign)?, problem.sign)?;
    both_ways::<T>(device, &problem, 1)
}

fn sparse_batched_nuffts_compile<T: Precision>(device: &Device) -> Result {
    both_ways::<T>(device, &Problem::uniform(12_000, &[320, 320], 1e-5).width(Width::Double), 64)
}

fn deterministic_nuffts_compile<T: Precision>(device: &Device) -> Result {
    both_ways::<T>(device, &Problem::uniform(20_000, &[32, 32], T::NUFFT_FLOOR).deterministic(), 1)
}

fn batches_on_sets_of_points_compile(device: &Device) -> Result {
    let mut problem = Problem::uniform(3 * 20_000, &[32, 32], f32::NUFFT_FLOOR);
    problem.points.sets = vec![3, 1];
    both_ways::<f32>(device, &problem, 8)
}

/// The bounds of both sides read as zero, so the count alone decides the method.
fn both_methods_of_type_3_compile<T: Precision>(device: &Device) -> Result {
    for count in [10, 100_000] {
        let points = Random::new(1).points(2, count);
        let problem = Problem::between(points.clone(), points, 1e-5).width(Width::Double);
        assert_eq!(is_staged(&problem.type3_plan::<T>(device)?), count > 10, "{problem}");
        both_ways::<T>(device, &problem, 2)?;
    }
    Ok(())
}

fn gridding_compiles(device: &Device) -> Result {
    let problem = Problem::new(Random::new(1).points(2, 1500), Target::Cells(vec![37, 48]), 1e-5);
    both_ways::<f32>(device, &problem, 1)
}

fn scatters<T: gridwave::Number>(
    device: &Device,
    combine: Combine,
    size: usize,
    deterministic: bool,
) -> Result {
    let index = Array::<i32>::zeros(&[1 << 23], device)?;
    let (values, options) = (Array::<T>::zeros(&[1 << 23], device)?, ScatterOptions::new());
    scatter::scatter(combine, index, values, size, &options.deterministic(deterministic))?;
    Ok(())
}

fn each_combine_compiles(device: &Device) -> Result {
    scatters::<Complex<f64>>(device, Combine::Add, 1 << 20, false)?;
    scatters::<f64>(device, Combine::Min, 256, false)?;
    scatters::<f32>(device, Combine::Max, 1 << 20, false)?;
    scatters::<i64>(device, Combine::Mean, 256, false)?;
    scatters::<Complex<f32>>(device, Combine::Assign, 1 << 20, false)
}

fn each_method_of_summing_compiles(device: &Device, deterministic: bool) -> Result {
    let sum = |size| scatters::<f32>(device, Combine::Add, size, deterministic);
    [256, 1 << 20, 1 << 24].into_iter().try_for_each(sum)
}

fn work_in_f32_needs_no_slow_f64(device: &Device) -> Result {
    each_method_of_summing_compiles(device, false)?;
    scatters::<f32>(device, Combine::Mean, 256, false)?;
    gathers_and_plans_compile(device)?;
    Scene::new(Window::Cic, &[30; 2])
        .scattered(100, 0)
        .deterministic(true)
        .deposit::<f32, f32>(device)?;
    let scene = Scene::new(Window::WendlandC2, &[64; 2]).scattered(100, 0).radii_between(1.0, 30.0);
    scene.deposit::<f32, f32>(device)?;
    sums_compile::<f32>(device)?;
    dense_nuffts_compile::<f32>(device, &[500])?;
    assert_eq!(testing::kernels_in_f64(device) > 0, device.has_fast_f64());
    Ok(())
}

fn gathers_and_plans_compile(device: &Device) -> Result {
    let (index, rows) =
        (Array::<i32>::zeros(&[1 << 19], device)?, Array::<f32>::zeros(&[1 << 19, 4], device)?);
    scatter::scatter(Combine::Mean, index, rows, 9000, &ScatterOptions::new().axis(0))?;
    let many = Array::<i32>::zeros(&[1 << 23], device)?;
    scatter::scatter(
        Combine::Add,
        &many,
        Array::<f32>::zeros(&[1 << 23], device)?,
        9000,
        &ScatterOptions::new(),
    )?;
    let options = ScatterOptions::new().axis(0).out_of_range(OutOfRange::Wrap);
    let plan = ScatterPlan::new(Array::<i64>::zeros(&[900], device)?, 50, &options)?;
    let mut bins = Array::<u32>::zeros(&[50, 3], device)?;
    Ok(plan.scatter_into(Combine::Add, plan.gather(&bins)?, &mut bins)?)
}

fn windows_compile(device: &Device) -> Result {
    let scene = Scene::new(Window::Pcs, &[30; 3]).scattered(100, 0).channels(&[1.0; 2]);
    let grid = scene.deposit::<f64, f32>(device)?;
    scatter::sample(&scene.particles::<f64>(device)?, grid, &scene.options())?;
    Scene::new(Window::Tsc, &[30; 2]).scattered(9000, 0).deposit::<f32, f32>(device)?;
    let scene = Scene::new(Window::Cic, &[30; 2]).scattered(100, 0).deterministic(true);
    scene.deposit::<f32, f64>(device).map(drop)
}

fn sph_kernels_compile(device: &Device) -> Result {
    let scene =
        |window, cells| Scene::new(window, cells).scattered(100, 0).radii_between(1.0, 90.0);
    scene(Window::WendlandC2, &[512, 512]).channels(&[1.0; 2]).deposit::<f32, f32>(device)?;
    let many =
        Scene::new(Window::CubicSpline, &[99, 99]).scattered(1 << 21, 0).radii_between(1.0, 9.0);
    many.deposit::<f32, f32>(device)?;
    scene(Window::CubicSpline, &[64; 3]).deterministic(true).deposit::<f64, f64>(device).map(drop)
}

/// Bytes, so that 2^32 elements fit in the memory that the device claims to have.
fn wide_indices_compile(device: &Device) -> Result {
    let shape = [(1 << 20) + 1, 4096];
    let bytes = FftPlan::<f32>::fftn(&shape, device, &Transform::complex(&shape, &[1]).options())?
        .store(|bin, _| bin.re().cast::<u8>())?
        .run(Array::zeros(&[4096], device)?.broadcast_to(&shape)?)?;
    bytes.expr().cast::<bool>().eval()?.expr().cast::<f32>().sum(..)?;
    Ok(())
}
