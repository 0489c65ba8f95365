//! Compares every way to run a transform with direct sums. Windows that rotate and wrap are only
//! reached from here.

use gridwave_hal::fft::{FftAxis, FftKind, FftSpec, Sign, Window, unit_root};
use gridwave_hal::{
    Backend, DType, Formula, Layout, Op, Operation, Precision, Queue, Sink, UnaryOp, View,
};
use num_complex::Complex;

use super::recipe::{SHORT, bins};
use crate::device::Cpu;
use crate::eval::unravel;
use crate::simd::IS_EMULATING;
use crate::{map, memory, threads};

type C = Complex<f64>;

const KINDS: [FftKind; 8] = [
    FftKind::Complex(Sign::Minus),
    FftKind::Complex(Sign::Plus),
    FftKind::RealToComplex(Sign::Minus),
    FftKind::RealToComplex(Sign::Plus),
    FftKind::ComplexToReal(Sign::Minus),
    FftKind::ComplexToReal(Sign::Plus),
    FftKind::Filter,
    FftKind::RealFilter,
];

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % bound
    }

    /// Values that every floating type holds exactly.
    fn grid(&mut self, shape: &[usize], is_complex: bool) -> Grid {
        let mut part = |on| if on { self.below(1 << 16) as f64 / 32768.0 - 1.0 } else { 0.0 };
        let values = (0..shape.iter().product()).map(|_| C::new(part(true), part(is_complex)));
        Grid { values: values.collect(), shape: shape.into() }
    }

    fn window(&mut self, slots: usize, is_leading: bool) -> Window {
        let len = if self.below(2) == 0 { slots } else { 1 + self.below(slots) };
        if is_leading || self.below(2) == 0 {
            return Window::leading(len);
        }
        Window { len, start: self.below(slots), rotation: self.below(len) }
    }

    /// A spec that transforms `axes` of an array whose slots have the shape `slots`.
    fn spec(&mut self, kind: FftKind, slots: &[usize], axes: &[usize]) -> FftSpec {
        let precision = [Precision::Single, Precision::Double][self.below(2)];
        let mut spec = FftSpec {
            kind,
            precision,
            shape: slots.into(),
            axes: [][..].into(),
            scale: 0.25,
            is_planned: false,
        };
        for &axis in axes {
            let (length, is_last) = (slots[axis], Some(&axis) == axes.last());
            let mut side =
                |is_halved| self.window(if is_halved { bins(length) } else { length }, is_halved);
            let input = side(is_last && matches!(kind, FftKind::ComplexToReal(_)));
            let output = side(is_last && matches!(kind, FftKind::RealToComplex(_)));
            spec.shape[axis] = input.len;
            spec.axes.push(FftAxis { axis, length, input, output });
        }
        spec
    }
}

/// A C-ordered array on the host.
#[derive(Clone)]
struct Grid {
    shape: Vec<usize>,
    values: Vec<C>,
}

impl Grid {
    fn map_lines(&self, axis: usize, len: usize, map: impl Fn(Vec<C>) -> Vec<C>) -> Self {
        let (old, inner) = (self.shape[axis], self.shape[axis + 1..].iter().product::<usize>());
        let mut values = vec![C::default(); self.values.len() / old * len];
        for line in 0..self.values.len() / old {
            let at = |len, entry| (line / inner * len + entry) * inner + line % inner;
            let results = map((0..old).map(|entry| self.values[at(old, entry)]).collect());
            (0..len).for_each(|entry| values[at(len, entry)] = results[entry]);
        }
        let mut shape = self.shape.clone();
        shape[axis] = len;
        Self { shape, values }
    }

    /// Uploads the grid as `dtype`, in C order or in reversed Fortran order.
    fn upload(&self, cpu: &Cpu, dtype: DType, is_permuted: bool) -> View {
        let exact = cpu.heap.array(DType::ComplexF64, &self.shape).unwrap();
        memory::upload(&exact.buffer, 0, bytemuck::cast_slice(&self.values));
        let mut formula = Formula::array(exact);
        if !dtype.is_complex() {
            formula.push(Op::Unary(UnaryOp::Re, 0), DType::F64);
        }
        formula.push(Op::Cast(formula.result()), dtype);
        let mut view = cpu.heap.array(dtype, &self.shape).unwrap();
        if is_permuted {
            let reversed: Vec<usize> = (0..self.shape.len()).rev().collect();
            view.layout =
                Layout::contiguous(&view.layout.select(&reversed).shape).select(&reversed);
            view.layout.slice(0, self.shape[0] - 1, self.shape[0], -1);
        }
        map::map(cpu, &formula, &view).unwrap();
        view
    }
}

