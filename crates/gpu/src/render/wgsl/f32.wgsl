// Past this, exp is 0 or infinite.
const f32_EXP_RANGE = 110.0f;

fn f32_is_nan(x: f32) -> bool { return (bitcast<u32>(x) & 0x7fffffffu) > 0x7f800000u; }

// NaN if x is NaN or infinite, and otherwise y.
fn f32_if_finite(x: f32, y: f32) -> f32 {
  let bits = bitcast<u32>(x);
  return select(y, bitcast<f32>(bits | 0x400000u), (bits & 0x7f800000u) == 0x7f800000u);
}

fn f32_power_of_two(exponent: i32) -> f32 { return bitcast<f32>(u32(exponent + 127) << 23u); }

fn f32_magnitude(x: f32) -> Magnitude {
  let bits = bitcast<u32>(x);
  return Magnitude(0u, (bits & 0x7fffffu) | 0x800000u, i32((bits >> 23u) & 0xffu) - 150);
}

const f32_SERIES_TERMS = 9;
// The highest word of each of these values.
const f32_INFINITY_TOP = 0x7f800000u;
const f32_NAN_TOP = 0x7fc00000u;

fn f32_from_top(word: u32) -> f32 { return bitcast<f32>(word); }

fn f32_is_negative(x: f32) -> bool { return bitcast<u32>(x) >= 0x80000000u; }

fn f32_is_zero(x: f32) -> bool { return (bitcast<u32>(x) << 1u) == 0u; }

fn f32_is_infinite(x: f32) -> bool { return (bitcast<u32>(x) << 1u) == 0xff000000u; }

fn f32_negated_if(x: f32, negates: bool) -> f32 {
  return bitcast<f32>(bitcast<u32>(x) ^ (u32(negates) << 31u));
}

// x with only the first half of its digits.
fn f32_head(x: f32) -> f32 { return bitcast<f32>(bitcast<u32>(x) & 0xfffff000u); }

// For |x| = m 2^e with m from 1 to 2, gives m and e. A subnormal number's bits count its units.
fn f32_fraction_and_exponent(x: f32) -> vec2<f32> {
  let size = bitcast<u32>(x) & 0x7fffffffu;
  let is_subnormal = size < 0x800000u;
  let bits = select(size, bitcast<u32>(f32(size)), is_subnormal);
  let exponent = i32(bits >> 23u) - select(127, 127 + 149, is_subnormal);
  return vec2(bitcast<f32>((bits & 0x7fffffu) | 0x3f800000u), f32(exponent));
}
