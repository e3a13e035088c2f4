// What writing the cache and attending share: its layout, as in kernels/cache_layout.h and cache_mirror.h, and
// the way of a head into its basis, as in HeadCodec.

#include "reduce.glsl"
#include "bindings.glsl"

layout(constant_id = 0) const uint kKind = 0;  // A CacheKind.
layout(constant_id = 1) const uint kKeyBits = 8;
layout(constant_id = 2) const uint kValueBits = 8;
layout(constant_id = 3) const uint kHeadSize = 64;
layout(constant_id = 4) const uint kWidth = 64;

layout(push_constant) uniform Arguments {
  uint queries, to, query_stride, keys, values, key_stride, group, query_gain, key_gain;
  uint angles, pairs, window, heads, stored, stored_places, stored_words, exact, exact_words;
  float scale, cap;
};

const uint kF32 = 0, kQ8 = 2, kCodes = 3;
const uint kPadded = (kWidth + 15) / 16 * 16;
const uint kFloatValues = 64 * kWidth;  // In elements. The rest are in words.
const uint kCodedValues = 2 * kWidth * kKeyBits;
const uint kKeyScales = kCodedValues + 2 * kWidth * kValueBits;
const uint kValueScales = kKeyScales + 32;
const uint kKeyCentre = kValueScales + 32;
const uint kValueCentre = kKeyCentre + kWidth / 2;

shared float vector[kWidth], turned[kWidth];

uint tile_at(uint tile, uint head, bool is_exact) {
  if (is_exact) return exact + ((tile == 0 ? 0 : 1 + tile % 2) * heads + head) * exact_words;
  const uint entry = tile < chunk.tiles_before_gap ? tile : tile - chunk.tiles_in_gap;
  return stored + (entry % stored_places * heads + head) * stored_words;
}

float half_at(uint first_word, uint index) {
  return unpackHalf2x16(cache[first_word + index / 2] >> index % 2 * 16).x;
}

// The word with a quad's codes, in the first line of its strip.
uint strip_word(uint bits, uint columns, uint row, uint column) {
  return (row / 16 * (columns / 32) + column / 32) * bits * 16 + row % 16;
}

// The signs and the mixer start the cache's buffer.
void rotate(bool inverse) {
  const uint blocks = kWidth / 32;
  for (uint round = 0; round < 2; ++round) {
    const uint signs = (inverse ? 1 - round : round) * kWidth;
    for (uint i = gl_LocalInvocationIndex; !inverse && i < kWidth; i += kThreads)
      vector[i] *= uintBitsToFloat(cache[signs + i]);
    barrier();
    for (uint i = gl_LocalInvocationIndex; i < kWidth; i += kThreads) {
      float sum = 0;
      for (uint j = 0; j < 32; ++j) sum += vector[i / 32 * 32 + j] * (1 - 2 * (bitCount(i & j) & 1));
      turned[i] = sum;
    }
    barrier();
    for (uint i = gl_LocalInvocationIndex; i < kWidth; i += kThreads) {
      float sum = 0;
      for (uint block = 0; block < blocks; ++block)
        sum += uintBitsToFloat(cache[2 * kWidth + i / 32 * blocks + block]) * turned[32 * block + i % 32];
      vector[i] = inverse ? sum * uintBitsToFloat(cache[signs + i]) : sum;
    }
  }
}

// Brings a head of the arena into `vector`. `turns` is the row of angles for RoPE, or kAbsent.
void enter(uint from, uint turns, float factor, uint gain, uint head) {
  barrier();
  for (uint i = gl_LocalInvocationIndex; i < kWidth; i += kThreads) {
    float value = i < kHeadSize ? arena[from + i] : 0;
    if (turns != kAbsent && i < 2 * pairs) {
      const uint at = angles + 2 * pairs * turns + i % pairs;
      const float partner = i < pairs ? -arena[from + i + pairs] : arena[from + i - pairs];
      value = value * chunk.angles[at] + partner * chunk.angles[at + pairs];
    }
    if (kKind >= kQ8 && i < kHeadSize) value *= vector_at(gain, head * kHeadSize + i, 1);
    vector[i] = value * factor;
  }
  if (kKind >= kQ8) rotate(false);
  barrier();
}
