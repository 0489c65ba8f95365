// Past this, exp is 0 or infinite.
const f64_EXP_RANGE = 760.0lf;

fn f64_is_nan(x: f64) -> bool {
  return (bitcast<u64>(x) & 0x7ffffffffffffffflu) > 0x7ff0000000000000lu;
}

// NaN if x is NaN or infinite, and otherwise y.
fn f64_if_finite(x: f64, y: f64) -> f64 {
  let bits = bitcast<u64>(x);
  return select(y, bitcast<f64>(bits | 0x8000000000000lu), (u32(bits >> 52u) & 0x7ffu) == 0x7ffu);
}

fn f64_power_of_two(exponent: i32) -> f64 { return bitcast<f64>(u64(exponent + 1023) << 52u); }

fn f64_magnitude(x: f64) -> Magnitude {
  let bits = bitcast<u64>(x);
  let high = u32(bits >> 32u);
  return Magnitude((high & 0xfffffu) | 0x100000u, u32(bits), i32((high >> 20u) & 0x7ffu) - 1075);
}

const f64_SERIES_TERMS = 20;
// The highest word of each of these values.
const f64_INFINITY_TOP = 0x7ff00000u;
const f64_NAN_TOP = 0x7ff80000u;

fn f64_from_top(word: u32) -> f64 { return bitcast<f64>(u64(word) << 32u); }

fn f64_is_negative(x: f64) -> bool { return (bitcast<u64>(x) >> 63u) != 0lu; }

fn f64_is_zero(x: f64) -> bool { return (bitcast<u64>(x) << 1u) == 0lu; }

fn f64_is_infinite(x: f64) -> bool { return (bitcast<u64>(x) << 1u) == 0xffe0000000000000lu; }

fn f64_negated_if(x: f64, negates: bool) -> f64 {
  return bitcast<f64>(bitcast<u64>(x) ^ (u64(u32(negates)) << 63u));
}

// x with only the first half of its digits.
fn f64_head(x: f64) -> f64 { return bitcast<f64>(bitcast<u64>(x) & 0xfffffffff8000000lu); }

// For |x| = m 2^e with m from 1 to 2, gives m and e. A subnormal number's bits count its units.
fn f64_fraction_and_exponent(x: f64) -> vec2<f64> {
  let size = bitcast<u64>(x) & 0x7ffffffffffffffflu;
  let is_subnormal = size < 0x10000000000000lu;
  let units = f64(u32(size >> 32u)) * 4294967296.0 + f64(u32(size));
  let bits = select(size, bitcast<u64>(units), is_subnormal);
  let exponent = i32(u32(bits >> 52u)) - select(1023, 1023 + 1074, is_subnormal);
  return vec2(bitcast<f64>((bits & 0xffffffffffffflu) | 0x3ff0000000000000lu), f64(exponent));
}

// To the nearest whole number, and of two the even one. Mesa's own leaves doubles as they are.
fn own_f64_round(x: f64) -> f64 {
  let below = floor(abs(x));
  let rest = abs(x) - below;
  let goes_up = rest > 0.5 || (rest == 0.5 && floor(below * 0.5) != below * 0.5);
  return f64_negated_if(select(below, below + 1.0, goes_up), f64_is_negative(x));
}
