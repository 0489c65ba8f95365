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
