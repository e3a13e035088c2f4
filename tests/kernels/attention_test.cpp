#include <algorithm>
#include <cmath>
#include <deque>

#include "base/bytes.h"
#include "base/half.h"
#include "harness.h"

namespace linnet::testing {
namespace {

using Visible = AttentionSpan::Visible;

constexpr CacheKind kTypes[] = {CacheKind::kF32, CacheKind::kF16};

// From IEEE 754: exact values, ties to even, and subnormals. Past the range, Linnet clamps.
constexpr std::pair<float, uint16_t> kExactHalves[] = {
    {0.0f, 0x0000},  {-0.0f, 0x8000},    {1, 0x3C00},        {-2, 0xC000},           {0x1.554p-2f, 0x3555},
    {65504, 0x7BFF}, {0x1p-14f, 0x0400}, {0x1p-24f, 0x0001}, {0x1.ff8p-15f, 0x03FF},
};
constexpr std::pair<float, uint16_t> kRoundedHalves[] = {
    {0x1.002p0f, 0x3C00},   {0x1.006p0f, 0x3C02}, {0x1.002002p0f, 0x3C01},
    {0x1.ffep0f, 0x4000},   {0x1p-25f, 0x0000},   {0x1.8p-24f, 0x0002},
    {0x1.ffcp-15f, 0x0400}, {65520, 0x7BFF},      {-200'000, 0xFBFF},
};

TEST(Half, KnownValues) {
  for (const auto& [value, half] : kExactHalves) {
    EXPECT_EQ(float_to_half(value), half);
    EXPECT_TRUE(same_bits({half_to_float(half)}, {value}));
  }
  for (const auto& [value, half] : kRoundedHalves) EXPECT_EQ(float_to_half(value), half) << value;
  EXPECT_EQ(half_to_float(0xFC00), -kInfinity);
  EXPECT_TRUE(std::isnan(half_to_float(float_to_half(kNan))));
}

// One span of one head. Its numbers are multiples of 1/512, which both cache types hold exactly.
struct Head {
  CacheKind type;
  size_t size;
  Floats keys, values;  // [256][size]
  std::deque<Guarded<uint8_t>> tiles;

  size_t padded() const { return round_up(size, 16); }
};

// For each query: the weighted sum of values, padded, then the largest score and the sum of weights.
std::vector<Expected> exact_attention(const Head& head, const Floats& queries,
                                      const std::vector<Visible>& seen) {
  std::vector<Expected> expected;
  for (size_t row = 0; row < seen.size(); ++row) {
    const auto [first, end] = seen[row];
    const float* query = &queries[row * head.size];
    double scores[kSpanTokens], magnitude = 0;
    for (size_t token = first; token < end; ++token) {
      const float* key = &head.keys[token * head.size];
      scores[token] = 0;
      for (size_t i = 0; i < head.size; ++i) scores[token] += double{query[i]} * key[i];
    }
    for (size_t i = 0; i < head.size; ++i) magnitude += std::abs(query[i]);
    const double largest = *std::max_element(scores + first, scores + end);
    const double slack = kEpsilon * (2 * magnitude + 8);  // Of a score, and so of a weight's ratio.
    std::vector<Expected> sums(head.padded());
    double total = 0;
    for (size_t token = first; token < end; ++token) {
      const double weight = std::exp(scores[token] - largest);
      const float* value = &head.values[token * head.size];
      Expected* sum = sums.data();
      for (size_t i = 0; i < head.size; ++i) sum[i].value += weight * value[i];
      total += weight;
    }
    for (size_t i = 0; i < head.size; ++i) sums[i].tolerance = slack * total;
    expected.insert(expected.end(), sums.begin(), sums.end());
    expected.insert(expected.end(), {{largest, slack}, {total, slack * total}});
  }
  return expected;
}

class Attention : public KernelTest {
 protected:
  Head random_head(CacheKind type, size_t size) {
    Head head = {type, size, Floats(kSpanTokens * size), Floats(kSpanTokens * size)};
    for (float& key : head.keys) key = between(-512, 512) / 512.0f;
    for (float& value : head.values) value = between(-512, 512) / 512.0f;
    for (size_t token = 0; token < kSpanTokens; ++token) {
      if (token % 64 == 0)
        head.tiles.emplace_back(ByteList(FloatTile::of(type, size).bytes()), 1, GetParam().placement);
      store_token(head, token);
    }
    return head;
  }

  static void store_token(const Head& head, size_t token) {
    tier().cache_store[static_cast<size_t>(head.type)](&head.keys[token * head.size],
                                                       &head.values[token * head.size], head.size, token % 64,
                                                       head.tiles[token / 64].data());
  }

  static Floats attend(const Kernels& kernels, const Head& head, const Floats& queries,
                       const std::vector<Visible>& seen) {
    const size_t stride = head.padded() + AttentionSpan::kExtraFloats;
    const auto guarded_queries = guard(queries), out = guard(Floats(seen.size() * stride, kNan));
    const auto visible = guard(seen);
    AttentionSpan span = {{}, head.size, guarded_queries.data(), visible.data(), seen.size(), out.data()};
    for (const auto& [first, end] : seen) {
      for (size_t tile = first / 64; tile * 64 < end; ++tile) span.tiles[tile] = head.tiles[tile].data();
    }
    kernels.attend[static_cast<size_t>(head.type)](span);
    Floats results;
    for (size_t row = 0; row < seen.size(); ++row)
      results.insert(results.end(), out.data() + row * stride, out.data() + row * stride + head.padded() + 2);
    return results;
  }
};
INSTANTIATE_TEST_SUITE_P(Tiers, Attention, ::testing::ValuesIn(kernel_cases()),
                         ::testing::PrintToStringParamName());

TEST_P(Attention, CacheStoreWritesOneSlotAsTheScalarTierDoes) {
  for (const CacheKind type : kTypes) {
    for (const size_t size : {2, 12, 31, 32, 33, 64, 512}) {
      for (const size_t slot : {0, 37, 63}) {
        const Floats key = uniform(size, -70'000, 70'000), value = uniform(size, -1e-4f, 1e-4f);
        ByteList reference(FloatTile::of(type, size).bytes());
        const auto tile = guard(reference);
        const auto index = static_cast<size_t>(type);
        tier().cache_store[index](guard(key).data(), guard(value).data(), size, slot, tile.data());
        scalar().cache_store[index](key.data(), value.data(), size, slot, reference.data());
        EXPECT_TRUE(tile.values() == reference) << "size " << size << ", slot " << slot;
      }
    }
  }
}

TEST_P(Attention, CacheStoreRoundsHalvesAndKeepsNan) {
  const auto tile = guard(ByteList(FloatTile::of(CacheKind::kF16, 1).bytes()));
  const auto stored = [&](float value) {
    tier().cache_store[static_cast<size_t>(CacheKind::kF16)](&value, &value, 1, 3, tile.data());
    const auto key = load<uint16_t>(tile.data() + 2 * 3);
    EXPECT_EQ(load<uint16_t>(tile.data() + 2 * (64 + 3 * 16)), key);
    return key;
  };
  for (const auto& [value, half] : kExactHalves) EXPECT_EQ(stored(value), half) << value;
  for (const auto& [value, half] : kRoundedHalves) EXPECT_EQ(stored(value), half) << value;
  EXPECT_GT(stored(kNan) & 0x7FFF, 0x7C00);
}

TEST_P(Attention, MatchesSoftmaxAndTheScalarTier) {
  const std::vector<Visible> seen = {{0, 1},    {0, 31},   {0, 32},    {0, 33},  {0, 64}, {0, 65},
                                     {63, 129}, {70, 200}, {255, 256}, {17, 18}, {0, 256}};
  for (const CacheKind type : kTypes) {
    for (const size_t size : {2, 12, 33, 80}) {
      const Head head = random_head(type, size);
      const float sharpness = size == 12 ? 100 : 1;  // Far past what exp() holds, without the largest score.
      const Floats queries = uniform(seen.size() * size, -sharpness, sharpness);
      const std::vector<Expected> expected = exact_attention(head, queries, seen);
      const Floats actual = attend(tier(), head, queries, seen);
      EXPECT_TRUE(within_tolerance(actual, expected)) << "size " << size;
      EXPECT_TRUE(agree(actual, attend(scalar(), head, queries, seen), expected));
    }
  }
}

TEST_P(Attention, AQueryGivesTheSameBitsWithAnyNeighbours) {
  for (const CacheKind type : kTypes) {
    const Head head = random_head(type, 24);
    for (const uint32_t rows : {2, 3, 4, 5, 6, 7, 8, 9, 12, 17, 31, 32, 33}) {
      const uint32_t end = between(1, 256 - 2 * static_cast<int>(rows)), window = rows % 2 ? 256 : 70;
      const Floats queries = uniform(rows * head.size);
      std::vector<Visible> seen;
      Floats alone;
      for (uint32_t row = 0; row < rows; ++row) {
        seen.push_back({std::max(end + 2 * row, window) - window, end + 2 * row});
        const float* query = &queries[row * head.size];
        const Floats result = attend(tier(), head, {query, query + head.size}, {seen.back()});
        alone.insert(alone.end(), result.begin(), result.end());
      }
      EXPECT_TRUE(same_bits(attend(tier(), head, queries, seen), alone)) << rows << " queries";
    }
  }
}

TEST_P(Attention, SkipsAnAbsentTileBetweenTwoQueries) {
  const Head head = random_head(CacheKind::kF16, 16);
  const Floats queries = uniform(2 * 16);
  const std::vector<Visible> seen = {{3, 40}, {200, 220}};
  EXPECT_TRUE(within_tolerance(attend(tier(), head, queries, seen), exact_attention(head, queries, seen)));
}

TEST_P(Attention, ANanKeyOrValueReachesTheResult) {
  for (const CacheKind type : kTypes) {
    for (const bool in_key : {false, true}) {
      Head head = random_head(type, 4);
      (in_key ? head.keys : head.values)[70 * 4] = kNan;
      store_token(head, 70);
      EXPECT_TRUE(std::isnan(attend(tier(), head, uniform(4), {{0, 100}})[0]));
    }
  }
}

}  // namespace
}  // namespace linnet::testing
