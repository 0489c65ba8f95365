//! Rust's `as` between numbers, in a form that vectorises.

pub(super) trait Convert<T> {
    fn convert(self) -> T;
}

macro_rules! conversions {
    ($($from:ty),+ => $all:tt, $body:ident) => {
        $(conversions!(@from $from => $all, $body);)+
    };
    (@from $from:ty => [$($to:ty),+], $body:ident) => {
        $(impl Convert<$to> for $from {
            #[inline(always)]
            fn convert(self) -> $to {
                $body!(self, $to)
            }
        })+
    };
}

macro_rules! direct {
    ($value:ident, $to:ty) => {
        $value as $to
    };
}

/// The compiler's own saturating conversion goes one lane at a time on x86.
macro_rules! saturating {
    ($value:ident, $to:ty) => {{
        let (least, most) = (<$to>::MIN as Self, <$to>::MAX as Self);
        let inside = if ($value > least) & ($value < most) { $value } else { 0.0 };
        // SAFETY: `most` is the greatest integer or one more, so `inside` is in the type's range.
        let whole: $to = unsafe { inside.to_int_unchecked() };
        let below = if $value <= least { <$to>::MIN } else { 0 };
        whole | below | if $value >= most { <$to>::MAX } else { 0 }
    }};
}

conversions!(u8, i16, u16, i32, u32, i64 => [u8, i16, u16, i32, u32, i64, f32, f64], direct);
conversions!(f32, f64 => [f32, f64], direct);
conversions!(f32, f64 => [u8, i16, u16, i32, u32, i64], saturating);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reals_become_integers_as_in_rust() {
        macro_rules! check {
            ($value:expr => $($to:ty),+) => {
                $(assert_eq!(Convert::<$to>::convert($value), $value as $to, "{}", $value);)+
            };
        }
        let powers = (-1..66).map(|exponent| 2f64.powi(exponent));
        for size in powers.chain([0.0, f64::INFINITY, f64::NAN]) {
            for value in [size, size - 1.0, size - 0.5, size * (1.0 - 6e-8), size.next_down()] {
                for value in [value, -value] {
                    check!(value => u8, i16, u16, i32, u32, i64);
                    check!(value as f32 => u8, i16, u16, i32, u32, i64);
                }
            }
        }
    }
}
