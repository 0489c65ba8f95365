//! Turns a transform into passes.

use std::cmp::Reverse;

use gridwave_hal::fft::{Embedding, FftAxis, FftKind, Sign, Weave, Window, next_smooth};
use gridwave_hal::{Error, Result};
use rustfft::FftPlanner;
use smallvec::{SmallVec, smallvec};

use super::geometry::{Limits, factors};
use super::recipe::{
    Form, Geometry, Halved, Pass, Port, Reach, Roots, Side, Signs, Stage, Step, TileAxis,
    is_shared, transforms,
};
use super::tables::Tables;
use super::{Problem, general};
use crate::Gpu;

/// The lengths that a long axis is padded to, unless it has kernels of its own, in sixteenths of a
/// power of two. More rungs waste less work, and need more kernels.
const LADDER: [usize; 3] = [9, 10, 12];

/// The passes of `problem`, and the real and imaginary parts of the tables that they read.
pub fn passes(gpu: &Gpu, problem: &Problem) -> Result<(Vec<Pass>, Vec<f64>)> {
    let limits = if problem.reach == Reach::General { Limits::general } else { Limits::new };
    let limits = limits(gpu.capabilities(), problem.precision);
    let (tables, passes) = Default::default();
    let mut planner =
        Planner { gpu, problem: problem.clone(), limits, weaves: [None; 2], tables, passes };
    if let FftKind::Trigonometric(kind) = problem.kind {
        let mut axes = problem.axes.clone();
        axes.sort_by_key(|along| Reverse(along.axis));
        axes.into_iter().try_for_each(|along| planner.embed(kind.embedding(along)))?;
    } else {
        planner.transform_all()?;
    }
    Ok((planner.passes, planner.tables.into_parts()))
}

/// Groups that shrink the array go first and those that grow it last, so that the lines which are
/// dropped or zero are never transformed. The largest pass is then the contiguous one.
fn order_for_pruning(group: &Group) -> (bool, bool, isize) {
    let size = |len: fn(&FftAxis) -> usize| group.iter().map(|a| len(&a.spec)).product::<usize>();
    let (input, output) = (size(|axis| axis.input.len), size(|axis| axis.output.len));
    let innermost = group[group.len() - 1].spec.axis as isize;
    (output > input, output == input, if output > input { innermost } else { -innermost })
}

/// A transformed axis, and the complex transform that it takes.
#[derive(Clone, Copy)]
struct Axis {
    spec: FftAxis,
    is_halved: bool,
    /// Half the spec's where real samples are packed in pairs.
    length: usize,
    /// The length of Bluestein's convolution, or else `length`.
    padded: usize,
}

impl Axis {
    fn is_packed(&self) -> bool {
        self.length != self.spec.length
    }

    fn bins(&self) -> usize {
        if self.is_halved { self.spec.length / 2 + 1 } else { self.length }
    }
}

/// Axes that share a tile, from the outermost. A long axis is alone.
type Group = Vec<Axis>;

/// What is done to a group in one go.
#[derive(Clone, Copy, PartialEq)]
enum Sweep {
    Plain(Sign),
    /// The first half of a filter, into the whole spectrum.
    Forward,
    /// The second half of a filter.
    Inverse,
    /// Both halves, with the response between them.
    Filter,
}

/// A step before it is known whether its axis fits in a tile.
enum Work {
    Dft { dimension: usize, sign: Sign },
    Pointwise(Step),
}

struct Planner<'a> {
    gpu: &'a Gpu<'a>,
    problem: Problem,
    limits: Limits,
    /// Those around the FFT, if it stands for a cosine or sine transform.
    weaves: [Option<(Weave, Option<Roots>)>; 2],
    tables: Tables,
    passes: Vec<Pass>,
}

