#include <algorithm>
#include <cmath>
#include <deque>
#include <numbers>
#include <numeric>

#include "harness.h"
#include "kernels/coded_tiles.h"
#include "kernels/head_codec.h"
#include "kernels/published_codes.h"

namespace linnet::testing {
namespace {

// Max's (1960) least squared errors for a unit Gaussian, by bits.
constexpr double kLeastError[] = {1, 0.3634, 0.1175, 0.03455, 0.0095};
constexpr CacheType kPackedTypes[] = {
    {}, {CacheKind::kCodes, 4, 3}, {CacheKind::kCodes, 3, 2}, {CacheKind::kCodes, 2, 4}};

Floats gaussian(size_t count, unsigned seed, float mean = 0) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal(mean);
  Floats values(count);
  for (float& value : values) value = normal(random);
  return values;
}

double dot(const float* a, const float* b, size_t count) {
  return std::inner_product(a, a + count, b, 0.0);
}

double mean_squared_error(const Floats& a, const Floats& b) {
  double sum = 0;
  for (size_t i = 0; i < a.size(); ++i) sum += std::pow(a[i] - b[i], 2);
  return sum / a.size();
}

class CacheCodes : public KernelTest {
 protected:
  using Tiles = std::deque<Guarded<uint8_t>>;

  // `keys` and `values` are [tokens][width], for whole tiles.
  static Tiles encode(const Kernels& kernels, CacheType type, size_t width, const Floats& keys,
                      const Floats& values) {
    const HeadCodec codec(kernels, type, width);
    Tiles tiles;
    for (size_t first = 0; first < keys.size(); first += kTileTokens * width) {
      uint8_t* tile =
          tiles.emplace_back(ByteList(tile_bytes(type, width), 0xFF), 1, GetParam().placement).data();
      const auto exact = guard(ByteList(tile_bytes(kF16Cache, width)));
      const bool coded = type.kind == CacheKind::kCodes;
      for (size_t slot = 0; slot < kTileTokens; ++slot)
        codec.store(&keys[first + slot * width], &values[first + slot * width], slot,
                    coded ? exact.data() : tile);
      if (coded) kernels.compress_tile({type, width}, exact.data(), tile);
    }
    return tiles;
  }

  static Floats decode(const Tiles& tiles, CacheType type, size_t width, bool keys) {
    Floats all(tiles.size() * kTileTokens * width);
    for (size_t token = 0; token < tiles.size() * kTileTokens; ++token) {
      (keys ? decode_coded_key : decode_coded_value)({type, width}, tiles[token / kTileTokens].data(),
                                                     token % kTileTokens, &all[token * width]);
    }
    return all;
  }

