#include "kernels/head_codec.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>
#include <utility>

#include "base/mix.h"
#include "kernels/coded_tiles.h"
#include "kernels/published_codes.h"

namespace linnet {
namespace {

void decode_token(const AttentionSpan& span, size_t token, bool is_key, float* out) {
  const uint8_t* tile = span.tiles[token / kTileTokens];
  const size_t slot = token % kTileTokens, width = span.head_size;
  if (!span.type.is_published())
    return (is_key ? decode_coded_key : decode_coded_value)({span.type, width}, tile, slot, out);
  const uint8_t* record = tile + slot * published_token_bytes(span.type, width);
  const PublishedCode keys = PublishedCode::of_keys(span.type, width, span.projection);
  if (is_key) return keys.decode(record, out);
  PublishedCode::of_values(span.type, width).decode(record + keys.bytes(), out);
}

constexpr size_t kDecodingRows = 16;  // Queries that share one decoding of each token.

void attend_some_by_decoding(const AttentionSpan& span, size_t first_row, size_t rows) {
  const size_t width = span.head_size, stride = width + AttentionSpan::kExtraFloats;
  const AttentionSpan::Visible* visible = span.visible + first_row;
  const auto for_each_seen = [&](bool is_key, const auto& use) {
    for (size_t token = 0; token < kSpanTokens; ++token) {
      float vector[kMaxHeadSize];
      bool decoded = false;
      for (size_t row = 0; row < rows; ++row) {
        if (token < visible[row].first || token >= visible[row].end) continue;
        if (!std::exchange(decoded, true)) decode_token(span, token, is_key, vector);
        use(row, token, vector);
      }
    }
  };
  float weights[kDecodingRows][kSpanTokens];
  for_each_seen(true, [&](size_t row, size_t token, const float* key) {
    const float* query = span.queries + (first_row + row) * width;
    float sums[4] = {};
    for (size_t first = 0; first < width; first += 4) {
      for (size_t i = 0; i < 4; ++i) sums[i] += query[first + i] * key[first + i];
    }
    const float score = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    weights[row][token] = span.cap != 0 ? span.cap * std::tanh(score / span.cap) : score;
  });
  float* results = span.results + first_row * stride;
  std::fill_n(results, rows * stride, 0.0f);
  for (size_t row = 0; row < rows; ++row) {
    const std::span seen(weights[row] + visible[row].first, weights[row] + visible[row].end);
    float* extras = results + row * stride + width;
    const float largest = extras[AttentionSpan::kLargestScore] = std::ranges::max(seen);
    for (float& weight : seen) extras[AttentionSpan::kWeightSum] += weight = std::exp(weight - largest);
  }
  for_each_seen(false, [&](size_t row, size_t token, const float* value) {
    add_scaled(results + row * stride, weights[row][token], value, width);
  });
}

}  // namespace

size_t tile_bytes(CacheType type, size_t width) {
  if (type.is_float()) return FloatTile::of(type.kind, width).bytes();
  if (type.is_published()) return kTileTokens * published_token_bytes(type, width);
  return CodedTile{type, width}.bytes();
}

void attend_by_decoding(const AttentionSpan& span) {
  for (size_t row = 0; row < span.rows; row += kDecodingRows)
    attend_some_by_decoding(span, row, std::min(kDecodingRows, span.rows - row));
}

HeadCodec::HeadCodec(const Kernels& kernels, CacheType type, size_t head_size)
    : kernels_(&kernels), type_(type), head_size_(head_size), width_(type.width(head_size)) {
  if (type.is_float()) return;
  for (size_t i = 0; i < 2 * width_; ++i) signs_.push_back(mix_bits(i) & 1 ? -1 : 1);
  // Hartley's transform is orthogonal and symmetric at any size, where Hadamard's needs a power of two.
  const size_t blocks = width_ / HeadRotation::kBlock;
  for (size_t i = 0; i < blocks * blocks; ++i) {
    const size_t turn = i / blocks * (i % blocks);
    const double angle = 2 * std::numbers::pi * static_cast<double>(turn) / static_cast<double>(blocks);
    mixer_.push_back(static_cast<float>((std::cos(angle) + std::sin(angle)) / std::sqrt(width_)));
  }
  if (type.kind == CacheKind::kQjl) projection_ = qjl_projection(width_);
}

void HeadCodec::enter(const float* in, const uint8_t* gain, float* out) const {
  if (type_.is_float()) {
    if (in != out) std::copy_n(in, head_size_, out);
    return;
  }
  kernels_->rotate_head(in, head_size_, {type_.is_published() ? nullptr : gain, signs_.data(), mixer_.data()},
                        out);
}

void HeadCodec::leave(float* vector) const {
  if (!type_.is_float())
    kernels_->rotate_head(vector, width_, {nullptr, signs_.data(), mixer_.data(), true}, vector);
}

void HeadCodec::store(const float* key, const float* value, size_t slot, uint8_t* tile) const {
  if (type_.kind == CacheKind::kQ8) return store_q8(*kernels_, key, value, width_, slot, tile);
  if (!type_.is_published()) {
    const CacheKind kind = type_.is_float() ? type_.kind : CacheKind::kF16;
    return kernels_->cache_store[static_cast<size_t>(kind)](key, value, width_, slot, tile);
  }
  uint8_t* record = tile + slot * published_token_bytes(type_, width_);
  const PublishedCode keys = PublishedCode::of_keys(type_, width_, projection_.data());
  keys.encode(key, record);
  PublishedCode::of_values(type_, width_).encode(value, record + keys.bytes());
}

void HeadCodec::attend(AttentionSpan& span, bool exact) const {
  span.type = exact ? kF16Cache : type_;
  span.head_size = width_;
  span.projection = projection_.data();
  if (span.type.is_float()) return kernels_->attend[static_cast<size_t>(span.type.kind)](span);
  (span.type.is_published() ? attend_by_decoding : kernels_->attend_codes)(span);
}

}  // namespace linnet
