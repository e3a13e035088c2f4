#include <algorithm>
#include <bit>
#include <cmath>

#include "base/bytes.h"
#include "harness.h"

namespace linnet::testing {
namespace {

LINNET_KERNEL_SUITE(Elementwise);

// Entry (i, j) of the orthonormal Hadamard matrix of order 64 is (-1)^(bits that i and j share) / 8.
std::vector<Expected> hadamard(const std::vector<Expected>& in) {
  std::vector<Expected> out(in.size());
  for (size_t i = 0; i < in.size(); ++i) {
    const Expected* block = &in[i / 64 * 64];
    for (size_t j = 0; j < 64; ++j) {
      out[i].value += block[j].value / (std::popcount(i & j) % 2 ? -8 : 8);
      out[i].tolerance += block[j].tolerance / 4;
    }
  }
  return out;
}

TEST_P(Elementwise, TransformAppliesEachChosenStep) {
  for (const size_t count : {1, 31, 32, 33, 64, 72, 200}) {
    const Floats x = uniform(count, -3, 3), gain = uniform(count), shift = uniform(count);
    const auto in = guard(x);
    const auto gain_bytes = guard(as_bytes(gain)), shift_bytes = guard(as_bytes(shift));
    double mean_square = 0;
    for (const double value : x) mean_square += value * value / count;
    for (int steps = 0; steps < 16; ++steps) {
      const InputTransform how = {(steps & 1) != 0, 0.25f, steps & 2 ? gain_bytes.data() : nullptr,
                                  steps & 4 ? shift_bytes.data() : nullptr, (steps & 8) != 0};
      std::vector<Expected> expected(round_up(count, 64));
      for (size_t i = 0; i < count; ++i) {
        const double scaled =
            x[i] / (how.normalise ? std::sqrt(mean_square + 0.25) : 1) * (how.gain ? gain[i] : 1);
        const double less = how.shift ? shift[i] : 0;
        expected[i] = {scaled - less, 4 * kEpsilon * (std::abs(scaled) + std::abs(less))};
      }
      if (how.rotate) expected = hadamard(expected);
      const auto out = guard(Floats(expected.size(), kNan));
      Floats reference(expected.size());
      tier().transform(in.data(), count, how, out.data());
      scalar().transform(in.data(), count, how, reference.data());
      EXPECT_TRUE(within_tolerance(out.values(), expected)) << count << " values, steps " << steps;
      EXPECT_TRUE(agree(out.values(), reference, expected));
    }
  }
}

TEST_P(Elementwise, NormalisingCopesWithZerosHugeValuesAndNan) {
  const auto normalised = [&](const Floats& x) {
    const auto out = guard(Floats(64));
    tier().transform(guard(x).data(), x.size(), {.normalise = true, .epsilon = 1e-5f}, out.data());
    return out.values()[0];
  };
  EXPECT_EQ(normalised(Floats(33, 0)), 0);
  EXPECT_FLOAT_EQ(normalised(Floats(33, -200'000)), -1);
  EXPECT_TRUE(std::isnan(normalised({1, 2, kNan})));
}

TEST_P(Elementwise, QuantizeRoundsToTheNearestCodeAndSumsThem) {
  for (const size_t columns : {64, 128, 576}) {
    for (const float size : {1e-20f, 1.0f, 200'000.0f}) {
      Floats x = uniform(columns, -size, size);
      x[between(0, static_cast<int>(columns) - 1)] = -1.5f * size;
      ByteList reference(Int8Row::bytes(columns));
      const auto row = guard(reference);
      tier().quantize(guard(x).data(), columns, row.data());
      scalar().quantize(x.data(), columns, reference.data());
      EXPECT_EQ(row.values(), reference);

      const auto scale = load<float>(row.data() + Int8Row::kScale);
      EXPECT_FLOAT_EQ(scale, 1.5f * size / 127);
      int total = 0;
      for (size_t group = 0; group < columns / 32; ++group) {
        int sum = 0;
        for (size_t i = 32 * group; i < 32 * group + 32; ++i) {
          const auto code = load<int8_t>(row.data() + Int8Row::kCodes + i);
          ASSERT_NEAR(code, x[i] / scale, 0.5001);
          sum += code;
        }
        EXPECT_EQ(load<int16_t>(row.data() + Int8Row::group_sums(columns) + 2 * group), sum);
        total += sum;
      }
      EXPECT_EQ(load<int32_t>(row.data() + Int8Row::kSum), total);
    }
  }
}

TEST_P(Elementwise, QuantizePassesNanAndInfinityOnThroughTheScale) {
  const auto row = guard(ByteList(Int8Row::bytes(64)));
  for (const float bad : {kNan, -kNan, kInfinity, -kInfinity}) {
    for (size_t at = 0; at < 64; ++at) {
      Floats x = uniform(64);
      x[at] = bad;
      tier().quantize(x.data(), 64, row.data());
      ASSERT_FALSE(std::isfinite(load<float>(row.data() + Int8Row::kScale))) << bad << " at " << at;
    }
  }
}

TEST_P(Elementwise, QuantizeTurnsZerosIntoZeros) {
  const auto row = guard(ByteList(Int8Row::bytes(64)));
  tier().quantize(guard(Floats(64, 0)).data(), 64, row.data());
  EXPECT_EQ(row.values(), ByteList(Int8Row::bytes(64)));
}

TEST_P(Elementwise, ScaleAndScaleAddRoundEachStep) {
  for (const size_t count : kCounts) {
    const Floats x = uniform(count), y = uniform(count);
    Floats scaled(count), sum(count);
    for (size_t i = 0; i < count; ++i) {
      scaled[i] = x[i] * 0.3f;
      sum[i] = 1.7f * y[i] + scaled[i];
    }
    const auto out = guard(Floats(count)), total = guard(y);
    tier().scale(guard(x).data(), 0.3f, count, out.data());
    tier().scale_add(total.data(), 1.7f, guard(as_bytes(x)).data(), 0.3f, count);
    EXPECT_TRUE(same_bits(out.values(), scaled)) << count;
    EXPECT_TRUE(same_bits(total.values(), sum)) << count;
  }
}

TEST_P(Elementwise, RopeTurnsPairsAndScalesTheRest) {
  for (const size_t pairs : {0, 1, 6, 8, 15, 16, 17, 31, 32, 33}) {
    for (const size_t unturned : {0, 5, 32}) {
      const size_t size = 2 * pairs + unturned;
      const Floats x = uniform(size), turns = uniform(pairs, -3, 3);
      Floats angles(2 * pairs), reference(size);
      std::vector<Expected> expected(size);
      for (size_t i = 0; i < size; ++i) expected[i] = {x[i] * 0.7, kEpsilon};
      for (size_t i = 0; i < pairs; ++i) {
        angles[i] = std::cos(turns[i]);
        angles[pairs + i] = std::sin(turns[i]);
        const double length = 0.7 * std::hypot(double{x[i]}, x[pairs + i]);
        const double direction = std::atan2(double{x[pairs + i]}, x[i]) + turns[i];
        expected[i] = {length * std::cos(direction), 3 * kEpsilon * length};
        expected[pairs + i] = {length * std::sin(direction), 3 * kEpsilon * length};
      }
      const auto out = guard(Floats(size));
      tier().rope(guard(x).data(), size, guard(angles).data(), pairs, 0.7f, out.data());
      scalar().rope(x.data(), size, angles.data(), pairs, 0.7f, reference.data());
      EXPECT_TRUE(within_tolerance(out.values(), expected)) << pairs << " pairs of " << size;
      EXPECT_TRUE(same_bits(out.values(), reference));
    }
  }
}

}  // namespace
}  // namespace linnet::testing
