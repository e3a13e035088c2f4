#pragma once

// Attention that reads a CodedTile packed. Queries and softmax weights become int8, and both products are
// integer dot products with a lane for each token or dimension.
//
// A tier's `Dot` gives: kRows, how many queries fit in registers; offset(bits), which it wants added to
// levels; look_up(table, indexes), for 16 bytes; and add<bits, quad>(sums, levels, x), which adds to each
// lane the products of its four levels with x[4 * quad...].

#include "kernels/simd/attention.h"
#include "kernels/simd/elementwise.h"

namespace linnet::simd {

// From a nibble to the level of the code that starts at its bit kShift, repeated for the widest vector.
template <int kBits, int kShift, int kOffset>
inline constexpr auto kLevelTable = [] {
  struct {
    uint8_t bytes[64];
  } table = {};
  for (int i = 0; i < 64; ++i)
    table.bytes[i] = kCodeLevels[kBits - 2][i % 16 >> kShift & ((1 << kBits) - 1)] + kOffset;
  return table;
}();

// One vector's worth of quad kQuad. `rows` points into the strip's first line.
template <typename S, typename Dot, int kBits, size_t kQuad>
LINNET_INLINE typename S::Word strip_levels(const uint8_t* rows) {
  using Word = typename S::Word;
  const auto line = [&](size_t index)
                        LINNET_LAMBDA { return get<Word>(rows + index * CodedTile::kLineBytes); };
  if constexpr (kBits == 8) {
    return line(kQuad) ^ Dot::offset(8) * 0x01010101u;
  } else {
    constexpr size_t kNibble = kBits == 2 ? kQuad / 2 : kQuad;
    constexpr uint32_t kTopBits = 0x88888888;
    const Word nibbles = kBits == 3 && kQuad >= 6 ? (line(0) & kTopBits) >> 3 | (line(1) & kTopBits) >> 2 |
                                                        (line(2) & kTopBits) >> 1
                                                  : line(kNibble / 2);
    return Dot::look_up(
        get<Word>(kLevelTable < kBits, kBits == 2 ? kQuad % 2 * 2 : 0, Dot::offset(kBits) >.bytes),
        nibbles >> kNibble % 2 * 4 & 0x0F0F0F0F);
  }
}

// sums[input][row] = inputs[input] . (matrix[row] + offset)
struct CodeProduct {
  static constexpr size_t kInputStride = Int8Row::bytes(kMaxHeadSize), kSumStride = kMaxHeadSize + 16;

  const uint8_t* matrix;
  size_t rows, columns;   // Multiples of 32.
  const uint8_t* inputs;  // Int8Rows.
  int32_t* sums;
};

template <typename S, typename Dot, int kBits, size_t kInputs>
[[gnu::noinline]] void multiply_codes(const CodeProduct& product) {
  constexpr size_t kStripBytes = kBits * CodedTile::kLineBytes;
  const size_t rows = product.rows, columns = product.columns;
  const size_t panel_bytes = columns / CodedTile::kStripColumns * kStripBytes;
  for (size_t row = 0; row < rows; row += 2 * S::kLanes) {
    const uint8_t* strip =
        product.matrix + row / CodedTile::kStripRows * panel_bytes + row % CodedTile::kStripRows * 4;
    const size_t second = S::kLanes == CodedTile::kStripRows ? panel_bytes : 4 * S::kLanes;
    const uint8_t* x = product.inputs + Int8Row::kCodes;
    typename S::Word sums[kInputs][2] = {};
    for (size_t column = 0; column < columns;
         column += CodedTile::kStripColumns, strip += kStripBytes, x += CodedTile::kStripColumns) {
      unroll<2 * 8>([&](auto step) LINNET_LAMBDA {
        constexpr size_t kQuad = decltype(step)::value / 2, kVector = decltype(step)::value % 2;
        const auto levels = strip_levels<S, Dot, kBits, kQuad>(strip + kVector * second);
        unroll<kInputs>([&](size_t i) LINNET_LAMBDA {
          sums[i][kVector] =
              Dot::template add<kBits, kQuad>(sums[i][kVector], levels, x + i * CodeProduct::kInputStride);
        });
      });
    }
    unroll<2 * kInputs>([&](size_t i) LINNET_LAMBDA {
      put(product.sums + i / 2 * CodeProduct::kSumStride + row + i % 2 * S::kLanes, sums[i / 2][i % 2]);
    });
  }
}

// Up to Dot::kRows queries, over one span.
template <typename S, typename Dot>
class CodedAttention {
 public:
  static void attend(const AttentionSpan& span) {
    for (size_t row = 0; row < span.rows; row += Dot::kRows) CodedAttention(span, row).run();
  }

 private:
  using Float = typename S::Float;
  using Int = typename S::Int;
  using Word = typename S::Word;
  static constexpr float kLog2E = 1.44269504f;
  static constexpr size_t kTileVectors = kTileTokens / S::kLanes;

