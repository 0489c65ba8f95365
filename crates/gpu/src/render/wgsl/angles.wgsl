// The angle of a point, from the arc tangent's series within a sixteenth of a turn of 0.
fn own_REAL_atan2(y: REAL, x: REAL) -> REAL {
  let larger = max(abs(x), abs(y));
  var slope = own_REAL_quotient(min(abs(x), abs(y)), larger);
  // A device may read subnormal numbers as zeros.
  slope = select(slope, REAL(0.0), REAL_is_zero(x) || REAL_is_zero(y) || larger == 0.0);
  let infinities = u32(REAL_is_infinite(x)) + u32(REAL_is_infinite(y));
  slope = select(slope, select(REAL(0.0), REAL(1.0), infinities == 2u), infinities > 0u);

  let is_diagonal = slope > 0.41421356237309503;
  let rest = select(slope, (slope - 1.0) / (slope + 1.0), is_diagonal);
  var series = REAL(0.0);
  for (var k = REAL_SERIES_TERMS; k > 0; k--) {
    series = (series + 1.0 / REAL(2 * k + 1)) * -(rest * rest);
  }
  var angle = fma(rest, series, rest);
  angle = select(angle, angle + 0.7853981633974483, is_diagonal);
  angle = select(angle, 1.5707963267948966 - angle, abs(y) > abs(x));
  angle = select(angle, 3.141592653589793 - angle, REAL_is_negative(x));
  angle = REAL_negated_if(abs(angle), REAL_is_negative(y));
  return select(angle, REAL_from_top(REAL_NAN_TOP), REAL_is_nan(x) || REAL_is_nan(y));
}