fn download(cpu: &Cpu, view: &View) -> Vec<C> {
    let exact = cpu.heap.array(DType::ComplexF64, &view.layout.shape).unwrap();
    let mut formula = Formula::array(view.clone());
    formula.push(Op::Cast(0), DType::ComplexF64);
    map::map(cpu, &formula, &exact).unwrap();
    let mut values = vec![C::default(); view.layout.len()];
    memory::download(&exact.buffer, 0, bytemuck::cast_slice_mut(&mut values));
    values
}

/// The direct sum for short lines, and rustfft for the others.
fn dft(mut line: Vec<C>, sign: Sign) -> Vec<C> {
    let n = line.len();
    if n > 100 {
        let mut planner = rustfft::FftPlanner::new();
        let is_forward = sign == Sign::Minus;
        let fft =
            if is_forward { planner.plan_fft_forward(n) } else { planner.plan_fft_inverse(n) };
        fft.process(&mut line);
        return line;
    }
    let roots = (0..n).map(|k| unit_root(k, n)).map(|(cos, sin)| C::new(cos, sign.value() * sin));
    let roots: Vec<C> = roots.collect();
    (0..n).map(|k| (0..n).map(|j| line[j] * roots[j * k % n]).sum()).collect()
}

/// The whole result, before any slot is dropped.
fn reference(spec: &FftSpec, mut grid: Grid, response: &Grid) -> Grid {
    let halved = spec.halved_axis().copied();
    let (there, back) = match spec.kind {
        FftKind::Complex(sign) | FftKind::RealToComplex(sign) => (Some(sign), None),
        FftKind::ComplexToReal(sign) => (None, Some(sign)),
        FftKind::Filter | FftKind::RealFilter => (Some(Sign::Minus), Some(Sign::Plus)),
        FftKind::Trigonometric(_) => unreachable!("the conformance suite checks these"),
    };
    for &along in &spec.axes {
        let kept = if Some(along) == halved { bins(along.length) } else { along.length };
        grid = grid.map_lines(along.axis, kept, |entries| {
            let mut line = vec![C::default(); along.length];
            for (entry, value) in entries.into_iter().enumerate() {
                line[along.input.slot(entry, along.length)] = value;
            }
            if let Some(sign) = there { dft(line, sign) } else { line }
        });
    }
    let Some(sign) = back else { return grid };
    if there.is_some() {
        grid.values.iter_mut().zip(&response.values).for_each(|(value, factor)| *value *= factor);
    }
    for &along in &spec.axes {
        grid = grid.map_lines(along.axis, along.length, |mut line| {
            if Some(along) != halved {
                return dft(line, sign);
            }
            for k in line.len()..along.length {
                line.push(line[along.length - k].conj());
            }
            dft(line, sign).into_iter().map(|value| value.re.into()).collect()
        });
    }
    grid
}

/// Runs `spec` with random layouts and callbacks, checks the results and returns them.
fn check(cpu: &Cpu, spec: &FftSpec, random: &mut Random) -> Vec<C> {
    let input = random.grid(&spec.shape, spec.input_dtype().is_complex());
    let factors = random.grid(&spec.spectrum_shape(), true);
    let (shape, dtype) = (spec.output_shape(), spec.output_dtype());
    let mut chance = |odds| random.below(odds) == 0;
    let view = input.upload(cpu, spec.input_dtype(), chance(4));
    let in_place = shape == spec.shape && dtype == view.dtype && chance(2);
    let garbage =
        Grid { shape: shape.to_vec(), values: vec![f64::NAN.into(); shape.iter().product()] };
    let target = if in_place { view.clone() } else { garbage.upload(cpu, dtype, chance(4)) };
    let [before, after] = [chance(3), chance(3)].map(|is_used| if is_used { 2.0 } else { 1.0 });
    let source = Formula::array(view).scaled(before);
    let sink = Sink { callback: Formula::identity(&shape, dtype).scaled(after), target };
    let complex = spec.precision.complex();
    let response =
        Formula::identity(&factors.shape, complex).times(factors.upload(cpu, complex, chance(4)));
    let response = matches!(spec.kind, FftKind::Filter | FftKind::RealFilter).then_some(&response);
    let (plan, response) = (cpu.plan_fft(spec).unwrap().handle, response.cloned());
    let operation = Operation::Fft { plan, source, response, sink: sink.clone() };
    let (description, arguments) = operation.describe(cpu.properties.alignment);
    cpu.run(&Queue::default(), &cpu.prepare(&description).unwrap().handle, &arguments).unwrap();

    let (results, whole) = (download(cpu, &sink.target), reference(spec, input, &factors));
    let strides = Layout::contiguous(&whole.shape).strides;
    let (mut index, mut squares) = (shape.clone(), 0.0);
    for (number, result) in results.iter().enumerate() {
        unravel(number, &shape, &mut index);
        for along in &spec.axes {
            index[along.axis] = along.output.slot(index[along.axis], along.length);
        }
        let position: usize = index.iter().zip(&strides).map(|(i, &s)| i * s as usize).sum();
        squares += (result / (spec.scale * before * after) - whole.values[position]).norm_sqr();
    }
    let power = whole.values.iter().map(C::norm_sqr).sum::<f64>() / whole.values.len() as f64;
    let error = (squares / results.len() as f64 / power).sqrt();
    let bound = if spec.precision == Precision::Single { 1e-6 } else { 3e-15 };
    assert!(error < bound, "{error:e} for {spec:?}");
    results
}

