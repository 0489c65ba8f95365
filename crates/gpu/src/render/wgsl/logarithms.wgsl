// Logarithms and powers, by series that are as long as each precision needs.

// ln(1 + f) for f from -0.3 to 0.42, as twice the inverse hyperbolic tangent of f / (2 + f).
fn REAL_ln_near_one(f: REAL) -> REAL {
  let ratio = f / (2.0 + f);
  var series = REAL(0.0);
  for (var k = REAL_SERIES_TERMS / 2; k > 0; k--) {
    series = (series + 2.0 / REAL(2 * k + 1)) * (ratio * ratio);
  }
  return f - ratio * (f - series);
}

// For |x| = m 2^e with m near 1, gives e and ln(m).
fn REAL_ln_parts(x: REAL) -> vec2<REAL> {
  let parts = REAL_fraction_and_exponent(x);
  let is_high = parts.x > 1.4142135623730951;
  let near_one = select(parts.x, parts.x * 0.5, is_high);
  return vec2(select(parts.y, parts.y + 1.0, is_high), REAL_ln_near_one(near_one - 1.0));
}

// The logarithm whose values at 2 and at e are given.
fn REAL_logarithm(x: REAL, of_two: REAL, of_e: REAL) -> REAL {
  let parts = REAL_ln_parts(x);
  var result = select(parts.x * of_two + parts.y * of_e, x, REAL_is_infinite(x));
  result = select(result, REAL_from_top(REAL_NAN_TOP), REAL_is_negative(x) || REAL_is_nan(x));
  return select(result, REAL_from_top(REAL_INFINITY_TOP | 0x80000000u), REAL_is_zero(x));
}

fn own_REAL_ln(x: REAL) -> REAL { return REAL_logarithm(x, 0.6931471805599453, 1.0); }

fn own_REAL_log2(x: REAL) -> REAL { return REAL_logarithm(x, 1.0, 1.4426950408889634); }

fn own_REAL_log10(x: REAL) -> REAL {
  return REAL_logarithm(x, 0.3010299956639812, 0.4342944819032518);
}

fn own_REAL_ln_1p(x: REAL) -> REAL {
  let is_near = x > -0.3 && x < 0.42 && !REAL_is_nan(x);
  return select(select(own_REAL_ln(1.0 + x), REAL_ln_near_one(x), is_near), x, REAL_is_zero(x));
}

fn own_REAL_exp_m1(x: REAL) -> REAL {
  var series = REAL(1.0);
  for (var k = REAL_SERIES_TERMS; k > 1; k--) {
    series = 1.0 + series * (x * (1.0 / REAL(k)));
  }
  return select(own_REAL_exp(x) - 1.0, x * series, abs(x) < 0.7);
}

fn own_REAL_pow(x: REAL, exponent: REAL) -> REAL {
  // Any exponent past these bounds is even, and gives 0, 1 or infinity as they do.
  let y = clamp(exponent, -1e30, 1e30);
  let parts = REAL_ln_parts(x);
  let range = REAL_EXP_RANGE * 1.4426950408889634;
  let size = y * (parts.x + parts.y * 1.4426950408889634);
  let doublings = floor(clamp(size, -range, range) + 0.5);
  // The product of the short head and x's binary exponent is exact.
  let head = REAL_head(y);
  let left = fma(y - head, parts.x, fma(head, parts.x, -doublings));
  let rest = select(left * 0.6931471805599453 + y * parts.y, REAL(0.0), abs(size) > range);
  var result = REAL_doubled(own_REAL_exp(rest), i32(doublings));

  let grows = REAL_is_infinite(x) != REAL_is_negative(exponent);
  let extreme = REAL_from_top(select(0u, REAL_INFINITY_TOP, grows));
  let is_extreme = REAL_is_zero(x) || REAL_is_infinite(x);
  result = select(result, extreme, is_extreme);
  let is_whole = floor(y) == y;
  let is_odd = is_whole && floor(y * 0.5) != y * 0.5;
  result = REAL_negated_if(result, REAL_is_negative(x) && is_odd);
  let is_complex = REAL_is_negative(x) && !is_extreme && !is_whole;
  let is_nan = is_complex || REAL_is_nan(x) || REAL_is_nan(exponent);
  result = select(result, REAL_from_top(REAL_NAN_TOP), is_nan);
  return select(result, REAL(1.0), REAL_is_zero(exponent) || (x == 1.0 && !REAL_is_nan(x)));
}
