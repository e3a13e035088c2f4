#pragma once

// Weights of every type times float activations. Codes become floats only in registers.

#include "kernels/simd/codes.h"
#include "kernels/simd/float_product.h"

namespace linnet::simd {

template <typename S>
void multiply_float_panels(const MatmulTile& tile) {
  for (size_t unit = 0; unit < tile.units; ++unit) {
    for (size_t token = 0; token < tile.tokens; token += kProductRows) {
      const size_t rows = lesser(kProductRows, tile.tokens - token);
      alignas(64) float sums[kProductRows * kPanelRows];
      multiply<S, false>({reinterpret_cast<const float*>(tile.input + token * tile.input_stride),
                          tile.input_stride / 4, rows, tile.weights + unit * kPanelRows * tile.columns * 4,
                          kPanelRows, kPanelRows, tile.columns, sums, kPanelRows, false});
      for (size_t i = 0; i < rows * kPanelRows; i += S::kLanes) {
        emit<S>(tile, token + i / kPanelRows, unit * kPanelRows + i % kPanelRows,
                get<typename S::Float>(sums + i));
      }
    }
  }
}

template <typename S, WeightType kType>
LINNET_INLINE typename S::Float level_of(typename S::Int codes) {
  return to_float<S>(codes * kCoding<kType>.step - kCoding<kType>.zero);
}

template <typename S, WeightType kType, size_t kTokens>
[[gnu::noinline]] void multiply_coded_rows(const MatmulTile& tile, size_t unit, size_t row, size_t token) {
  using Float = typename S::Float;
  const uint8_t* panel = tile.weights + unit * kCoding<kType>.unit_bytes(tile.columns);
  const uint8_t* block = panel + kCoding<kType>.scale_bytes();
  const uint8_t* input = tile.input + token * tile.input_stride;
  Float sums[kTokens] = {};
  for (size_t first = 0; first < tile.columns;
       first += kBlockColumns, block += kCoding<kType>.block_bytes()) {
    prefetch_ahead<kCoding<kType>.block_bytes()>(block);
    typename S::Word quads[kBlockQuads];
    unroll<kBlockQuads>([&](auto quad) LINNET_LAMBDA {
      quads[quad] = quad_codes<S, kType, decltype(quad)::value>(block, row);
    });
    for (size_t group = 0; group < 2; ++group) {
      Float parts[kTokens][2] = {};
#pragma GCC unroll 1
      for (size_t quad = 8 * group; quad < 8 * group + 8; ++quad) {
        unroll<4>([&](size_t i) LINNET_LAMBDA {
          const Float levels =
              level_of<S, kType>(reinterpret_cast<typename S::Int>(quads[quad] >> (8 * i) & 255));
          unroll<kTokens>([&](size_t t) LINNET_LAMBDA {
            const auto x = load<float>(input + t * tile.input_stride + 4 * (first + 4 * quad + i));
            parts[t][i % 2] = S::fma(levels, splat<S>(x), parts[t][i % 2]);
          });
        });
      }
      const Float scales = to_float<S>(sub_scales<S, kType>(block, group, row));
      unroll<kTokens>([&](size_t t)
                          LINNET_LAMBDA { sums[t] = S::fma(parts[t][0] + parts[t][1], scales, sums[t]); });
    }
  }
  unroll<kTokens>([&](size_t t) LINNET_LAMBDA {
    emit<S>(tile, token + t, unit * kPanelRows + row, sums[t] * get<Float>(panel + 4 * row));
  });
}

template <typename S, WeightType kType, size_t kTokens>
[[gnu::noinline]] void multiply_table_row(const MatmulTile& tile, size_t unit, size_t token) {
  using Float = typename S::Float;
  const uint8_t* row = tile.weights + unit * kCoding<kType>.unit_bytes(tile.columns);
  const uint8_t* block = row + kCoding<kType>.scale_bytes();
  const uint8_t* input = tile.input + token * tile.input_stride;
  Float sums[kTokens][2] = {};
  for (size_t first = 0; first < tile.columns;
       first += kBlockColumns, block += kCoding<kType>.block_bytes()) {
    alignas(64) uint8_t codes[kBlockColumns];
    if constexpr (!kCoding<kType>.is_float()) {
      unroll<16 / S::kLanes>([&](auto part) LINNET_LAMBDA {
        constexpr size_t kColumn = decltype(part)::value * 4 * S::kLanes;
        put(codes + kColumn, row_codes<S, kType, kColumn>(block));
      });
    }
    unroll<kBlockColumns / S::kLanes>([&](size_t i) LINNET_LAMBDA {
      const size_t column = i * S::kLanes;
      const Float levels = kCoding<kType>.is_float() ? get<Float>(block + 4 * column)
                                                     : level_of<S, kType>(S::load_bytes(codes + column));
      unroll<kTokens>([&](size_t t) LINNET_LAMBDA {
        sums[t][i % 2] =
            S::fma(levels, get<Float>(input + t * tile.input_stride + 4 * (first + column)), sums[t][i % 2]);
      });
    });
  }
  const float scale = kCoding<kType>.is_float() ? 1 : load<float>(row);
  unroll<kTokens>([&](size_t t) LINNET_LAMBDA {
    emit_one(tile, token + t, unit, lane_sum(sums[t][0] + sums[t][1]) * scale);
  });
}

template <typename S, WeightType kType>
void matmul_float(const MatmulTile& tile) {
  if constexpr (kType == WeightType::kF32) {
    multiply_float_panels<S>(tile);
  } else {
    for (size_t unit = 0; unit < tile.units; ++unit) {
      const auto multiply_tokens = [&](size_t token, auto count) LINNET_LAMBDA {
        constexpr size_t kTokens = decltype(count)::value;
        if constexpr (kCoding<kType>.by_rows) {
          multiply_table_row<S, kType, kTokens>(tile, unit, token);
        } else {
          for (size_t row = 0; row < kPanelRows; row += S::kLanes)
            multiply_coded_rows<S, kType, kTokens>(tile, unit, row, token);
        }
      };
      size_t token = 0;
      for (; token + 4 <= tile.tokens; token += 4) multiply_tokens(token, Constant<4>());
      for (; token < tile.tokens; ++token) multiply_tokens(token, Constant<1>());
    }
  }
}

}  // namespace linnet::simd
