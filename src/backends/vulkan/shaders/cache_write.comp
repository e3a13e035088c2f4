// Adds keys and values to the cache. A workgroup takes one head of one row. The host codes a finished tile.
#version 450
#include "head.glsl"

shared float centre[kWidth];

// Other rows have the rest of the word.
void put_bits(uint word, uint shift, uint mask, uint bits) {
  atomicAnd(cache[word], ~(mask << shift));
  atomicOr(cache[word], (bits & mask) << shift);
}

uint to_half(float value) {
  return packHalf2x16(vec2(abs(value) > 65504 ? 65504 * sign(value) : value, 0));
}

void put_half(uint first_word, uint index, float value) {
  put_bits(first_word + index / 2, index % 2 * 16, 0xFFFFu, to_half(value));
}

void put_floats(uint tile, uint first, uint step) {
  for (uint i = gl_LocalInvocationIndex; i < kWidth; i += kThreads) {
    if (kKind == kF32) {
      cache[tile + first + i * step] = floatBitsToUint(vector[i]);
    } else {
      put_half(tile, first + i * step, vector[i]);
    }
  }
}

void put_q8(uint tile, uint slot, bool is_key) {
  float largest = 0;
  for (uint i = gl_LocalInvocationIndex; i < kWidth; i += kThreads) {
    if (is_key) vector[i] -= centre[i];
    largest = max(largest, abs(vector[i]));
  }
  largest = largest_of_all(largest);
  if (gl_LocalInvocationIndex == 0) put_half(tile + (is_key ? kKeyScales : kValueScales), slot, largest);
  for (uint i = gl_LocalInvocationIndex; i < kWidth; i += kThreads) {
    const int level = largest > 1e-30 ? int(roundEven(vector[i] * (127 / largest))) : 0;
    const uint column = is_key ? i : slot;
    const uint strip = is_key ? strip_word(8, kWidth, slot, i) : kCodedValues + strip_word(8, 64, i, slot);
    put_bits(tile + strip + column % 32 / 4 * 16, column % 4 * 8, 255u, uint(level));
  }
}

void main() {
  const uint head = gl_WorkGroupID.x, row = gl_WorkGroupID.y;
  if (row >= chunk.rows) return;
  const uint slot = chunk.first_slot % 64 + row, tile = tile_at(chunk.first_slot / 64, head, kKind == kCodes);
  if (kKind == kQ8) {
    // The centre is the tile's first key. If this chunk brings that, each row works it out for itself.
    enter(keys + head * kHeadSize, 0, 1, key_gain, head);
    for (uint i = gl_LocalInvocationIndex; i < kWidth; i += kThreads) {
      centre[i] = slot == row ? unpackHalf2x16(to_half(vector[i])).x : half_at(tile + kKeyCentre, i);
      if (slot == 0) put_half(tile + kKeyCentre, i, centre[i]);
    }
  }
  const uint first = row * key_stride + head * kHeadSize;
  enter(keys + first, row, 1, key_gain, head);
  if (kKind == kQ8) put_q8(tile, slot, true); else put_floats(tile, slot, 64);
  enter(values + first, kAbsent, 1, kAbsent, head);
  if (kKind == kQ8) put_q8(tile, slot, false); else put_floats(tile, kFloatValues + slot * kPadded, 1);
}
