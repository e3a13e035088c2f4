// The four buffers that Vulkan 1.1 promises a shader. Offsets count 32-bit words, since narrower storage is
// optional. interface.h has the same structures for the host.

#ifndef ARENA_ELEMENT
#define ARENA_ELEMENT float
#endif

layout(std430, binding = 0) readonly buffer Weights { uint weights[]; };
layout(std430, binding = 1) buffer Arena { ARENA_ELEMENT arena[]; };
layout(std430, binding = 2) buffer Cache { uint cache[]; };
// All that differs between two runs of a recorded command. The rows lie in one tile of the cache.
layout(std430, binding = 3) readonly buffer Chunk {
  uint rows, first_slot, gap_first, gap_end, tiles_before_gap, tiles_in_gap;
  float angles[];
} chunk;

const uint kAbsent = 0xFFFFFFFFu;

float vector_at(uint vector, uint index, float otherwise) {
  return vector == kAbsent ? otherwise : uintBitsToFloat(weights[vector + index]);
}

uvec4 bytes_of(uint word) {
  return uvec4(word) >> uvec4(0, 8, 16, 24) & 255u;
}

// Some drivers' own gives NaN for a large argument.
float safe_tanh(float x) {
  return tanh(clamp(x, -10.0, 10.0));
}
