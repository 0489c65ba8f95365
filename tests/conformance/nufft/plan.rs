//! The three kinds of plan behind one face, so that a case can cover them all.

use gridwave::nufft::{GriddingPlan, NufftOperator, NufftPlan, Type3Plan};
use gridwave::{Array, ArrayMut, Complex, IntoExpr, Real, Result, Sign};

/// A direction of a plan. The two are adjoint.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    /// Type 1, type 3, or spreading.
    FromPoints,
    /// Type 2, the transposed type 3, or interpolation. It has the other sign.
    ToPoints,
}

impl Way {
    pub const BOTH: [Self; 2] = [Self::FromPoints, Self::ToPoints];

    pub fn reversed(self) -> Self {
        if self == Self::FromPoints { Self::ToPoints } else { Self::FromPoints }
    }
}

#[derive(Clone, Debug)]
pub enum Plan<T: Real> {
    Modes(NufftPlan<T>),
    Cells(GriddingPlan<T>),
    Frequencies(Type3Plan<T>),
}

impl<T: Real> Plan<T> {
    pub fn run(
        &self,
        (way, sign): (Way, Sign),
        input: impl IntoExpr<Element = Complex<T>>,
    ) -> Result<Array<Complex<T>>> {
        match (self, way) {
            (Self::Modes(plan), Way::FromPoints) => plan.type1(input, sign),
            (Self::Modes(plan), Way::ToPoints) => plan.type2(input, sign),
            (Self::Cells(plan), Way::FromPoints) => plan.spread(input),
            (Self::Cells(plan), Way::ToPoints) => plan.interpolate(input),
            (Self::Frequencies(plan), Way::FromPoints) => plan.type3(input, sign),
            (Self::Frequencies(plan), Way::ToPoints) => plan.transposed().type3(input, sign),
        }
    }

    pub fn run_into<'a>(
        &self,
        (way, sign): (Way, Sign),
        input: &Array<Complex<T>>,
        output: impl Into<ArrayMut<'a, Complex<T>>>,
    ) -> Result<()> {
        match (self, way) {
            (Self::Modes(plan), Way::FromPoints) => plan.type1_into(input, sign, output),
            (Self::Modes(plan), Way::ToPoints) => plan.type2_into(input, sign, output),
            (Self::Cells(plan), Way::FromPoints) => plan.spread_into(input, output),
            (Self::Cells(plan), Way::ToPoints) => plan.interpolate_into(input, output),
            (Self::Frequencies(plan), Way::FromPoints) => plan.type3_into(input, sign, output),
            (Self::Frequencies(plan), Way::ToPoints) => {
                plan.transposed().type3_into(input, sign, output)
            }
        }
    }

    pub fn operator(&self, (way, sign): (Way, Sign), batch: &[usize]) -> Result<NufftOperator<T>> {
        match (self, way) {
            (Self::Modes(plan), Way::FromPoints) => plan.type1_operator(batch, sign),
            (Self::Modes(plan), Way::ToPoints) => plan.type2_operator(batch, sign),
            (Self::Frequencies(plan), Way::FromPoints) => plan.type3_operator(batch, sign),
            (Self::Frequencies(plan), Way::ToPoints) => {
                plan.transposed().type3_operator(batch, sign)
            }
            (Self::Cells(_), _) => panic!("a gridding plan has no operators"),
        }
    }

    /// With respect to the points, whichever side of the transform they are on.
    pub fn gradients(
        &self,
        (way, sign): (Way, Sign),
        input: &Array<Complex<T>>,
        cotangent: &Array<Complex<T>>,
    ) -> Result<Vec<Array<T>>> {
        match (self, way) {
            (Self::Modes(plan), Way::FromPoints) => {
                plan.type1_point_gradients(input, cotangent, sign)
            }
            (Self::Modes(plan), Way::ToPoints) => {
                plan.type2_point_gradients(input, cotangent, sign)
            }
            (Self::Frequencies(plan), Way::FromPoints) => {
                plan.type3_point_gradients(input, cotangent, sign)
            }
            (Self::Frequencies(plan), Way::ToPoints) => {
                plan.transposed().type3_frequency_gradients(input, cotangent, sign)
            }
            (Self::Cells(_), _) => panic!("a gridding plan has no gradients"),
        }
    }
}

impl<T: Real> From<&NufftPlan<T>> for Plan<T> {
    fn from(plan: &NufftPlan<T>) -> Self {
        Self::Modes(plan.clone())
    }
}

impl<T: Real> From<&Type3Plan<T>> for Plan<T> {
    fn from(plan: &Type3Plan<T>) -> Self {
        Self::Frequencies(plan.clone())
    }
}

impl<T: Real> From<&Self> for Plan<T> {
    fn from(plan: &Self) -> Self {
        plan.clone()
    }
}

/// Whether a type 3 goes through a grid. Otherwise it is the direct sum.
pub fn is_staged<T: Real>(plan: &Type3Plan<T>) -> bool {
    let text = format!("{plan:?}");
    assert_ne!(text.contains("cells ["), text.contains("direct"), "no one method in: {text}");
    text.contains("cells [")
}
