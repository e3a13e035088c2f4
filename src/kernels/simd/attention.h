#pragma once

#include "kernels/simd/activations.h"
#include "kernels/simd/float_product.h"

namespace linnet::simd {

template <typename S, CacheKind kType>
void cache_store(const float* key, const float* value, size_t head_size, size_t slot, uint8_t* tile) {
  const FloatTile shape = FloatTile::of(kType, head_size);
  constexpr size_t kElement = FloatTile::of(kType, 0).element_bytes;
  const auto convert = [&](const float* from, size_t i, uint8_t* to) LINNET_LAMBDA {
    const auto floats = get_some<S>(from + i, head_size - i);
    if constexpr (kType == CacheKind::kF32) {
      put(to, floats);
    } else {
      S::store_halves(to, S::min(splat<S>(65504), S::max(splat<S>(-65504), floats)));
    }
  };
  uint8_t keys[kMaxHeadSize * kElement];
  for (size_t i = 0; i < head_size; i += S::kLanes) {
    convert(key, i, keys + i * kElement);
    convert(value, i, tile + shape.values_offset() + (slot * shape.padded_head() + i) * kElement);
  }
  for (size_t i = 0; i < head_size; ++i) {
    std::memcpy(tile + (i * kTileTokens + slot) * kElement, keys + i * kElement, kElement);
  }
}

// The scores of the slots from `first` on, with -infinity for those that the query does not see.
template <typename S>
LINNET_INLINE typename S::Float mask_scores(typename S::Float scores, size_t first,
                                            AttentionSpan::Visible visible) {
  const auto slots = lane_indexes<S>() + static_cast<int32_t>(first);
  const auto seen =
      (slots >= static_cast<int32_t>(visible.first)) & (slots < static_cast<int32_t>(visible.end));
  return seen ? scores : splat<S>(-kInfinity);
}

// Turns scores [first, end) into weights, with zero for those that the query does not see. Those zeros change
// no sum, which is why a query's result does not depend on its neighbours.
template <typename S>
LINNET_INLINE void weigh_scores(float* scores, size_t first, size_t end, AttentionSpan::Visible visible,
                                float cap, float* extras) {
  using Float = typename S::Float;
  Float largest = splat<S>(-kInfinity);
  for (size_t i = first; i < end; i += S::kLanes) {
    Float score = get<Float>(scores + i);
    if (cap != 0 || i < visible.first || i + S::kLanes > visible.end) {
      score = mask_scores<S>(cap != 0 ? capped<S>(score, cap) : score, i, visible);
      put(scores + i, score);
    }
    largest = S::max(score, largest);
  }
  const float top = lane_max(largest);
  Float sums = {};
  for (size_t i = first; i < end; i += S::kLanes) {
    const Float weights = exp<S>(get<Float>(scores + i) - top);
    put(scores + i, weights);
    sums += weights;
  }
  extras[AttentionSpan::kLargestScore] = top;
  extras[AttentionSpan::kWeightSum] = lane_sum(sums);
}

template <typename S, CacheKind kType>
void attend(const AttentionSpan& span) {
  constexpr bool kHalves = kType == CacheKind::kF16;
  const FloatTile shape = FloatTile::of(kType, span.head_size);
  const size_t padded = shape.padded_head(), result_stride = padded + AttentionSpan::kExtraFloats;
  alignas(64) float scores[kProductRows * kSpanTokens];
  for (size_t row = 0; row < span.rows; row += kProductRows) {
    const size_t rows = lesser(kProductRows, span.rows - row);
    size_t first = kSpanTokens, end = 0;
    for (size_t i = row; i < row + rows; ++i) {
      first = lesser(first, span.visible[i].first / kTileTokens * kTileTokens);
      end = greater(end, span.visible[i].end);
    }
    float* results = span.results + row * result_stride;
    for (size_t at = first; at < end; at += kTileTokens) {
      if (!span.tiles[at / kTileTokens]) continue;
      multiply<S, kHalves>({span.queries + row * span.head_size, span.head_size, rows,
                            span.tiles[at / kTileTokens], kTileTokens,
                            lesser(kTileTokens, round_up(end - at, 16)), span.head_size, scores + at,
                            kSpanTokens, false});
    }
    for (size_t i = 0; i < rows; ++i) {
      weigh_scores<S>(scores + i * kSpanTokens, first, end, span.visible[row + i], span.cap,
                      results + i * result_stride + padded);
    }
    for (size_t at = first; at < end; at += kTileTokens) {
      if (!span.tiles[at / kTileTokens]) continue;
      multiply<S, kHalves>({scores + at, kSpanTokens, rows,
                            span.tiles[at / kTileTokens] + shape.values_offset(), padded, padded,
                            lesser(kTileTokens, end - at), results, result_stride, at != first});
    }
  }
}

}  // namespace linnet::simd
