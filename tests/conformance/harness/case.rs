//! A case, what it needs, and the macro that names it after its function.

use std::fmt::Debug;
use std::sync::Arc;

use gridwave::Device;
use gridwave_support::Result;

use super::Backend;

/// Something that a case cannot run without.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    F64,
    I64,
    /// The folder in `GRIDWAVE_DATA`.
    Data,
    /// A device that is no software renderer. Other cases sample the same ground there.
    Speed,
    /// The same, unless the backend is this one.
    SpeedUnless(Backend),
    /// A real GPU, or else the patience of a long run.
    Time,
    /// A logical device that no other case uses, so that its memory figures are this case's.
    OwnDevice,
    /// Matrix units in both precisions. On wgpu, threads stand in for them.
    Matrices,
    /// Real ones. The stand-ins lack the shared memory for the widest windows, and may drop subnormal numbers.
    MatrixUnits,
    /// A device that binds only 1 MiB at a time, and cuts its launches short. Only wgpu can be made one.
    NarrowBindings,
    /// This much device memory. Such cases run one at a time.
    Gibibytes(usize),
}

/// A software renderer runs such a case only in its profile with every feature.
pub const FULL: Need = Need::SpeedUnless(Backend::Wgpu);
/// Or only in the one with no optional feature and the default limits.
pub const BASELINE: Need = Need::SpeedUnless(Backend::WgpuBaseline);

type Body = dyn Fn(&Device) -> Result + Send + Sync;

/// A check that runs on one device. It fails by an error or a panic.
#[derive(Clone)]
pub struct Case {
    pub name: String,
    /// The end of its name: its type and its parameter.
    variant: String,
    pub needs: Vec<Need>,
    pub body: Arc<Body>,
}

/// The variants of one function: its precisions and parameters.
#[derive(Default)]
pub struct Cases(pub Vec<Case>);

impl Cases {
    /// Adds the case named by the path of its module, its function and its variant.
    pub fn with(
        mut self,
        path: &[&str],
        body: impl Fn(&Device) -> Result + Send + Sync + 'static,
    ) -> Self {
        let name = path.join("::").trim_start_matches("conformance::").to_owned();
        let types = [("f64", Need::F64), ("i64", Need::I64)].into_iter();
        let needs = types.filter_map(|(name, need)| path.contains(&name).then_some(need)).collect();
        self.0.push(Case { name, variant: path[2..].join("::"), needs, body: Arc::new(body) });
        self
    }

    /// The same cases with a further need.
    pub fn needing(mut self, need: Need) -> Self {
        self.0.iter_mut().for_each(|case| case.needs.push(need));
        self
    }

    /// The same cases, of which a software renderer runs only the `chosen` variants.
    #[track_caller]
    pub fn sampling(self, chosen: &[&str]) -> Self {
        self.needing_unless(Need::Speed, chosen)
    }

    /// The same cases, of which a software renderer runs the variants `full` in that profile, and
    /// the variants `baseline` in the other.
    #[track_caller]
    pub fn sampling_apart(self, full: &[&str], baseline: &[&str]) -> Self {
        self.needing_unless(BASELINE, full).needing_unless(FULL, baseline)
    }

    #[track_caller]
    fn needing_unless(mut self, need: Need, variants: &[&str]) -> Self {
        let known = Vec::from_iter(self.0.iter().map(|case| case.variant.as_str()));
        for variant in variants {
            assert!(known.contains(variant), "the variant {variant} is not among {known:?}");
        }
        let others = self.0.iter_mut().filter(|case| !variants.contains(&case.variant.as_str()));
        others.for_each(|case| case.needs.push(need));
        self
    }
}

/// The `slow` cases, which a software renderer leaves out, and then the `sampled` ones.
pub fn slow_and_sampled(
    slow: impl IntoIterator<Item = Cases>,
    sampled: impl IntoIterator<Item = Cases>,
) -> Vec<Cases> {
    slow.into_iter().map(|cases| cases.needing(Need::Speed)).chain(sampled).collect()
}

/// The words and numbers in a parameter's debug form, without the name of its struct.
pub fn label(parameter: &impl Debug) -> String {
    let text = format!("{parameter:?}").to_lowercase();
    let fields = text.split_once('{').map_or(text.as_str(), |(_, fields)| fields);
    let words = fields.split(|c: char| !c.is_alphanumeric() && c != '-');
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}

/// The [`Cases`] of a function that takes a device.
///
/// `case!(name<f32, f64>)` makes one for each type argument, and `case!(name, list)` one for each
/// item of the list, which the function takes after the device. The two forms combine.
macro_rules! case {
    ($function:ident) => {
        $crate::harness::Cases::default().with(&[module_path!(), stringify!($function)], $function)
    };
    ($function:ident<$($real:ty),+>) => {
        $crate::harness::Cases::default()
            $(.with(&[module_path!(), stringify!($function), stringify!($real)], $function::<$real>))+
    };
    ($function:ident, $parameters:expr) => {
        $parameters.into_iter().fold($crate::harness::Cases::default(), |cases, parameter| {
            let path = [module_path!(), stringify!($function), &$crate::harness::label(&parameter)];
            cases.with(&path, move |device| $function(device, parameter))
        })
    };
    ($function:ident<$($real:ty),+>, $parameters:expr) => {
        $parameters.into_iter().fold($crate::harness::Cases::default(), |cases, parameter| {
            let label = $crate::harness::label(&parameter);
            cases$(.with(
                &[module_path!(), stringify!($function), stringify!($real), &label],
                move |device| $function::<$real>(device, parameter),
            ))+
        })
    };
}
pub(crate) use case;
