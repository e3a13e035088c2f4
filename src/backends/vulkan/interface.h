#pragma once

// What the shaders are told. Each structure is the same as its block in shaders/, and counts 32-bit words.

#include <cstdint>

#include "kernels/cache_layout.h"

namespace linnet::vulkan {

enum class Shader { kTransform, kNorm, kCacheWrite, kAttention, kGemm, kGemv, kGate };
enum Binding : uint32_t { kWeightsBinding, kArenaBinding, kCacheBinding, kChunkBinding, kBindings };

inline constexpr uint32_t kAbsent = UINT32_MAX;
inline constexpr uint32_t kMostArgumentBytes = 128;
// A batch goes through a segment one tile of the cache at a time.
inline constexpr uint32_t kChunkRows = kTileTokens;
inline constexpr uint32_t kGroupThreads = 64, kGemmRows = 64, kGemmTokens = 32;

// The angles follow it: for each RoPE, [as usual, before the gap][row][cosines, sines][pair].
struct ChunkHeader {
  uint32_t rows, first_slot, gap_first, gap_end, tiles_before_gap, tiles_in_gap;
};

struct TransformArguments {
  uint32_t from, stride, width, to, columns, row_scales, gain, shift, rotates, normalises;
  float epsilon;
};

struct MatrixArguments {
  uint32_t matrix, panel_words, panels, from, columns, row_scales, to, stride, bias, accumulates;
};

struct GateArguments {
  uint32_t gates, gate_stride, values, value_stride, to, stride, width;
};

struct NormArguments {
  uint32_t from, to, stride, group, gain, bias, scale, centres, accumulates;
  float epsilon;
};

// Where a layer's tiles lie in its buffer, each as [place][head][words].
struct MirrorPlaces {
  uint32_t heads, stored, stored_places, stored_words, exact, exact_words;
};

struct HeadArguments {
  uint32_t queries, to, query_stride, keys, values, key_stride, group, query_gain, key_gain;
  uint32_t angles, pairs, window;
  MirrorPlaces mirror;
  float scale, cap;
};

// Every offset fits, since no buffer is larger than the device's limit, which is 32 bits.
constexpr uint32_t u32(size_t value) {
  return static_cast<uint32_t>(value);
}

}  // namespace linnet::vulkan