#[test]
fn random_small_transforms_match_direct_sums() {
    let (cpu, mut random) = (Cpu::new(), Random(1));
    for case in 0..1600 {
        let rank = 1 + random.below(4);
        let slots: Vec<usize> =
            (0..rank).map(|_| 2 + random.below([99, 60, 24, 10][rank - 1])).collect();
        let mut axes: Vec<usize> = (0..rank).collect();
        axes.rotate_left(random.below(rank));
        axes.truncate(1 + random.below(rank));
        let spec = random.spec(KINDS[case % KINDS.len()], &slots, &axes);
        check(&cpu, &spec, &mut random);
    }
}

#[test]
fn small_transforms_with_whole_windows_match_direct_sums() {
    let (cpu, mut random) = (Cpu::new(), Random(6));
    for case in 0..1200 {
        let rank = 1 + random.below(3);
        let slots = Vec::from_iter((0..rank).map(|_| 2 + random.below([300, 40, 12][rank - 1])));
        let axes = Vec::from_iter(random.below(rank)..rank);
        let mut spec = random.spec(KINDS[case % 6], &slots, &axes);
        let (kind, halved) = (spec.kind, spec.halved_axis().map(|along| along.axis));
        for along in &mut spec.axes {
            let half = if halved == Some(along.axis) { bins(along.length) } else { along.length };
            let is_from_real = matches!(kind, FftKind::RealToComplex(_));
            let lengths = if is_from_real { [along.length, half] } else { [half, along.length] };
            [along.input, along.output] = lengths.map(Window::leading);
            spec.shape[along.axis] = along.input.len;
        }
        check(&cpu, &spec, &mut random);
    }
}

#[test]
fn every_length_is_right_in_lanes_and_alone() {
    check_lengths();
}

#[test]
fn every_length_is_right_with_the_widest_vectors() {
    IS_EMULATING.set(true);
    threads::alone(check_lengths);
    IS_EMULATING.set(false);
}

fn check_lengths() {
    let (cpu, mut random) = (Cpu::new(), Random(2));
    for length in (1..=260).chain([272, 442, 1001, 1037, 2048, 2709, 4093, 4620, 8192]) {
        for (slots, axis) in [([19, length], 1), ([length, 35], 0), ([2, length], 1)] {
            let kind = KINDS[random.below(KINDS.len())];
            check(&cpu, &random.spec(kind, &slots, &[axis]), &mut random);
        }
    }
}

#[test]
fn long_axes_are_right_for_every_kind_and_factorisation() {
    let (cpu, mut random) = (Cpu::new(), Random(3));
    // Smooth, odd, prime, and twice a prime that is long itself.
    for length in [2 * SHORT + 4096, 78_125, 65_537, 2 * 65_539] {
        for kind in KINDS {
            let shapes = [
                (vec![length], vec![0]),
                (vec![length, 2], vec![1, 0]),
                (vec![2, length], vec![1]),
            ];
            let (slots, axes) = &shapes[random.below(3)];
            check(&cpu, &random.spec(kind, slots, axes), &mut random);
        }
    }
}

#[test]
fn a_filter_s_short_axis_shares_its_workspace_with_a_long_one() {
    let (cpu, mut random) = (Cpu::new(), Random(5));
    for slots in [[2, 4093], [6, 268], [14, 270], [3, 1001], [5, 2050]] {
        for kind in [FftKind::Filter, FftKind::RealFilter].repeat(3) {
            check(&cpu, &random.spec(kind, &slots, &[0, 1]), &mut random);
        }
    }
}

#[test]
fn every_schedule_is_right_and_gives_the_same_bits_on_one_thread() {
    let (cpu, mut random) = (Cpu::new(), Random(4));
    let cases: [(&[usize], &[usize]); 6] = [
        (&[1, 1 << 16], &[1]),
        (&[2 * 61 * 13 * 45], &[0]),
        (&[7, 11, 48, 40], &[2, 3]),
        (&[90, 20, 30, 3], &[1, 2]),
        (&[2, 45, 64, 50], &[1, 2, 3]),
        (&[3, 768, 720], &[1, 2]),
    ];
    for (slots, axes) in cases {
        for kind in [KINDS[0], KINDS[2], KINDS[5], KINDS[6], KINDS[7]] {
            let spec = random.spec(kind, slots, axes);
            let alone = threads::alone(|| check(&cpu, &spec, &mut Random(random.0)));
            assert!(check(&cpu, &spec, &mut random) == alone, "{spec:?}");
        }
    }
}
