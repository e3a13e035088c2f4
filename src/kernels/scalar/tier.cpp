// The reference: plain loops that say what each kernel means. Every other tier is tested against it.

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/bytes.h"
#include "base/half.h"
#include "kernels/coded_tiles.h"
#include "kernels/head_codec.h"
#include "kernels/packing.h"
#include "kernels/scalar/groups.h"
#include "kernels/scalar/layers.h"
#include "kernels/tiers.h"

namespace linnet {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

void emit(const MatmulTile& tile, size_t token, size_t row, float value) {
  float& out = tile.out[token * tile.out_stride + row];
  out = tile.accumulate ? out + value : value;
}

template <WeightType kType>
void matmul_int8(const MatmulTile& tile) {
  auto* weights = reinterpret_cast<int8_t*>(tile.scratch);
  for (size_t row = 0; row < tile.units * kCoding<kType>.unit_rows(); ++row) {
    const uint8_t* unit =
        tile.weights + row / kCoding<kType>.unit_rows() * kCoding<kType>.unit_bytes(tile.columns);
    const size_t within = row % kCoding<kType>.unit_rows();
    for (size_t block = 0; block < tile.columns / kBlockColumns; ++block) {
      unpack_block_row(kCoding<kType>,
                       unit + kCoding<kType>.scale_bytes() + block * kCoding<kType>.block_bytes(), within,
                       weights + block * kBlockColumns);
    }
    for (size_t token = 0; token < tile.tokens; ++token) {
      const uint8_t* input = tile.input + token * tile.input_stride;
      int32_t sum = 0;
      for (size_t i = 0; i < tile.columns; ++i)
        sum += weights[i] * static_cast<int8_t>(input[Int8Row::kCodes + i]);
      const float scale = load<float>(unit + 4 * within) * load<float>(input + Int8Row::kScale);
      emit(tile, token, row, static_cast<float>(sum) * scale);
    }
  }
}

template <WeightType kType>
void matmul_float(const MatmulTile& tile) {
  auto* weights = reinterpret_cast<float*>(tile.scratch);
  for (size_t row = 0; row < tile.units * kCoding<kType>.unit_rows(); ++row) {
    read_row(kCoding<kType>, tile.weights, tile.columns, row, weights);
    for (size_t token = 0; token < tile.tokens; ++token) {
      const uint8_t* input = tile.input + token * tile.input_stride;
      double sum = 0;
      for (size_t i = 0; i < tile.columns; ++i) sum += double{weights[i]} * load<float>(input + 4 * i);
      emit(tile, token, row, static_cast<float>(sum));
    }
  }
}

void rotate_block(float* block) {
  for (size_t distance = 1; distance < kBlockColumns; distance *= 2) {
    for (size_t i = 0; i < kBlockColumns; ++i) {
      if (i & distance) continue;
      const float a = block[i], b = block[i + distance];
      block[i] = a + b;
      block[i + distance] = a - b;
    }
  }
  for (size_t i = 0; i < kBlockColumns; ++i) block[i] *= 0.125f;
}

void transform(const float* in, size_t count, const InputTransform& how, float* out) {
  float factor = 1;
  if (how.normalise) {
    double squares = 0;
    for (size_t i = 0; i < count; ++i) squares += double{in[i]} * in[i];
    factor = static_cast<float>(1 / std::sqrt(squares / count + how.epsilon));
  }
  for (size_t i = 0; i < count; ++i) {
    out[i] = in[i] * factor;
    if (how.gain) out[i] *= load<float>(how.gain + 4 * i);
    if (how.shift) out[i] -= load<float>(how.shift + 4 * i);
  }
  std::fill(out + count, out + round_up(count, kBlockColumns), 0.0f);
  for (size_t i = 0; how.rotate && i < count; i += kBlockColumns) rotate_block(out + i);
}

void quantize(const float* in, size_t columns, uint8_t* row) {
  float largest = 0;
  for (size_t i = 0; i < columns; ++i) {
    if (std::abs(in[i]) > largest || std::isnan(in[i])) largest = std::abs(in[i]);
  }
  const bool usable = largest > 1e-30f && largest < kInfinity;
  int32_t total = 0;
  for (size_t group = 0; group < columns / kGroupColumns; ++group) {
    int16_t sum = 0;
    for (size_t i = group * kGroupColumns; i < (group + 1) * kGroupColumns; ++i) {
      const auto code = static_cast<int8_t>(usable ? std::nearbyint(in[i] * (127 / largest)) : 0);
      store(row + Int8Row::kCodes + i, code);
      sum += code;
    }
    store(row + Int8Row::group_sums(columns) + 2 * group, sum);
    total += sum;
  }
  store(row + Int8Row::kScale, largest / 127);
  store(row + Int8Row::kSum, total);
}

void scale(const float* in, float factor, size_t count, float* out) {
  for (size_t i = 0; i < count; ++i) out[i] = in[i] * factor;
}

void scale_add(float* y, float a, const uint8_t* x, float b, size_t count) {
  for (size_t i = 0; i < count; ++i) y[i] = a * y[i] + b * load<float>(x + 4 * i);
}

void rope(const float* in, size_t head_size, const float* angles, size_t pairs, float scale, float* out) {
  for (size_t i = 0; i < pairs; ++i) {
    const float cosine = angles[i], sine = angles[pairs + i];
    out[i] = (in[i] * cosine - in[pairs + i] * sine) * scale;
    out[pairs + i] = (in[pairs + i] * cosine + in[i] * sine) * scale;
  }
  for (size_t i = 2 * pairs; i < head_size; ++i) out[i] = in[i] * scale;
}

void rotate_head(const float* in, size_t count, const HeadRotation& how, float* out) {
  constexpr size_t kBlock = HeadRotation::kBlock;
  const size_t blocks = divide_up(count, kBlock), width = blocks * kBlock;
  for (size_t i = 0; i < width; ++i)
    out[i] = i >= count ? 0 : how.gain ? in[i] * load<float>(how.gain + 4 * i) : in[i];
  for (size_t round = 0; round < 2; ++round) {
    const float* signs = how.signs + (how.inverse ? 1 - round : round) * width;
    float turned[kMaxHeadSize];
    for (size_t i = 0; i < width; ++i) turned[i] = how.inverse ? out[i] : out[i] * signs[i];
    for (size_t distance = 1; distance < kBlock; distance *= 2) {
      for (size_t i = 0; i < width; ++i) {
        if (!(i & distance))
          turned[i] += std::exchange(turned[i + distance], turned[i] - turned[i + distance]);
      }
    }
    for (size_t i = 0; i < width; ++i) {
      float sum = 0;
      for (size_t block = 0; block < blocks; ++block)
        sum += how.mixer[i / kBlock * blocks + block] * turned[block * kBlock + i % kBlock];
      out[i] = how.inverse ? sum * signs[i] : sum;
    }
  }
}

void subtract_halves(const float* in, const uint8_t* halves, size_t count, float* out) {
  for (size_t i = 0; i < count; ++i) out[i] = in[i] - half_to_float(load<uint16_t>(halves + 2 * i));
}

template <CacheKind kType>
void put(uint8_t* elements, size_t index, float value) {
  if constexpr (kType == CacheKind::kF32) {
    store(elements + 4 * index, value);
  } else {
    store(elements + 2 * index, float_to_half(value));
  }
}

template <CacheKind kType>
float get(const uint8_t* elements, size_t index) {
  return kType == CacheKind::kF32 ? load<float>(elements + 4 * index)
                                  : half_to_float(load<uint16_t>(elements + 2 * index));
}

template <CacheKind kType>
void cache_store(const float* key, const float* value, size_t head_size, size_t slot, uint8_t* tile) {
  const FloatTile shape = FloatTile::of(kType, head_size);
  for (size_t i = 0; i < head_size; ++i) {
    put<kType>(tile, i * kTileTokens + slot, key[i]);
    put<kType>(tile + shape.values_offset(), slot * shape.padded_head() + i, value[i]);
  }
}

template <CacheKind kType>
void attend(const AttentionSpan& span) {
  const FloatTile shape = FloatTile::of(kType, span.head_size);
  for (size_t row = 0; row < span.rows; ++row) {
    const auto [first, end] = span.visible[row];
    float weights[kSpanTokens];
    float largest = -kInfinity;
    for (size_t token = first; token < end; ++token) {
      double score = 0;
      for (size_t i = 0; i < span.head_size; ++i) {
        score += double{span.queries[row * span.head_size + i]} *
                 get<kType>(span.tiles[token / kTileTokens], i * kTileTokens + token % kTileTokens);
      }
      weights[token] = static_cast<float>(span.cap != 0 ? span.cap * std::tanh(score / span.cap) : score);
      largest = std::max(largest, weights[token]);
    }
    double total = 0;
    for (size_t token = first; token < end; ++token)
      total += weights[token] = std::exp(weights[token] - largest);
    float* result = span.results + row * (shape.padded_head() + AttentionSpan::kExtraFloats);
    for (size_t i = 0; i < shape.padded_head(); ++i) {
      double sum = 0;
      for (size_t token = first; token < end; ++token) {
        sum += double{weights[token]} * get<kType>(span.tiles[token / kTileTokens] + shape.values_offset(),
                                                   token % kTileTokens * shape.padded_head() + i);
      }
      result[i] = static_cast<float>(sum);
    }
    result[shape.padded_head() + AttentionSpan::kLargestScore] = largest;
    result[shape.padded_head() + AttentionSpan::kWeightSum] = static_cast<float>(total);
  }
}

bool bucket_maxima(const float* values, size_t count, size_t buckets, float* out) {
  std::fill_n(out, buckets, -kInfinity);
  for (size_t i = 0; i < count; ++i) {
    if (!(values[i] < kInfinity)) return false;
    out[i % buckets] = std::max(out[i % buckets], values[i]);
  }
  return true;
}

size_t select_at_least(const float* values, size_t count, float threshold, int32_t* indexes) {
  size_t found = 0;
  for (size_t i = 0; i < count; ++i) {
    if (values[i] >= threshold) indexes[found++] = static_cast<int32_t>(i);
  }
  return found;
}

float sum_exp(const float* values, size_t count, float largest, float scale) {
  double sum = 0;
  for (size_t i = 0; i < count; ++i) sum += std::exp((values[i] - largest) * scale);
  return static_cast<float>(sum);
}

void search_scales(const ScaleSearch& search) {
  const Coding& coding = search.coding;
  const auto top_code = static_cast<float>((1 << coding.bits) - 1);
  const float centre = static_cast<float>(coding.zero) / coding.step;
  for (size_t row = 0; row < kPanelRows; ++row) {
    float least = kInfinity;
    search.sub_scales[row] = 1;
    for (int stored = 0; stored < 1 << coding.sub_scale_bits; ++stored) {
      const int sub_scale = coding.lowest_sub_scale + stored;
      if (sub_scale == 0) continue;
      const float spacing = search.row_scales[row] * static_cast<float>(sub_scale * coding.step);
      float error = 0;
      for (size_t column = 0; column < search.columns; ++column) {
        const float exact = search.values[column * kPanelRows + row] / spacing + centre;
        const float miss = exact - std::nearbyint(std::clamp(exact, 0.0f, top_code));
        error += search.importance[column] * miss * miss;
      }
      if (error * spacing * spacing < least) {
        least = error * spacing * spacing;
        search.sub_scales[row] = static_cast<float>(sub_scale);
      }
    }
    search.errors[row] += least;
  }
}

template <WeightType kType>
void add_matmuls(Kernels& kernels) {
  kernels.matmul_float[static_cast<size_t>(kType)] = matmul_float<kType>;
  if constexpr (!kCoding<kType>.is_float() && !kCoding<kType>.is_grouped())
    kernels.matmul_int8[static_cast<size_t>(kType)] = matmul_int8<kType>;
}

}  // namespace

Kernels scalar_kernels() {
  Kernels kernels = {
      .name = "scalar",
      .transform = transform,
      .quantize = quantize,
      .scale = scale,
      .scale_add = scale_add,
      .rope = rope,
      .rotate_head = rotate_head,
      .subtract_halves = subtract_halves,
      .cache_store = {cache_store<CacheKind::kF32>, cache_store<CacheKind::kF16>},
      .attend = {attend<CacheKind::kF32>, attend<CacheKind::kF16>},
      .compress_tile = compress_tile,
      .attend_codes = attend_by_decoding,
      .bucket_maxima = bucket_maxima,
      .select_at_least = select_at_least,
      .sum_exp = sum_exp,
      .search_scales = search_scales,
  };
  [&]<size_t... kTypes>(std::index_sequence<kTypes...>) {
    (add_matmuls<static_cast<WeightType>(kTypes)>(kernels), ...);
  }(std::make_index_sequence<kWeightTypes>());
  add_scalar_groups(kernels);
  add_scalar_layers(kernels);
  return kernels;
}

}  // namespace linnet
