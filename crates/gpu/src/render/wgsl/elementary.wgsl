// Taylor series after a reduction of the argument, long enough for either precision.

fn own_REAL_cos_sin(x: REAL) -> vec2<REAL> {
  // The nearest quarter turn, and the angle from there.
  var quarters = 0u;
  var rest = abs(x);
  if (rest > 0.785) {
    let turn = turns(REAL_magnitude(x));
    quarters = (turn.x + 0x20000000u) >> 30u;
    let steps = REAL(bitcast<i32>(turn.x - (quarters << 30u))) + REAL(turn.y) / 4294967296.0;
    rest = steps * (6.283185307179586477 / 4294967296.0);
  }
  let square = rest * rest;
  var cosine = REAL(1.0 / 20922789888000.0);
  cosine = cosine * square - 1.0 / 87178291200.0;
  cosine = cosine * square + 1.0 / 479001600.0;
  cosine = cosine * square - 1.0 / 3628800.0;
  cosine = cosine * square + 1.0 / 40320.0;
  cosine = cosine * square - 1.0 / 720.0;
  cosine = cosine * square + 1.0 / 24.0;
  cosine = cosine * square - 1.0 / 2.0;
  cosine = cosine * square + 1.0;
  var sine = REAL(1.0 / 355687428096000.0);
  sine = sine * square - 1.0 / 1307674368000.0;
  sine = sine * square + 1.0 / 6227020800.0;
  sine = sine * square - 1.0 / 39916800.0;
  sine = sine * square + 1.0 / 362880.0;
  sine = sine * square - 1.0 / 5040.0;
  sine = sine * square + 1.0 / 120.0;
  sine = sine * square - 1.0 / 6.0;
  sine = sine * square + 1.0;
  sine *= rest;

  var root = select(vec2(cosine, sine), vec2(-sine, cosine), (quarters & 1u) != 0u);
  root = select(root, -root, (quarters & 2u) != 0u);
  return vec2(REAL_if_finite(x, root.x), REAL_if_finite(x, REAL_negated_if(root.y, REAL_is_negative(x))));
}

fn own_REAL_exp(x: REAL) -> REAL {
  let bounded = clamp(x, -REAL_EXP_RANGE, REAL_EXP_RANGE);
  let doublings = floor(bounded * 1.4426950408889634 + 0.5);
  // ln 2 in two parts, of which the first is short enough to make its product exact. The selection
  // between them passes a NaN on, and keeps compilers from merging the parts again.
  let near = select(fma(doublings, REAL(-0.693145751953125), bounded), x, REAL_is_nan(x));
  let rest = fma(doublings, REAL(-1.4286068203094172321e-6), near);
  var series = REAL(1.0 / 6227020800.0);
  series = series * rest + 1.0 / 479001600.0;
  series = series * rest + 1.0 / 39916800.0;
  series = series * rest + 1.0 / 3628800.0;
  series = series * rest + 1.0 / 362880.0;
  series = series * rest + 1.0 / 40320.0;
  series = series * rest + 1.0 / 5040.0;
  series = series * rest + 1.0 / 720.0;
  series = series * rest + 1.0 / 120.0;
  series = series * rest + 1.0 / 24.0;
  series = series * rest + 1.0 / 6.0;
  series = series * rest + 1.0 / 2.0;
  series = series * rest + 1.0;
  series = series * rest + 1.0;
  return REAL_doubled(series, i32(doublings));
}

// Two factors, because the whole power of two may be out of range when the result is not.
fn REAL_doubled(x: REAL, doublings: i32) -> REAL {
  let half = doublings >> 1u;
  return x * REAL_power_of_two(half) * REAL_power_of_two(doublings - half);
}

// WGSL's own division is accurate only if the divisor and its reciprocal are normal numbers.
fn own_REAL_quotient(a: REAL, b: REAL) -> REAL {
  let scale = select(select(REAL(1.0), REAL(0x1p-30), abs(b) > 1e30), REAL(0x1p30), abs(b) < 1e-30);
  return (a * scale) / (b * scale);
}
