// Attention, with a running softmax. A workgroup takes one query head of one row. In each tile a thread scores
// one token, and then sums the values of its own dimensions.
#version 450
#include "head.glsl"

// kCodeLevels, each list at 1 << bits.
const float kLevels[32] = {0,   0,   0,   0,   -63, -19, 19, 63, -63, -39, -22, -7, 7,  22, 39, 63,
                           -63, -48, -37, -29, -22, -15, -9, -3, 3,   9,   15,  22, 29, 37, 48, 63};

shared float sums[kWidth], shares[kThreads];

float element_at(uint tile, uint index) {
  return kKind == kF32 ? uintBitsToFloat(cache[tile + index]) : half_at(tile, index);
}

// Four neighbours in a row of a coded matrix, as shares of the top level.
vec4 coded_quad(uint matrix, uint bits, uint columns, uint row, uint column) {
  const uint strip = matrix + strip_word(bits, columns, row, column), quad = column % 32 / 4;
  if (bits == 8) return (vec4(bytes_of(cache[strip + 16 * quad] ^ 0x80808080u)) - 128) / 127;
  uint word = 0;
  if (bits == 3 && quad >= 6) {
    for (uint bit = 0; bit < 3; ++bit) word |= (cache[strip + 16 * bit] >> quad % 2 * 4 + 3 & 0x01010101u) << bit;
  } else {
    const uint bit = quad * (bits == 3 ? 4 : bits);
    word = cache[strip + bit / 8 * 16] >> bit % 8 & ((1u << bits) - 1) * 0x01010101u;
  }
  const uvec4 at = bytes_of(word) + (1u << bits);
  return vec4(kLevels[at.x], kLevels[at.y], kLevels[at.z], kLevels[at.w]) / 63;
}

float score_of(uint tile, uint slot, bool is_coded) {
  float score = 0;
  if (is_coded) {
    const float size = half_at(tile + kKeyScales, slot);
    for (uint i = 0; i < kWidth; i += 4) {
      const uint centre = tile + kKeyCentre + i / 2;
      const vec4 key = size * coded_quad(tile, kKeyBits, kWidth, slot, i) +
                       vec4(unpackHalf2x16(cache[centre]), unpackHalf2x16(cache[centre + 1]));
      score += dot(key, vec4(vector[i], vector[i + 1], vector[i + 2], vector[i + 3]));
    }
  } else {
    for (uint i = 0; i < kWidth; ++i) score += vector[i] * element_at(tile, 64 * i + slot);
  }
  return cap != 0 ? cap * safe_tanh(score / cap) : score;
}

// Dimension i, over slots [first, end), whose weights add up to `total`.
float weighted_value(uint tile, uint i, uint first, uint end, float total, bool is_coded) {
  float sum = 0;
  if (is_coded) {
    for (uint slot = first / 4 * 4; slot < end; slot += 4) {
      sum += dot(coded_quad(tile + kCodedValues, kValueBits, 64, i, slot),
                 vec4(shares[slot], shares[slot + 1], shares[slot + 2], shares[slot + 3]));
    }
    if (kValueBits == 2) sum += total * half_at(tile + kValueCentre, i);
  } else {
    for (uint slot = first; slot < end; ++slot) sum += shares[slot] * element_at(tile, kFloatValues + slot * kPadded + i);
  }
  return sum;
}

void main() {
  const uint row = gl_WorkGroupID.y, id = gl_LocalInvocationIndex, head = gl_WorkGroupID.x / group;
  if (row >= chunk.rows) return;
  const uint place = row * query_stride + gl_WorkGroupID.x * kHeadSize;
  const uint after = chunk.first_slot + row + 1, first_seen = window > 0 ? after - min(after, window) : 0;
  const uint recent = max(chunk.first_slot / 64, 2) - 1;
  for (uint i = id; i < kWidth; i += kThreads) sums[i] = 0;
  float largest = -3e38, total = 0;

  // What lies before a gap is read with the second set of angles.
  for (uint part = chunk.gap_first > first_seen ? 0 : 1; part < 2; ++part) {
    const uint first = max(first_seen, part == 0 ? 0 : chunk.gap_end), end = part == 0 ? chunk.gap_first : after;
    enter(queries + place, part == 0 ? 64 + row : row, scale, query_gain, head);
    for (uint number = first / 64; 64 * number < end; ++number) {
      const bool is_exact = kKind == kCodes && (number == 0 || number >= recent);
      const bool is_coded = kKind >= kQ8 && !is_exact;
      const uint tile = tile_at(number, head, is_exact);
      const uint from = max(first, 64 * number) - 64 * number, until = min(end - 64 * number, 64);
      const bool is_seen = id >= from && id < until;
      const float score = is_seen ? score_of(tile, id, is_coded) : -3e38;
      const float next = max(largest, largest_of_all(score)), keep = exp(max(largest - next, -100.0));
      const float weight = is_seen ? exp(score - next) : 0;
      shares[id] = is_seen && is_coded ? weight * half_at(tile + kValueScales, id) : weight;
      const float added = sum_of_all(weight);
      for (uint i = id; i < kWidth; i += kThreads)
        sums[i] = keep * sums[i] + weighted_value(tile, i, from, until, added, is_coded);
      largest = next;
      total = keep * total + added;
    }
  }
  barrier();
  for (uint i = id; i < kWidth; i += kThreads) vector[i] = sums[i] / total;
  if (kKind >= kQ8) rotate(true);
  for (uint i = id; i < kHeadSize; i += kThreads) arena[to + place + i] = vector[i];
}