  // For each query, its weighted sum of values, its largest score and its sum of weights.
  static Floats attend(const Tiles& tiles, CacheType type, size_t width, const Floats& queries,
                       const std::vector<AttentionSpan::Visible>& seen) {
    const size_t stride = width + AttentionSpan::kExtraFloats;
    const auto guarded = guard(queries), out = guard(Floats(seen.size() * stride, kNan));
    AttentionSpan span = {{}, width, guarded.data(), seen.data(), seen.size(), out.data(), type};
    for (const auto& [first, end] : seen) {
      for (size_t tile = first / kTileTokens; tile * kTileTokens < end; ++tile)
        span.tiles[tile] = tiles[tile].data();
    }
    tier().attend_codes(span);
    Floats results;
    for (size_t row = 0; row < seen.size(); ++row)
      results.insert(results.end(), out.data() + row * stride, out.data() + row * stride + width + 2);
    return results;
  }
};
INSTANTIATE_TEST_SUITE_P(Tiers, CacheCodes, ::testing::ValuesIn(kernel_cases()),
                         ::testing::PrintToStringParamName());

TEST_P(CacheCodes, RotationKeepsDotProductsAndSpreadsAChannel) {
  const Kernels reference = scalar();
  for (const size_t size : {12, 33, 64, 80, 96, 128, 256, 512}) {
    const HeadCodec codec(tier(), {}, size);
    const size_t width = codec.width();
    const auto entered = [&](const HeadCodec& by, const Floats& in, const Floats& gain) {
      const auto out = guard(Floats(width, kNan));
      by.enter(guard(in).data(), gain.empty() ? nullptr : guard(as_bytes(gain)).data(), out.data());
      return out.values();
    };
    const Floats a = uniform(size), b = uniform(size), gain = uniform(size, 0.5f, 2);
    Floats turned = entered(codec, a, gain), scaled(width);
    for (size_t i = 0; i < size; ++i) scaled[i] = a[i] * gain[i];
    EXPECT_NEAR(dot(turned.data(), entered(codec, b, {}).data(), width), dot(scaled.data(), b.data(), size),
                1e-4);
    EXPECT_LT(mean_squared_error(turned, entered(HeadCodec(reference, {}, size), a, gain)), 1e-12) << size;
    codec.leave(turned.data());
    EXPECT_LT(mean_squared_error(turned, scaled), 1e-12) << size;

    Floats spike(size);
    spike[size / 2] = std::sqrt(width);
    for (const float value : entered(codec, spike, {})) EXPECT_LT(std::abs(value), 4.5) << size;
  }
}

// The scale that has no bias turns an error of e into e / (1 - e). Offsets cost nothing, since they are taken
// off.
TEST_P(CacheCodes, ErrorsAreJustUnderThoseOfTheBestGaussianCodes) {
  for (const uint8_t bits : {2, 3, 4}) {
    const CacheType type = {CacheKind::kCodes, bits, bits};
    const Floats keys = gaussian(256 * 128, 1, 20), values = gaussian(256 * 128, 2, bits == 2 ? 20 : 0);
    const Tiles tiles = encode(tier(), type, 128, keys, values);
    const double expected = kLeastError[bits] / (1 - kLeastError[bits]);
    EXPECT_NEAR(mean_squared_error(decode(tiles, type, 128, true), keys) / expected, 0.9, 0.1) << int{bits};
    const Floats decoded = decode(tiles, type, 128, false);
    EXPECT_NEAR(mean_squared_error(decoded, values) / expected, 0.9, 0.1) << int{bits};
    EXPECT_NEAR(
        dot(decoded.data(), values.data(), values.size()) / dot(values.data(), values.data(), values.size()),
        1, 1e-3);
  }
}

TEST_P(CacheCodes, Q8IsWithinHalfAStepDespiteAnOffset) {
  const Floats keys = uniform(64 * 96, 299, 301), values = uniform(64 * 96);
  const Tiles tiles = encode(tier(), {}, 96, keys, values);
  for (const bool of_keys : {true, false}) {
    std::vector<Expected> expected;
    for (const float value : of_keys ? keys : values)
      expected.push_back({value, (of_keys ? 2.2 : 1) * (0.5 / 127 + 0x1p-11)});
    EXPECT_TRUE(within_tolerance(decode(tiles, {}, 96, of_keys), expected));
  }
}

TEST_P(CacheCodes, AttentionIsSoftmaxOverTheDecodedVectors) {
  const std::vector<AttentionSpan::Visible> seen = {{0, 1},     {0, 33},   {0, 64},    {3, 40},
                                                    {200, 220}, {63, 129}, {255, 256}, {0, 256}};
  for (const CacheType type : kPackedTypes) {
    for (const size_t width : {32, 96}) {
      const Tiles tiles =
          encode(tier(), type, width, gaussian(256 * width, 1, 3), gaussian(256 * width, 2, 1));
      const Floats keys = decode(tiles, type, width, true), values = decode(tiles, type, width, false);
      Floats queries(seen.size() * width);  // Exact as int8.
      for (size_t i = 0; i < queries.size(); ++i)
        queries[i] = (i % width ? between(-127, 127) : 127) / 256.0f;
      std::vector<Expected> expected;
      for (size_t row = 0; row < seen.size(); ++row) {
        std::vector<double> weights;
        for (size_t token = seen[row].first; token < seen[row].end; ++token)
          weights.push_back(dot(&queries[row * width], &keys[token * width], width));
        const double largest = std::ranges::max(weights);
        for (double& weight : weights) weight = std::exp(weight - largest);
        for (size_t i = 0; i < width; ++i) {
          double sum = 0;
          for (size_t k = 0; k < weights.size(); ++k)
            sum += weights[k] * values[(seen[row].first + k) * width + i];
          // A weight is rounded to 1 / 127 of at most 1. Many are tiny, and so all round the same way.
          expected.push_back(
              {sum, 0.002 + 0.0025 * (weights.size() - 1) + 0.01 * std::sqrt(weights.size() - 1)});
        }
        const double total = std::reduce(weights.begin(), weights.end());
        expected.insert(expected.end(), {{largest, 1e-4}, {total, 3e-4 * total}});
      }
      EXPECT_TRUE(within_tolerance(attend(tiles, type, width, queries, seen), expected))
          << int{type.key_bits} << " bits, width " << width;
    }
  }
}

TEST_P(CacheCodes, AQueryGivesTheSameBitsWithAnyNeighbours) {
  for (const CacheType type : kPackedTypes) {
    const Tiles tiles = encode(tier(), type, 32, gaussian(192 * 32, 1), gaussian(192 * 32, 2));
    for (const uint32_t rows : {2, 3, 4, 5, 6, 17}) {
      const Floats queries = uniform(rows * 32);
      std::vector<AttentionSpan::Visible> seen;
      Floats alone;
      for (uint32_t row = 0; row < rows; ++row) {
        seen.push_back({60 + 3 * row, 126 + 2 * row});
        const Floats result =
            attend(tiles, type, 32, {&queries[row * 32], &queries[row * 32] + 32}, {seen.back()});
        alone.insert(alone.end(), result.begin(), result.end());
      }
      EXPECT_TRUE(same_bits(attend(tiles, type, 32, queries, seen), alone)) << rows << " queries";
    }
  }
}

TEST_P(CacheCodes, ZerosStayZeroAndNanReachesTheResult) {
  for (const CacheType type : kPackedTypes) {
    const Floats zeros(64 * 32);
    Floats poisoned = gaussian(64 * 32, 1);
    poisoned[5 * 32] = kNan;
    const auto first_result = [&](const Floats& keys, const Floats& values) {
      return attend(encode(tier(), type, 32, keys, values), type, 32, uniform(32), {{0, 64}})[0];
    };
    EXPECT_EQ(first_result(zeros, zeros), 0);
    EXPECT_TRUE(std::isnan(first_result(poisoned, zeros)));
    EXPECT_TRUE(std::isnan(first_result(zeros, poisoned)));
  }
}

struct Distortion {
  double squared_error, product_error, slope;  // For unit Gaussians, and divided by the width.
};

Distortion distortion_of(CacheKind kind, int bits) {
  constexpr size_t kWidth = 128, kVectors = 600;
  const Floats projection = qjl_projection(kWidth), queries = gaussian(kVectors * kWidth, 2);
  const PublishedCode code = {kind, bits, kWidth, projection.data()};
  const Floats vectors = gaussian(kVectors * kWidth, 1);
  Floats decoded(vectors.size());
  double product_error = 0;
  for (size_t first = 0; first < vectors.size(); first += kWidth) {
    const Guarded<uint8_t> record(ByteList(code.bytes(), 0xFF), 1, Placement::kAtEnd);
    code.encode(&vectors[first], record.data());
    code.decode(record.data(), &decoded[first]);
    product_error += std::pow(
        dot(&queries[first], &decoded[first], kWidth) - dot(&queries[first], &vectors[first], kWidth), 2);
  }
  return {mean_squared_error(decoded, vectors), product_error / vectors.size(),
          dot(decoded.data(), vectors.data(), vectors.size()) /
              dot(vectors.data(), vectors.data(), vectors.size())};
}

// arXiv 2504.19874, theorem 1. It shrinks dot products by its error.
TEST(PublishedCodes, TurboQuantHasItsPapersSquaredError) {
  for (const int bits : {2, 3, 4}) {
    const Distortion found = distortion_of(CacheKind::kTurbo, bits);
    EXPECT_NEAR(found.squared_error / kLeastError[bits], 1, 0.06) << bits;
    EXPECT_NEAR(found.slope, 1 - kLeastError[bits], 0.005) << bits;
  }
}

// Theorem 2: no bias, and pi / 2 times the squared error of one bit less.
TEST(PublishedCodes, QjlHasItsPapersProductError) {
  for (const int bits : {2, 3, 4}) {
    const Distortion found = distortion_of(CacheKind::kQjl, bits);
    EXPECT_NEAR(found.product_error / (std::numbers::pi / 2 * kLeastError[bits - 1]), 1, 0.15) << bits;
    EXPECT_NEAR(found.slope, 1, 0.01) << bits;
  }
}

// arXiv 2502.02617 gives the 3.875 bits. The error is that of its codebooks under its angles' densities.
TEST(PublishedCodes, PolarQuantHasItsPapersBitsAndError) {
  EXPECT_EQ((PublishedCode{CacheKind::kPolar, 4, 128, nullptr}.bytes()) * 8.0 / 128, 3.875);
  EXPECT_NEAR(distortion_of(CacheKind::kPolar, 4).squared_error, 0.032, 0.002);
}

}  // namespace
}  // namespace linnet::testing
