#include <algorithm>
#include <cmath>

#include "harness.h"

namespace linnet::testing {
namespace {

LINNET_KERNEL_SUITE(Selection);

TEST_P(Selection, BucketMaxima) {
  for (const size_t count : kCounts) {
    for (const size_t buckets : {16, 48}) {
      Floats values = uniform(count, -9, -1), expected(buckets, -kInfinity);
      values[count / 2] = -kInfinity;
      for (size_t i = 0; i < count; ++i) expected[i % buckets] = std::max(expected[i % buckets], values[i]);
      const auto out = guard(Floats(buckets));
      EXPECT_TRUE(tier().bucket_maxima(guard(values).data(), count, buckets, out.data()));
      EXPECT_TRUE(same_bits(out.values(), expected)) << count << " values in " << buckets;
    }
  }
}

TEST_P(Selection, BucketMaximaReportsNanAndInfinityAnywhere) {
  Floats out(32);
  for (const float bad : {kNan, kInfinity}) {
    for (size_t at = 0; at < 67; ++at) {
      Floats values(67);
      values[at] = bad;
      ASSERT_FALSE(tier().bucket_maxima(values.data(), 67, 32, out.data())) << bad << " at " << at;
    }
  }
}

TEST_P(Selection, SelectAtLeastWritesOnlyTheIndexesThatItFinds) {
  for (const size_t count : kCounts) {
    Floats values = uniform(count);
    values[count / 2] = kNan;
    for (const float threshold : {-kInfinity, values[0], values.back(), 0.9f, 2.0f}) {
      std::vector<int32_t> expected;
      for (size_t i = 0; i < count; ++i) {
        if (values[i] >= threshold) expected.push_back(static_cast<int32_t>(i));
      }
      const auto out = guard(std::vector<int32_t>(expected.size()));
      EXPECT_EQ(tier().select_at_least(guard(values).data(), count, threshold, out.data()), expected.size());
      EXPECT_EQ(out.values(), expected);
    }
  }
}

TEST_P(Selection, SumExp) {
  for (const size_t count : kCounts) {
    for (const float scale : {0.25f, 1.0f, 50.0f}) {
      Floats values = uniform(count, -8, 3);
      values[count / 2] = -kInfinity;
      values[0] = 3;
      double expected = 0;
      for (const double value : values) expected += std::exp((value - 3) * scale);
      const float actual = tier().sum_exp(guard(values).data(), count, 3, scale);
      EXPECT_NEAR(actual, expected, 8 * kEpsilon * expected) << count;
      EXPECT_NEAR(actual, scalar().sum_exp(values.data(), count, 3, scale), 8 * kEpsilon * expected);
    }
  }
}

TEST_P(Selection, SumExpKeepsALongTailBehindAPeak) {
  Floats values(50'000, -17);
  values[0] = 0;
  EXPECT_NEAR(tier().sum_exp(guard(values).data(), values.size(), 0, 1), 1 + 49'999 * std::exp(-17.0), 2e-6);
}

// Tries every code for every column of one row.
double coding_error(const ScaleSearch& search, size_t row, double sub_scale) {
  const Coding& coding = search.coding;
  double error = 0;
  for (size_t column = 0; column < search.columns; ++column) {
    double least = kInfinity;
    for (int code = 0; code < 1 << coding.bits; ++code) {
      const double miss = search.values[column * 16 + row] -
                          search.row_scales[row] * sub_scale * (coding.step * code - coding.zero);
      if (miss * miss < least) least = miss * miss;
    }
    error += search.importance[column] * least;
  }
  return error;
}

TEST_P(Selection, SearchScalesFindsTheLeastError) {
  for (const Coding& coding : kCodings) {
    if (coding.is_float() || coding.by_rows) continue;
    for (const size_t columns : {7, 32}) {
      const auto values = guard(uniform(columns * 16)), importance = guard(uniform(columns, 0.1f, 2));
      const auto row_scales = guard(uniform(16, 0.005f, 0.04f));
      const auto chosen = guard(Floats(16)), errors = guard(Floats(16, 0.5f));
      const ScaleSearch search = {values.data(), importance.data(), columns,      row_scales.data(),
                                  coding,        chosen.data(),     errors.data()};
      tier().search_scales(search);
      for (size_t row = 0; row < 16; ++row) {
        double least = kInfinity;
        for (int stored = 0; stored < 1 << coding.sub_scale_bits; ++stored) {
          const int sub_scale = coding.lowest_sub_scale + stored;
          if (sub_scale != 0) least = std::min(least, coding_error(search, row, sub_scale));
        }
        EXPECT_NEAR(coding_error(search, row, chosen.data()[row]), least, 1e-4 * least) << coding.name;
        EXPECT_NEAR(errors.data()[row], 0.5 + least, 1e-4 * least + kEpsilon) << coding.name;
      }
    }
  }
}

}  // namespace
}  // namespace linnet::testing
