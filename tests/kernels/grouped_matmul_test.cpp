#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/bytes.h"
#include "base/half.h"
#include "harness.h"
#include "kernels/packing.h"
#include "kernels/strips.h"

namespace linnet::testing {
namespace {

// Packed panels, beside the numbers that they stand for.
struct GroupedMatrix {
  size_t type, panels, columns;
  ByteList bytes;
  std::vector<double> weights, magnitudes;  // [rows][columns]. A magnitude counts the offset apart.

  size_t rows() const { return panels * 16; }
};

struct GroupedInput {
  bool int8;
  size_t tokens, stride;
  ByteList bytes;
  std::vector<double> values;  // [tokens][columns]
};

// A sum rounds once or twice for each strip, or for each column if the input is floats.
std::vector<Expected> grouped_product(const GroupedMatrix& matrix, const GroupedInput& input) {
  std::vector<Expected> product;
  for (size_t token = 0; token < input.tokens; ++token) {
    for (size_t row = 0; row < matrix.rows(); ++row) {
      Expected& sum = product.emplace_back();
      for (size_t i = 0; i < matrix.columns; ++i) {
        const double x = input.values[token * matrix.columns + i];
        sum.value += matrix.weights[row * matrix.columns + i] * x;
        sum.tolerance += 4 * kEpsilon * matrix.magnitudes[row * matrix.columns + i] * std::abs(x);
      }
    }
  }
  return product;
}

class GroupedMatmul : public KernelTest {
 protected:
  template <typename Code>
  GroupedMatrix matrix_of(size_t type, size_t panels, size_t columns, Code next_code) {
    const Coding& coding = kCodings[type];
    const Grouping groups = coding.groups;
    GroupedMatrix matrix = {type, panels, columns, ByteList(panels * coding.unit_bytes(columns))};
    std::vector<Strip> strips;
    Strip strip;
    for (size_t i = 0; i < matrix.rows() * columns; ++i) {
      const size_t column = i % columns;
      if (column % (groups.factored ? 256 : 32) == 0) {
        strip.half_scale = float_to_half(uniform(1)[0]);
        strip.half_offset = groups.offsets ? float_to_half(uniform(1, -8, 8)[0]) : 0;
      }
      if (groups.factored && column % groups.strip == 0) {
        strip.scale_factor = static_cast<int8_t>(between(-128, 127));
        strip.offset_factor = static_cast<int8_t>(between(-128, 127));
      }
      const int code = strip.codes[i % 16] = next_code();
      const double level = groups.uneven ? kUnevenLevels[code] : code - coding.zero;
      const double scaled = level * half_to_float(strip.half_scale) * strip.scale_factor;
      const double offset = double{half_to_float(strip.half_offset)} * strip.offset_factor;
      matrix.weights.push_back(scaled + offset);
      matrix.magnitudes.push_back(std::abs(scaled) + std::abs(offset));
      if (i % 16 == 15) strips.push_back(strip);
    }
    for (size_t panel = 0; panel < panels; ++panel)
      pack_strips(coding, {&strips[panel * columns], columns},
                  &matrix.bytes[panel * coding.unit_bytes(columns)]);
    return matrix;
  }

  GroupedMatrix random_matrix(size_t type, size_t panels, size_t columns) {
    return matrix_of(type, panels, columns, [&] { return between(0, (1 << kCodings[type].bits) - 1); });
  }

  // code(token, column)
  template <typename Code>
  GroupedInput int8_input(size_t tokens, size_t columns, Code code) {
    GroupedInput input = {true, tokens, GroupedRow::bytes(columns),
                          ByteList(tokens * GroupedRow::bytes(columns))};
    for (size_t token = 0; token < tokens; ++token) {
      for (size_t first = 0; first < columns; first += 32) {
        uint8_t* group = &input.bytes[token * input.stride + first / 32 * GroupedRow::kGroupBytes];
        const float scale = uniform(1, 0.01f, 2)[0];
        float sums[2] = {};
        for (size_t i = 0; i < 32; ++i) {
          const int level = code(token, first + i);
          store(group + GroupedRow::kCodes + i, static_cast<int8_t>(level));
          sums[i / 16] += level;
          input.values.push_back(double{scale} * level);
        }
        store(group + GroupedRow::kScale, scale);
        store(group + GroupedRow::kSum, sums[0] + sums[1]);
        std::memcpy(group + GroupedRow::kHalfSums, sums, sizeof sums);
      }
    }
    return input;
  }

