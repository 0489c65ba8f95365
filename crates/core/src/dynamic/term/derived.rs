//! The functions that are formulas in a few others, so that no backend needs to know them.

use std::f64::consts::{LN_2, PI};
use std::ops::{Add, Div, Mul, Neg, Sub};

use gridwave_hal::{BinaryOp, Scalar, UnaryOp};

use super::graph::Term;

/// Past this, the hyperbolic tangent is 1 in either precision.
const TANH_RANGE: f64 = 20.0;
/// Far from both 1 and overflow, in either precision.
const HUGE: f64 = 1e30;

macro_rules! operators {
    ($($name:ident $method:ident),+) => {$(
        operators!(@forms $name $method: Term, &Term);
    )+};
    (@forms $name:ident $method:ident: $($left:ty),+) => {$(
        impl $name<&Term> for $left {
            type Output = Term;

            fn $method(self, right: &Term) -> Term {
                self.binary(BinaryOp::$name, right)
            }
        }

        impl $name<Term> for $left {
            type Output = Term;

            fn $method(self, right: Term) -> Term {
                self.binary(BinaryOp::$name, &right)
            }
        }

        impl $name<f64> for $left {
            type Output = Term;

            fn $method(self, right: f64) -> Term {
                self.binary(BinaryOp::$name, &self.like(right))
            }
        }
    )+};
}

operators!(Add add, Sub sub, Mul mul, Div div);

impl Neg for Term {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(UnaryOp::Neg)
    }
}

impl Term {
    /// A constant of this term's type, or of that of its parts.
    pub(crate) fn like(&self, value: f64) -> Self {
        match self.dtype().precision() {
            Some(precision) => Self::scalar(Scalar::Real(value), precision.real()),
            None => Self::scalar(Scalar::Int(value as i64), self.dtype()),
        }
    }

    pub(crate) fn sign(&self) -> Self {
        let zero = self.like(0.0);
        let otherwise = self.less(&zero).select(&self.like(-1.0), self);
        zero.less(self).select(&self.like(1.0), &otherwise)
    }

    pub(crate) fn not_equal(&self, other: &Self) -> Self {
        self.binary(BinaryOp::Equal, other).unary(UnaryOp::Not)
    }

    pub(crate) fn atan(&self) -> Self {
        self.binary(BinaryOp::Atan2, &self.like(1.0))
    }

    pub(crate) fn ceil(&self) -> Self {
        -self.unary(UnaryOp::Neg).unary(UnaryOp::Floor)
    }

    pub(crate) fn trunc(&self) -> Self {
        self.abs().unary(UnaryOp::Floor).with_sign_of(self)
    }

    pub(crate) fn abs_squared(&self) -> Self {
        self.parts().map_or_else(|| self * self, |[re, im]| &re * &re + &im * &im)
    }

    pub(crate) fn is_finite(&self) -> Self {
        match self.parts() {
            Some([re, im]) => re.is_finite().binary(BinaryOp::And, &im.is_finite()),
            None => self.abs().less(&self.like(f64::INFINITY)),
        }
    }

    pub(crate) fn is_infinite(&self) -> Self {
        match self.parts() {
            Some([re, im]) => re.is_infinite().binary(BinaryOp::Or, &im.is_infinite()),
            None => self.abs().binary(BinaryOp::Equal, &self.like(f64::INFINITY)),
        }
    }

    /// Of a complex term.
    pub(crate) fn arg(&self) -> Self {
        self.unary(UnaryOp::Im).binary(BinaryOp::Atan2, &self.unary(UnaryOp::Re))
    }

    pub(crate) fn sqrt(&self) -> Self {
        let Some([re, im]) = self.parts() else { return self.unary(UnaryOp::Sqrt) };
        // The larger part has no cancellation, and gives the other.
        let [scale, undo] = [[0.125, 0.5], [2.0, 1.0]].map(|factors| self.if_huge(factors));
        let larger = ((self * &scale).abs() + re.abs() * scale).sqrt() * undo;
        let smaller = larger.is_zero().select(&larger, &(im.abs() / &larger * 0.5));
        let is_left = re.less(&re.like(0.0));
        let height = is_left.select(&larger, &smaller).with_sign_of(&im);
        complex(is_left.select(&smaller, &larger), height)
    }

    pub(crate) fn ln(&self) -> Self {
        match self.dtype().is_complex() {
            true => {
                let size = (self * self.if_huge([0.5, 1.0])).abs();
                complex(size.ln() + self.if_huge([LN_2, 0.0]), self.arg())
            }
            false => self.unary(UnaryOp::Ln),
        }
    }

    pub(crate) fn pow(&self, exponent: &Self) -> Self {
        if !self.dtype().is_complex() {
            return self.binary(BinaryOp::Pow, exponent);
        }
        let of_zero = self.like(0.0).pow(&exponent.unary(UnaryOp::Re)).to_complex();
        self.is_zero().select(&of_zero, &(self.ln() * exponent).unary(UnaryOp::Exp))
    }

    /// By repeated squaring.
    pub(crate) fn powi(&self, exponent: i32) -> Self {
        match exponent {
            // The choice keeps this term's arrays, which give the result its shape and device.
            0 => {
                let one = self.like(1.0).cast(self.dtype());
                self.is_zero().select(&one, &one)
            }
            ..0 => self.like(1.0) / self.raised(exponent.unsigned_abs()),
            _ => self.raised(exponent.unsigned_abs()),
        }
    }

