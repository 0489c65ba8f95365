//! The values that an integer term can take, which tell whether its arithmetic may wrap.

use gridwave_hal::{BinaryOp, DType, Op, UnaryOp};

/// Bounds on an integer or a bool. They are exact wherever 32 bits end, and close enough at 64.
#[derive(Clone, Copy, Default)]
pub(super) struct Reach {
    low: f64,
    high: f64,
    /// Whether it is computed from a callback's index.
    has_index: bool,
    /// Whether it is computed from data of 8 or 16 bits.
    has_narrow_data: bool,
    /// Whether it is computed from data of 32 or 64 bits, whose arithmetic wraps by design.
    has_wide_data: bool,
    /// Whether a step since the last cast may have left its type.
    may_wrap: bool,
}

impl Reach {
    pub(super) fn of_constant(value: i64) -> Self {
        Self { low: value as f64, high: value as f64, ..Self::default() }
    }

    pub(super) fn of_index(length: usize) -> Self {
        Self { high: length.saturating_sub(1) as f64, has_index: true, ..Self::default() }
    }

    /// Any value of `dtype`.
    pub(super) fn of_data(dtype: DType) -> Self {
        let (low, high) = match dtype {
            DType::Bool => return Self { high: 1.0, ..Self::default() },
            DType::U8 => (0.0, u8::MAX.into()),
            DType::I16 => (i16::MIN.into(), i16::MAX.into()),
            DType::U16 => (0.0, u16::MAX.into()),
            DType::I32 => (i32::MIN.into(), i32::MAX.into()),
            DType::U32 => (0.0, u32::MAX.into()),
            DType::I64 => (i64::MIN as f64, (i64::MAX as f64).next_down()),
            // No integer type holds a real number's range.
            _ => (f64::NEG_INFINITY, f64::INFINITY),
        };
        let is_narrow = dtype.size() < 4;
        Self { low, high, has_narrow_data: is_narrow, has_wide_data: !is_narrow, ..Self::default() }
    }

    /// The result of `op`, which has the type `dtype`. `argument` gives each of its arguments.
    pub(super) fn of_result(op: Op, dtype: DType, argument: impl Fn(usize) -> Self) -> Self {
        let any = Self::of_data(dtype);
        // Unsigned arithmetic is how a program asks for remainders, as in a hash.
        if !matches!(dtype, DType::I32 | DType::I64) {
            return any;
        }
        let (a, b) = match op {
            Op::Binary(..) => (argument(0), argument(1)),
            Op::Select(..) => (argument(1), argument(2)),
            _ => (argument(0), argument(0)),
        };
        let corners = |apply: fn(f64, f64) -> f64| {
            let ends = [(a.low, b.low), (a.low, b.high), (a.high, b.low), (a.high, b.high)];
            let values = ends.map(|(a, b)| apply(a, b)).into_iter();
            values.fold((f64::MAX, f64::MIN), |(low, high), at| (low.min(at), high.max(at)))
        };
        let (low, high) = match op {
            Op::Cast(_) if any.low <= a.low && a.high <= any.high => {
                return Self { may_wrap: false, ..a };
            }
            Op::Select(..) => (a.low.min(b.low), a.high.max(b.high)),
            Op::Unary(UnaryOp::Neg, _) => (-a.high, -a.low),
            Op::Unary(UnaryOp::Abs, _) => (0.0, a.high.max(-a.low)),
            Op::Binary(BinaryOp::Add, ..) => corners(|a, b| a + b),
            Op::Binary(BinaryOp::Sub, ..) => corners(|a, b| a - b),
            Op::Binary(BinaryOp::Mul, ..) => corners(|a, b| a * b),
            Op::Binary(BinaryOp::Div, ..) if b.low > 0.0 => corners(|a, b| (a / b).trunc()),
            Op::Binary(BinaryOp::Div, ..) => {
                (a.low.min(-a.high).max(any.low), a.high.max(-a.low).min(any.high))
            }
            Op::Binary(BinaryOp::Rem, ..) => {
                let most = (b.high.max(-b.low) - 1.0).max(0.0);
                (a.low.clamp(-most, 0.0), a.high.clamp(0.0, most))
            }
            Op::Binary(BinaryOp::Min, ..) => corners(f64::min),
            Op::Binary(BinaryOp::Max, ..) => corners(f64::max),
            _ => return any,
        };
        let wraps = low < any.low || high > any.high;
        Self {
            low: if wraps { any.low } else { low },
            high: if wraps { any.high } else { high },
            has_index: a.has_index || b.has_index,
            has_narrow_data: a.has_narrow_data || b.has_narrow_data,
            has_wide_data: a.has_wide_data || b.has_wide_data,
            may_wrap: wraps || a.may_wrap || b.may_wrap,
        }
    }

    /// Whether every value lies from `low` to `high`.
    pub(super) fn is_within(self, low: f64, high: f64) -> bool {
        low <= self.low && self.high <= high
    }

    /// Whether it may wrap only because indices and narrow data are computed in its type.
    pub(super) fn outgrows_its_type(self) -> bool {
        self.may_wrap && (self.has_index || !self.has_wide_data)
    }

    /// Whether indices and constants alone make it wrap. Their bounds are reached.
    pub(super) fn is_wrapped_index(self) -> bool {
        self.may_wrap && self.has_index && !self.has_narrow_data && !self.has_wide_data
    }
}