  GroupedInput random_input(bool int8, size_t tokens, size_t columns) {
    if (int8) return int8_input(tokens, columns, [&](size_t, size_t) { return between(-127, 127); });
    const Floats values = uniform(tokens * columns);
    return {false, tokens, 4 * columns, as_bytes(values), {values.begin(), values.end()}};
  }

  // The last `panels` panels by the last `tokens` tokens. It accumulates if there is a `start`.
  static Floats multiply(const Kernels& kernels, const GroupedMatrix& matrix, const GroupedInput& input,
                         size_t panels, size_t tokens, const Floats& start = {}) {
    const auto last = [](const ByteList& bytes, size_t count) {
      return ByteList(bytes.data() + bytes.size() - count, bytes.data() + bytes.size());
    };
    const auto weights = guard(last(matrix.bytes, panels * kCodings[matrix.type].unit_bytes(matrix.columns)));
    const auto x = guard(last(input.bytes, tokens * input.stride), alignof(float));
    const auto out = guard(start.empty() ? Floats(tokens * panels * 16, kNan) : start);
    const auto scratch = guard(ByteList(grouped_scratch_bytes(matrix.columns), 0xFF), 64);
    (input.int8 ? kernels.matmul_int8 : kernels.matmul_float)[matrix.type](
        {weights.data(), panels, matrix.columns, x.data(), input.stride, tokens, out.data(), panels * 16,
         !start.empty(), scratch.data()});
    return out.values();
  }

  static Floats multiply(const Kernels& kernels, const GroupedMatrix& matrix, const GroupedInput& input) {
    return multiply(kernels, matrix, input, matrix.panels, input.tokens);
  }