    pub(crate) fn sin(&self) -> Self {
        let Some([re, im]) = self.parts() else { return self.unary(UnaryOp::Sin) };
        complex(re.sin() * im.cosh(), re.cos() * im.sinh())
    }

    pub(crate) fn cos(&self) -> Self {
        let Some([re, im]) = self.parts() else { return self.unary(UnaryOp::Cos) };
        complex(re.cos() * im.cosh(), -(re.sin() * im.sinh()))
    }

    pub(crate) fn tan(&self) -> Self {
        let Some([re, im]) = self.parts() else { return self.sin() / self.cos() };
        let [of_im, of_re] = complex_tanh(&im, &re);
        complex(of_re, of_im)
    }

    /// `sin(pi x) / (pi x)`, of a real term.
    pub(crate) fn sinc(&self) -> Self {
        // Taking whole periods off is exact, so a large argument keeps its digits.
        let near = self - (self * 0.5).unary(UnaryOp::Round) * 2.0;
        let is_tiny = self.abs().less(&self.like(1e-10));
        is_tiny.select(&self.like(1.0), &((near * PI).sin() / (self * PI)))
    }

    pub(crate) fn asin(&self) -> Self {
        self.binary(BinaryOp::Atan2, &self.other_leg())
    }

    pub(crate) fn acos(&self) -> Self {
        self.other_leg().binary(BinaryOp::Atan2, self)
    }

    pub(crate) fn sinh(&self) -> Self {
        if let Some([re, im]) = self.parts() {
            return complex(re.sinh() * im.cos(), re.cosh() * im.sin());
        }
        let size = self.abs();
        let rise = size.unary(UnaryOp::ExpM1);
        let near = (&rise + &rise / (&rise + 1.0)) * 0.5;
        size.less(&size.like(TANH_RANGE)).select(&near, &size.half_exp()).with_sign_of(self)
    }

    pub(crate) fn cosh(&self) -> Self {
        if let Some([re, im]) = self.parts() {
            return complex(re.cosh() * im.cos(), re.sinh() * im.sin());
        }
        let size = self.abs();
        let power = size.unary(UnaryOp::Exp);
        let near = (&power + power.like(1.0) / &power) * 0.5;
        size.less(&size.like(TANH_RANGE)).select(&near, &size.half_exp())
    }

    pub(crate) fn tanh(&self) -> Self {
        if let Some([re, im]) = self.parts() {
            let [of_re, of_im] = complex_tanh(&re, &im);
            return complex(of_re, of_im);
        }
        let size = self.abs();
        let rise = (&size * 2.0).unary(UnaryOp::ExpM1);
        let is_far = size.like(TANH_RANGE).less(&size);
        is_far.select(&size.like(1.0), &(&rise / (&rise + 2.0))).with_sign_of(self)
    }

    /// `exp(x) / 2`, also where `exp(x)` itself overflows.
    fn half_exp(&self) -> Self {
        let root = (self * 0.5).unary(UnaryOp::Exp);
        // The `abs` keeps shader compilers from squaring first.
        (&root * 0.5).abs() * root
    }

    /// `sqrt(1 - x^2)`, accurate near both ends.
    fn other_leg(&self) -> Self {
        ((self.like(1.0) - self) * (self + 1.0)).sqrt()
    }

    /// The first of two constants where the modulus of this complex term is in danger of overflow.
    fn if_huge(&self, [huge, usual]: [f64; 2]) -> Self {
        let [re, im] = [UnaryOp::Re, UnaryOp::Im].map(|part| self.unary(part).abs());
        self.like(HUGE).less(&(re + im)).select(&self.like(huge), &self.like(usual))
    }

    fn raised(&self, exponent: u32) -> Self {
        if exponent == 1 {
            return self.clone();
        }
        let half = self.raised(exponent / 2);
        if exponent % 2 == 1 { &half * &half * self } else { &half * &half }
    }

    fn parts(&self) -> Option<[Self; 2]> {
        self.dtype().is_complex().then(|| [UnaryOp::Re, UnaryOp::Im].map(|part| self.unary(part)))
    }

    pub(crate) fn abs(&self) -> Self {
        self.unary(UnaryOp::Abs)
    }

    pub(crate) fn less(&self, other: &Self) -> Self {
        self.binary(BinaryOp::Less, other)
    }

    pub(super) fn is_zero(&self) -> Self {
        self.binary(BinaryOp::Equal, &self.like(0.0))
    }

    pub(super) fn with_sign_of(&self, other: &Self) -> Self {
        self.binary(BinaryOp::CopySign, other)
    }
}

fn complex(re: Term, im: Term) -> Term {
    re.binary(BinaryOp::Complex, &im)
}

/// The parts of `tanh(re + i im)`, in a form that stays finite for any `re`.
fn complex_tanh(re: &Term, im: &Term) -> [Term; 2] {
    let (level, slope, width) = (re.tanh(), im.tan(), re.cosh());
    let divisor = (&level * &slope).raised(2) + 1.0;
    [&level * (slope.raised(2) + 1.0) / &divisor, slope / &width / &width / divisor]
}