impl Planner<'_> {
    /// Adds the passes of a cosine or sine transform along one axis.
    fn embed(&mut self, Embedding { kind, along, weaves }: Embedding) -> Result<()> {
        let is_shared = self.problem.reach != Reach::Exact;
        for (own, weave) in self.weaves.iter_mut().zip(weaves) {
            let roots =
                weave.turn.map(|(_, order)| self.tables.roots(order, weave.slots, is_shared));
            *own = Some((weave, roots.transpose()?));
        }
        (self.problem.kind, self.problem.axes) = (kind, smallvec![along]);
        self.transform_all()
    }

    fn transform_all(&mut self) -> Result<()> {
        let mut groups = self.groups()?;
        let real = groups.iter().position(|group| group.iter().any(|axis| axis.is_halved));
        let real = real.map(|index| groups.remove(index));
        groups.sort_by_key(order_for_pruning);

        use Sweep::{Filter, Forward, Inverse, Plain};
        let sweeps: Vec<(&Group, Sweep)> = match self.problem.kind {
            FftKind::Complex(sign) | FftKind::RealToComplex(sign) => {
                real.iter().chain(&groups).map(|group| (group, Plain(sign))).collect()
            }
            FftKind::ComplexToReal(sign) => {
                groups.iter().chain(&real).map(|group| (group, Plain(sign))).collect()
            }
            FftKind::Filter | FftKind::RealFilter => {
                let mut outer: Vec<_> = real.iter().chain(&groups).collect();
                let middle = outer.pop().map(|group| (group, Filter));
                let forward = outer.iter().map(|&group| (group, Forward));
                forward
                    .chain(middle)
                    .chain(outer.iter().rev().map(|&group| (group, Inverse)))
                    .collect()
            }
            FftKind::Trigonometric(_) => unreachable!("it is embedded in another kind"),
        };
        sweeps.into_iter().try_for_each(|(group, sweep)| self.sweep(group, sweep))
    }

    /// Fills tiles with axes, from the innermost.
    fn groups(&self) -> Result<Vec<Group>> {
        let is_real = self.problem.kind.is_halved();
        let mut axes = Vec::new();
        for (index, &spec) in self.problem.axes.iter().enumerate() {
            let is_halved = is_real && index == self.problem.axes.len() - 1;
            let length = spec.length / if is_halved && spec.length % 2 == 0 { 2 } else { 1 };
            axes.push(Axis { spec, is_halved, length, padded: self.padded_length(length)? });
        }
        axes.sort_by_key(|axis| Reverse(axis.spec.axis));
        let mut groups: Vec<Group> = Vec::new();
        for axis in axes {
            let joined = groups.last().map(|group| [&[axis][..], group].concat());
            let parks = |group: &Group| group.iter().any(|axis| axis.is_halved);
            let most = if self.limits.is_general { 1 } else { 3 };
            match joined.filter(|group| group.len() <= most && self.fits(group, parks(group))) {
                Some(joined) => *groups.last_mut().expect("it was joined") = joined,
                None => groups.push(vec![axis]),
            }
        }
        Ok(groups)
    }

    fn is_strided(&self, group: &[Axis]) -> bool {
        group.iter().all(|axis| axis.spec.axis != self.problem.innermost)
    }

    fn fits(&self, group: &[Axis], parks: bool) -> bool {
        // Bluestein's convolution in several passes moves so much more that parts of sectors are quicker.
        let is_convolved =
            matches!(group, [axis] if axis.padded > axis.length) && !self.limits.is_general;
        let across = self.is_strided(group) && !is_convolved;
        let size = group.iter().fold(1usize, |size, axis| size.saturating_mul(axis.padded));
        size <= self.limits.longest_line(across)
            && (!parks || self.limits.can_park(size * self.limits.least_lines(across)))
    }

    fn sweep(&mut self, group: &Group, sweep: Sweep) -> Result<()> {
        let halved = group.iter().find(|axis| axis.is_halved);
        let is_to_real = matches!(self.problem.kind, FftKind::ComplexToReal(_));
        // Whether each end is the signal. The other kind of end is the spectrum.
        let (from_signal, to_signal) = match sweep {
            Sweep::Plain(_) => (!is_to_real, is_to_real),
            Sweep::Forward => (true, false),
            Sweep::Inverse => (false, true),
            Sweep::Filter => (true, true),
        };
        let signs = match sweep {
            Sweep::Plain(sign) => Signs { input: sign, output: sign },
            Sweep::Forward => Signs { input: Sign::Minus, output: Sign::Minus },
            Sweep::Inverse => Signs { input: Sign::Plus, output: Sign::Plus },
            Sweep::Filter => Signs { input: Sign::Minus, output: Sign::Plus },
        };
        let port = |is_input: bool, is_signal: bool| {
            let (weave, across) = (self.weaves[usize::from(!is_input)], self.is_strided(group));
            let side = |axis: &Axis| {
                let slots = if is_signal { axis.spec.length } else { axis.bins() };
                let window = if is_input { axis.spec.input } else { axis.spec.output };
                let window = weave.map_or(window, |(weave, _)| Window::leading(weave.entries));
                let is_between = !is_signal && !matches!(sweep, Sweep::Plain(_));
                if is_between { Side::whole(slots) } else { Side { window, slots } }
            };
            let form = match halved.map(Axis::is_packed) {
                Some(true)
                    if is_signal
                        && !is_input
                        && weave.is_some()
                        && !across
                        && self.fits(group, true) =>
                {
                    Form::Unwoven
                }
                Some(true) if is_signal => Form::Pairs,
                Some(false) if is_signal => Form::Real,
                Some(is_packed) if is_input || is_packed => Form::HalfSpectrum,
                _ => Form::Complex,
            };
            Port { form, sides: group.iter().map(side).collect(), across, weave }
        };
        let (input, output) = (port(true, from_signal), port(false, to_signal));
        let parks = output.form == Form::HalfSpectrum || sweep == Sweep::Filter && halved.is_some();

        if parks && !self.fits(group, true) && sweep == Sweep::Filter {
            self.sweep(group, Sweep::Forward)?;
            self.passes.last_mut().expect("a sweep has a pass").steps.push(Step::Respond);
            return self.sweep(group, Sweep::Inverse);
        }
        let mut work = Vec::new();
        for (index, axis) in group.iter().enumerate().rev() {
            work.extend(self.transform(axis, index + 1, signs.input)?);
        }
        if sweep == Sweep::Filter {
            work.push(Work::Pointwise(if parks { Step::RespondToHalf } else { Step::Respond }));
            for (index, axis) in group.iter().enumerate() {
                work.extend(self.transform(axis, index + 1, signs.output)?);
            }
        }
        let mut pass = self.empty_pass(group, input, output, signs)?;
        if self.fits(group, parks) {
            self.whole(pass, group, work)
        } else if parks {
            // A mirror image lies in another tile, so unpacking is a pass of its own.
            let mut unpack = pass.clone();
            pass.output = Port::plain(group[0].length, true);
            unpack.input = Port { form: Form::Packed, ..pass.output.clone() };
            unpack.output = Port { form: Form::Complex, across: true, ..unpack.output };
            (unpack.digits, unpack.done) = (group[0].bins(), group[0].bins());
            if unpack.reach == Reach::General {
                unpack.reach = Reach::Padded;
            }
            self.long(pass, &group[0], work)?;
            self.finish(unpack, &[1]);
            Ok(())
        } else {
            self.long(pass, &group[0], work)
        }
    }

    /// The DFT along one axis: itself, or Bluestein's convolution with a chirp.
    fn transform(&mut self, axis: &Axis, dimension: usize, sign: Sign) -> Result<Vec<Work>> {
        let Axis { length, padded, .. } = *axis;
        let dft = |sign| Work::Dft { dimension, sign };
        if padded == length {
            return Ok(vec![dft(sign)]);
        }
        let times = |table, len| Work::Pointwise(Step::Multiply { dimension, sign, table, len });
        // Planning takes longer than the transform, and many lengths share one.
        let fft = self.gpu.cached(&padded, |_| {
            Ok((FftPlanner::<f64>::new().plan_fft_forward(padded), padded * size_of::<[f64; 2]>()))
        })?;
        let [chirp, spectrum] = self.tables.chirp(length, &**fft)?;
        let spectrum = times(spectrum, padded);
        let chirp = || times(chirp, length);
        Ok(vec![chirp(), dft(Sign::Minus), spectrum, dft(Sign::Plus), chirp()])
    }

    fn empty_pass(
        &mut self,
        group: &Group,
        input: Port,
        output: Port,
        signs: Signs,
    ) -> Result<Pass> {
        let reach = match (self.problem.reach, &group[..]) {
            (Reach::Padded, [axis]) if axis.padded > axis.length => Reach::Padded,
            (Reach::Padded, _) => Reach::Exact,
            (reach, _) => reach,
        };
        let mut halved = None;
        for (index, axis) in group.iter().enumerate().filter(|(_, axis)| axis.is_halved) {
            let samples = axis.spec.length;
            let roots = axis
                .is_packed()
                .then(|| self.tables.roots(samples, axis.bins(), reach != Reach::Exact));
            halved = Some(Halved { index, samples, roots: roots.transpose()? });
        }
        let tile_axis = |a: &Axis| TileAxis { axis: a.spec.axis, length: a.length, bins: a.bins() };
        Ok(Pass {
            axes: group.iter().map(tile_axis).collect(),
            halved,
            input,
            steps: Vec::new(),
            output,
            signs,
            digits: 1,
            done: 1,
            digits_are_adjacent: !self.is_strided(group),
            geometry: Geometry {
                precision: self.problem.precision,
                extents: smallvec![1],
                threads: 1,
                residents: 1,
                exchanges_parts: false,
            },
            reach,
        })
    }

    /// One pass that holds whole lines.
    fn whole(&mut self, mut pass: Pass, group: &Group, work: Vec<Work>) -> Result<()> {
        let extents: Vec<_> = group.iter().map(|axis| axis.padded).collect();
        for work in work {
            match work {
                Work::Pointwise(step) => pass.steps.push(step),
                Work::Dft { dimension, sign } => {
                    self.push_dft(&mut pass, dimension, extents[dimension - 1], sign)?;
                }
            }
        }
        self.finish(pass, &extents);
        Ok(())
    }

    /// A pass for each factor of each DFT of a long axis. Successive DFTs take their factors in
    /// opposite orders, so the last pass of one is also the first of the next.
    fn long(&mut self, mut pass: Pass, axis: &Axis, work: Vec<Work>) -> Result<()> {
        // The entries of a cosine transform are real, so a sector has twice as many lines.
        let is_woven = pass.output.weave.is_some() && !self.limits.is_general;
        let longest = self.limits.longest_line(true) >> usize::from(is_woven);
        let mut lengths = factors(axis.padded, longest);
        let last_output = Port { across: true, ..pass.output.clone() };
        let between = Port::plain(axis.padded, true);
        pass.input.across = true;
        let mut extent = lengths[0];
        for work in work {
            let sign = match work {
                Work::Dft { sign, .. } => sign,
                Work::Pointwise(step) => {
                    pass.steps.push(step);
                    continue;
                }
            };
            let mut done = 1;
            for (number, &length) in lengths.iter().enumerate() {
                if number > 0 {
                    let roots =
                        self.tables.roots(done * length, done * length, self.limits.is_general)?;
                    let steps = vec![Step::Twiddle { sign, done, roots }];
                    let next = Pass { input: between.clone(), steps, ..pass.clone() };
                    // After a first factor, each line's results are neighbours.
                    let across = pass.done > 1 || !pass.digits_are_adjacent;
                    pass.output = Port { across, ..between.clone() };
                    self.finish(std::mem::replace(&mut pass, next), &[extent]);
                }
                (extent, pass.digits, pass.done) = (length, axis.padded / length, done);
                self.push_dft(&mut pass, 1, length, sign)?;
                done *= length;
            }
            lengths.reverse();
        }
        let unweaves = last_output.form == Form::Pairs
            && last_output.weave.is_some()
            && pass.reach == Reach::Exact
            && pass.digits_are_adjacent
            && axis.padded == axis.length
            && self.limits.can_park(extent * self.limits.least_lines(true));
        let form = if unweaves { Form::Unwoven } else { last_output.form };
        self.finish(Pass { output: Port { form, ..last_output }, ..pass }, &[extent]);
        Ok(())
    }

    /// Successive DFTs along a dimension take their radices in opposite orders, so the results of
    /// one are already where the next needs them.
    fn push_dft(&mut self, pass: &mut Pass, along: usize, length: usize, sign: Sign) -> Result<()> {
        let is_general = self.limits.is_general;
        let mut radices =
            if is_general { general::radices(length) } else { self.limits.radices(length) };
        let turn = transforms(&pass.steps).filter(|&(dimension, _)| dimension == along).count();
        if turn % 2 == 1 && !is_general {
            let first = usize::from(radices.first().is_some_and(|&radix| is_shared(radix)));
            radices[first..].reverse();
        }
        let (mut stages, mut done) = (SmallVec::new(), 1);
        for radix in radices {
            stages.push(match is_general {
                true => Stage { radix, done, twiddles: self.tables.circle(length)? },
                false => self.tables.stage(radix, done, turn)?,
            });
            done *= radix;
        }
        pass.steps.push(Step::Transform { dimension: along, sign, stages });
        Ok(())
    }

    fn finish(&mut self, mut pass: Pass, extents: &[usize]) {
        pass.geometry.extents.extend_from_slice(extents);
        if pass.reach != Reach::General {
            let (limits, strip) =
                (Limits::new(self.gpu.capabilities(), self.problem.precision), self.problem.strip);
            pass.geometry.extents[0] = strip.unwrap_or_else(|| limits.lines(&pass));
            limits.fit_workgroup(std::slice::from_mut(&mut pass), strip.is_some());
        }
        self.passes.push(pass);
    }

    /// The length that butterflies transform for a DFT of `length`.
    fn padded_length(&self, length: usize) -> Result<usize> {
        if self.limits.has_radices(length) {
            return Ok(length);
        }
        let too_long = || Error::out_of_memory(usize::MAX);
        // The chirp is even, so its two ends may share a slot.
        let least = (length - 1).checked_mul(2).ok_or_else(too_long)?;
        let binary = least.checked_next_power_of_two().ok_or_else(too_long)?;
        if self.problem.reach != Reach::Exact && least > self.limits.longest_line(false) {
            let mut rungs = LADDER.into_iter().map(|sixteenths| binary / 16 * sixteenths);
            return Ok(rungs.find(|&rung| rung >= least).unwrap_or(binary));
        }
        let smooth = next_smooth(least, &[2, 3, 5]).ok_or_else(too_long)?;
        // A power of two keeps every thread busy, which is worth an eighth more work.
        Ok(if binary - smooth <= smooth / 8 { binary } else { smooth })
    }
}