  template <typename Check>
  static void for_each_kernel(const Check& check) {
    for (size_t type = kUngroupedTypes; type < kWeightTypes; ++type) {
      for (const bool int8 : {false, true}) {
        SCOPED_TRACE(std::string(kCodings[type].name) + (int8 ? " by int8" : " by floats"));
        check(type, int8);
      }
    }
  }
};
INSTANTIATE_TEST_SUITE_P(Tiers, GroupedMatmul, ::testing::ValuesIn(kernel_cases()),
                         ::testing::PrintToStringParamName());

TEST_P(GroupedMatmul, MatchesTheDefinitionAndTheScalarTier) {
  for_each_kernel([&](size_t type, bool int8) {
    for (const auto& [columns, tokens] : {std::pair{64, 7}, {320, 2}, {576, 1}}) {
      const GroupedMatrix matrix = random_matrix(type, 2, columns);
      const GroupedInput input = random_input(int8, tokens, columns);
      const Floats actual = multiply(tier(), matrix, input);
      EXPECT_TRUE(within_tolerance(actual, grouped_product(matrix, input))) << columns << " columns";
      EXPECT_TRUE(!int8 || same_bits(actual, multiply(scalar(), matrix, input))) << columns << " columns";
    }
  });
}

TEST_P(GroupedMatmul, EveryTileGivesTheBitsOfTheWhole) {
  for_each_kernel([&](size_t type, bool int8) {
    const GroupedMatrix matrix = random_matrix(type, 3, 128);
    const GroupedInput input = random_input(int8, 13, 128);
    const Floats whole = multiply(tier(), matrix, input);
    for (size_t tokens = 1; tokens <= 8; ++tokens) {
      const size_t panels = between(1, 3), width = 16 * panels;
      const Floats start = uniform(tokens * width);
      Floats expected = start;
      for (size_t i = 0; i < expected.size(); ++i)
        expected[i] += whole[(14 - tokens + i / width) * 48 - width + i % width];
      EXPECT_TRUE(same_bits(multiply(tier(), matrix, input, panels, tokens, start), expected))
          << tokens << " tokens, " << panels << " panels";
    }
  });
}

TEST_P(GroupedMatmul, ExtremeOperandsDoNotSaturate) {
  for (size_t type = kUngroupedTypes; type < kWeightTypes; ++type) {
    for (const int code : {0, (1 << kCodings[type].bits) - 1}) {
      const GroupedMatrix matrix = matrix_of(type, 1, 64, [&] { return code; });
      for (const auto& [tokens, first] : {std::pair{1, 127}, {1, -127}, {2, 127}}) {
        const GroupedInput input = int8_input(
            tokens, 64, [level = first](size_t token, size_t) { return token == 0 ? level : -level; });
        EXPECT_TRUE(within_tolerance(multiply(tier(), matrix, input), grouped_product(matrix, input)))
            << kCodings[type].name << ", code " << code << " by " << first;
      }
    }
  }
}

TEST_P(GroupedMatmul, ReadRowGivesWhatWasPacked) {
  for (size_t type = kUngroupedTypes; type < kWeightTypes; ++type) {
    const GroupedMatrix matrix = random_matrix(type, 2, 320);
    const auto weights = guard(matrix.bytes);
    for (size_t row = 0; row < matrix.rows(); ++row) {
      const auto out = guard(Floats(320));
      read_row(kCodings[type], weights.data(), 320, row, out.data());
      ASSERT_EQ(out.values(), Floats(&matrix.weights[row * 320], &matrix.weights[row * 320] + 320))
          << kCodings[type].name << ", row " << row;
    }
  }
}

TEST_P(GroupedMatmul, AnOutlierCoarsensOnlyItsOwnGroup) {
  Floats values = uniform(192);
  values[40] = -3000;
  std::fill_n(&values[64], 32, 0);
  const auto in = guard(values);
  const auto row = guard(ByteList(6 * GroupedRow::kGroupBytes), alignof(float));
  tier().quantize_groups(in.data(), 192, row.data());
  for (size_t index = 0; index < 6; ++index) {
    const uint8_t* group = row.data() + index * GroupedRow::kGroupBytes;
    const auto* codes = reinterpret_cast<const int8_t*>(group + GroupedRow::kCodes);
    const std::span own(&values[32 * index], 32);
    const double step = std::max(std::ranges::max(own), -std::ranges::min(own)) / 127.0;
    for (size_t i = 0; i < 32; ++i)
      EXPECT_NEAR(codes[i] * load<float>(group + GroupedRow::kScale), own[i], 0.501 * step);
    EXPECT_EQ(load<float>(group + GroupedRow::kSum), std::accumulate(codes, codes + 32, 0));
    EXPECT_EQ(load<float>(group + GroupedRow::kHalfSums), std::accumulate(codes, codes + 16, 0));
    EXPECT_EQ(load<float>(group + GroupedRow::kHalfSums + 4), std::accumulate(codes + 16, codes + 32, 0));
  }
}

TEST_P(GroupedMatmul, NanAndInfinityReachTheirOwnTokenOnly) {
  GroupedInput input = random_input(true, 3, 64);
  for (const float bad : {kNan, -kInfinity}) {
    Floats values = uniform(64);
    values[37] = bad;
    tier().quantize_groups(values.data(), 64, &input.bytes[input.stride]);
    for (size_t type = kUngroupedTypes; type < kWeightTypes; ++type) {
      const Floats out = multiply(tier(), random_matrix(type, 1, 64), input);
      for (size_t i = 0; i < out.size(); ++i)
        ASSERT_EQ(std::isnan(out[i]), i / 16 == 1) << kCodings[type].name;
    }
  }
}

}  // namespace
}  // namespace linnet::testing
