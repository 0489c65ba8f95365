// A magnitude, as (high * 2^32 + low) * 2^exponent.
struct Magnitude { high: u32, low: u32, exponent: i32 }

// The bits of 1 / (2 pi), from 64 places before the binary point.
const TURNS_PER_RADIAN = array<u32, 38>(
  0x00000000u, 0x00000000u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u, 0x7d4d3770u, 0x36d8a566u,
  0x4f10e410u, 0x7f9458eau, 0xf7aef158u, 0x6dc91b8eu, 0x909374b8u, 0x01924bbau, 0x82746487u,
  0x3f877ac7u, 0x2c4a69cfu, 0xba208d7du, 0x4baed121u, 0x3a671c09u, 0xad17df90u, 0x4e64758eu,
  0x60d4ce7du, 0x272117e2u, 0xef7e4a0eu, 0xc7fe25ffu, 0xf7816603u, 0xfbcbc462u, 0xd6829b47u,
  0xdb4d9fb3u, 0xc9f2c26du, 0xd3d18fd9u, 0xa797fa8bu, 0x5d49eeb1u, 0xfaf97c5eu, 0xcf41ce7du,
  0xe294a4bau, 0x9afed7ecu, 0x47e35742u,
);

// 128 of those bits from any place, the highest word first. The loop has the only lookup, as some
// compilers take seconds over each.
fn turn_bits(place: u32) -> vec4<u32> {
  var words = vec4(0u);
  var next = 0u;
  for (var index = place >> 5u; index < (place >> 5u) + 5u; index++) {
    words = vec4(words.yzw, next);
    next = TURNS_PER_RADIAN[index];
  }
  let shift = vec4(place & 31u);
  return (words << shift) | ((vec4(words.yzw, next) >> vec4(1u)) >> (vec4(31u) - shift));
}

// The fraction of a turn in an angle of at least 1/2, as the high and low word of 64 bits. The bits
// of 1 / (2 pi) before the exponent's place give whole turns, so any size of angle is exact.
fn turns(angle: Magnitude) -> vec2<u32> {
  let bits = turn_bits(u32(max(angle.exponent + 64, 0)));
  let high = angle.low * bits.x + angle.high * bits.y
    + mul_high(angle.low, bits.y) + mul_high(angle.high, bits.z);
  let first = angle.low * bits.y;
  let second = first + angle.high * bits.z;
  let third = second + mul_high(angle.low, bits.z);
  let low = third + mul_high(angle.high, bits.w);
  return vec2(high + u32(second < first) + u32(third < second) + u32(low < third), low);
}
