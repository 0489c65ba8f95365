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