  LINNET_INLINE CodedAttention(const AttentionSpan& span, size_t row)
      : span_(span),
        shape_{span.type, span.head_size},
        row_(row),
        rows_(lesser(Dot::kRows, span.rows - row)) {}

  LINNET_INLINE const float* query(size_t i) const { return span_.queries + (row_ + i) * shape_.width; }
  LINNET_INLINE float* result(size_t i) const {
    return span_.results + (row_ + i) * (shape_.width + AttentionSpan::kExtraFloats);
  }

  // Scores are kept as powers of two.
  LINNET_INLINE void run() {
    size_t first = kSpanTokens, end = 0;
    for (size_t i = 0; i < rows_; ++i) {
      first = lesser(first, span_.visible[row_ + i].first / kTileTokens * kTileTokens);
      end = greater(end, span_.visible[row_ + i].end);
      quantize_inline<S>(query(i), shape_.width, inputs_[i]);
      for (size_t at = 0; at < shape_.width; at += S::kLanes) put(result(i) + at, Float{});
      largest_[i] = splat<S>(-kInfinity);
      weight_sums_[i] = excesses_[i] = Float{};
    }
    for (size_t at = first; at < end; at += kTileTokens) {
      if (const uint8_t* tile = span_.tiles[at / kTileTokens]) score(tile, at, at + kTileTokens < end);
    }
    for (size_t i = 0; i < rows_; ++i) largest_[i] = splat<S>(lane_max(largest_[i]));
    for (size_t at = first; at < end; at += kTileTokens) {
      if (const uint8_t* tile = span_.tiles[at / kTileTokens]) add_values(tile, at);
    }
    for (size_t i = 0; i < rows_; ++i) {
      const float excess = Dot::offset(shape_.type.value_bits) * lane_sum(excesses_[i]);
      for (size_t at = 0; at < shape_.width; at += S::kLanes)
        put(result(i) + at, get<Float>(result(i) + at) - excess);
      result(i)[shape_.width + AttentionSpan::kLargestScore] = largest_[i][0] / kLog2E;
      result(i)[shape_.width + AttentionSpan::kWeightSum] = lane_sum(weight_sums_[i]);
    }
  }

  // 2^x to 1 part in 9,000, which is plenty for 7-bit weights. `x` is at most 0, and -infinity gives 0.
  LINNET_INLINE static Float rough_exp2(Float x) {
    constexpr float kRounder = 0x1.8p23f + 127;  // Adding it leaves the biased exponent in the low bits.
    const Float bounded = S::max(splat<S>(-127), x), shifted = bounded + kRounder;
    const Float r = bounded - (shifted - kRounder);
    const Float series =
        S::fma(S::fma(S::fma(splat<S>(0.05500893f), r, splat<S>(0.24221096f)), r, splat<S>(0.69328293f)), r,
               splat<S>(1));
    return series * reinterpret_cast<Float>(reinterpret_cast<Word>(shifted) << 23);
  }

  void multiply(int bits, const uint8_t* matrix, size_t rows, size_t columns) {
    with_constant<Dot::kRows>(rows_, [&](auto count) LINNET_LAMBDA {
      constexpr size_t kInputs = decltype(count)::value;
      (bits == 8   ? multiply_codes<S, Dot, 8, kInputs>
       : bits == 4 ? multiply_codes<S, Dot, 4, kInputs>
       : bits == 3 ? multiply_codes<S, Dot, 3, kInputs>
                   : multiply_codes<S, Dot, 2, kInputs>)({matrix, rows, columns, inputs_[0], sums_[0]});
    });
  }

  LINNET_INLINE static void prefetch_bytes(const uint8_t* bytes, size_t first, size_t end) {
    for (size_t at = first; bytes && at < end; at += 64) __builtin_prefetch(bytes + at, 0, 2);
  }

  LINNET_INLINE void score(const uint8_t* tile, size_t at, bool has_next) {
    // Tiles lie in different pages, so no hardware prefetcher finds the next. Later queries find it cached.
    if (row_ == 0) {
      const uint8_t* next = has_next ? span_.tiles[at / kTileTokens + 1] : nullptr;
      prefetch_bytes(next, 0, shape_.values());
      prefetch_bytes(next, shape_.key_scales(), shape_.value_centre());
      prefetch_bytes(tile, shape_.values(), shape_.key_scales());
    }
    const int bits = shape_.type.key_bits;
    multiply(bits, tile, kTileTokens, shape_.width);
    Float scales[kTileVectors];
    load_scales(tile + shape_.key_scales(), kLog2E / top_level(bits), scales);
    const size_t width = shape_.width;
    const uint8_t* centre = tile + shape_.key_centre();
    const float cap = span_.cap * kLog2E;
    for (size_t i = 0; i < rows_; ++i) {
      const float* floats = query(i);
      Float products = {};
      for (size_t k = 0; k < width; k += S::kLanes)
        products = S::fma(get<Float>(floats + k), S::load_halves(centre + 2 * k), products);
      const Float base = splat<S>(lane_sum(products) * kLog2E);
      const auto step = load<float>(inputs_[i] + Int8Row::kScale);
      const int32_t excess = Dot::offset(bits) * load<int32_t>(inputs_[i] + Int8Row::kSum);
      const AttentionSpan::Visible visible = span_.visible[row_ + i];
      const bool sees_all = at >= visible.first && at + kTileTokens <= visible.end;
      Float largest = largest_[i];
      unroll<kTileVectors>([&](size_t v) LINNET_LAMBDA {
        Float score =
            S::fma(to_float<S>(get<Int>(sums_[i] + v * S::kLanes) - excess), scales[v] * step, base);
        if (cap != 0) [[unlikely]]
          score = capped<S>(score, cap);
        if (!sees_all) [[unlikely]]
          score = mask_scores<S>(score, at + v * S::kLanes, visible);
        put(scores_[i] + at + v * S::kLanes, score);
        largest = S::max(score, largest);
      });
      largest_[i] = largest;
    }
  }

  LINNET_INLINE static void load_scales(const uint8_t* halves, float factor, Float* scales) {
    unroll<kTileVectors>(
        [&](size_t v) LINNET_LAMBDA { scales[v] = S::load_halves(halves + 2 * v * S::kLanes) * factor; });
  }

  // A tile that a query does not see has a step of 0, and so changes none of its sums.
  LINNET_INLINE void add_values(const uint8_t* tile, size_t at) {
    const int bits = shape_.type.value_bits;
    const size_t width = shape_.width, rows = rows_;
    Float scales[kTileVectors], tile_weights[Dot::kRows];
    load_scales(tile + shape_.value_scales(), 1.0f / top_level(bits), scales);
    // Short loops, so that one query's long chain of steps overlaps the next's.
    float steps[Dot::kRows];
    for (size_t i = 0; i < rows; ++i) {
      const Float largest = largest_[i];
      Float sum = {};
      Word peaks = {};  // Compared as unsigned integers, NaN is the largest of all.
      unroll<kTileVectors>([&](size_t v) LINNET_LAMBDA {
        float* score = scores_[i] + at + v * S::kLanes;
        const Float weight = rough_exp2(get<Float>(score) - largest);
        const auto scaled = reinterpret_cast<Word>(weight * scales[v]);
        put(score, scaled);
        sum += weight;
        peaks = scaled > peaks ? scaled : peaks;
      });
      weight_sums_[i] += tile_weights[i] = sum;
      const auto peak = __builtin_bit_cast(float, lane_max(peaks));
      steps[i] = peak <= 1e-30f ? 0 : peak * (1.0f / 127);
    }
    for (size_t i = 0; i < rows; ++i) {
      const float factor = steps[i] > 0 ? 1 / steps[i] : 0;
      Int total = {};
      unroll<kTileVectors>([&](size_t v) LINNET_LAMBDA {
        const Int codes = S::round(get<Float>(scores_[i] + at + v * S::kLanes) * factor);
        S::store_bytes(inputs_[i] + Int8Row::kCodes + v * S::kLanes, codes);
        total = reinterpret_cast<Int>(reinterpret_cast<Word>(total) + reinterpret_cast<Word>(codes));
      });
      if (Dot::offset(bits) != 0) excesses_[i] = S::fma(to_float<S>(total), splat<S>(steps[i]), excesses_[i]);
    }
    multiply(bits, tile + shape_.values(), width, kTileTokens);
    for (size_t i = 0; i < rows; ++i) {
      float* out = result(i);
      const Float step = splat<S>(steps[i]);
      for (size_t k = 0; k < width; k += S::kLanes)
        put(out + k, S::fma(to_float<S>(get<Int>(sums_[i] + k)), step, get<Float>(out + k)));
      if (!shape_.centres_values()) continue;
      const Float weight = splat<S>(lane_sum(tile_weights[i]));
      for (size_t k = 0; k < width; k += S::kLanes)
        put(out + k,
            S::fma(S::load_halves(tile + shape_.value_centre() + 2 * k), weight, get<Float>(out + k)));
    }
  }

  const AttentionSpan& span_;
  const CodedTile shape_;
  const size_t row_, rows_;
  alignas(
      64) uint8_t inputs_[Dot::kRows][CodeProduct::kInputStride];  // The queries, and then a tile's weights.
  alignas(64) int32_t sums_[Dot::kRows][CodeProduct::kSumStride];
  alignas(64) float scores_[Dot::kRows][kSpanTokens + 16];
  // Their lanes are combined once for the span. An excess is what a level of 1 adds to a result.
  Float largest_[Dot::kRows], weight_sums_[Dot::kRows], excesses_[Dot::kRows];
};

}  // namespace linnet::simd
