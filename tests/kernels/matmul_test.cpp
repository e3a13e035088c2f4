#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/bytes.h"
#include "harness.h"
#include "kernels/packing.h"

namespace linnet::testing {
namespace {

constexpr size_t kTokenCounts[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 17, 31, 32, 33};

// Packed weights, beside the numbers that they stand for.
struct Matrix {
  size_t type, units, columns;
  ByteList bytes;
  Floats scales;  // [rows]
  Floats levels;  // [rows][columns]

  const Coding& coding() const { return kCodings[type]; }
  size_t rows() const { return units * coding().unit_rows(); }
};

struct Activations {
  bool int8;
  size_t tokens, stride;
  ByteList bytes;
  Floats scales;  // [tokens]
  Floats levels;  // [tokens][columns]
};

struct Range {
  size_t first, count;
};

int top_code(const Coding& coding) {
  return (1 << coding.bits) - 1;
}
int top_sub_scale(const Coding& coding) {
  return coding.lowest_sub_scale + (1 << coding.sub_scale_bits) - 1;
}

void append_int8_row(Activations& input, const Floats& codes, float scale) {
  input.bytes.resize(input.bytes.size() + input.stride);
  uint8_t* row = &input.bytes[input.bytes.size() - input.stride];
  store(row + Int8Row::kScale, scale);
  store(row + Int8Row::kSum, static_cast<int32_t>(std::reduce(codes.begin(), codes.end())));
  for (size_t i = 0; i < codes.size(); ++i) store(row + Int8Row::kCodes + i, static_cast<int8_t>(codes[i]));
  for (size_t i = 0; i < codes.size(); i += 32) {
    store(row + Int8Row::group_sums(codes.size()) + i / 16,
          static_cast<int16_t>(std::reduce(&codes[i], &codes[i] + 32)));
  }
  input.scales.push_back(scale);
  input.levels.insert(input.levels.end(), codes.begin(), codes.end());
}

// An integer sum is exact, so only its scaling rounds. A float sum rounds at every step.
std::vector<Expected> exact_product(const Matrix& matrix, const Activations& input) {
  std::vector<Expected> product;
  for (size_t token = 0; token < input.tokens; ++token) {
    for (size_t row = 0; row < matrix.rows(); ++row) {
      const float* w = &matrix.levels[row * matrix.columns];
      const float* x = &input.levels[token * matrix.columns];
      double sum = 0, magnitude = 0;
      for (size_t i = 0; i < matrix.columns; ++i) {
        const double term = double{w[i]} * x[i];
        sum += term;
        magnitude += term < 0 ? -term : term;
      }
      const double scale = double{matrix.scales[row]} * input.scales[token];
      const double spread = input.int8 ? 2 * std::abs(sum) : 4 * magnitude;
      product.push_back({sum * scale, kEpsilon * spread * std::abs(scale)});
    }
  }
  return product;
}

class Matmul : public KernelTest {
 protected:
  Matrix float_matrix(size_t type, size_t units, size_t columns) {
    Matrix matrix = {type, units, columns, ByteList(units * kCodings[type].unit_bytes(columns))};
    const Coding& coding = matrix.coding();
    matrix.scales.assign(matrix.rows(), 1);
    matrix.levels = uniform(matrix.rows() * columns);
    for (size_t row = 0; row < matrix.rows(); ++row) {
      pack_float_row(coding, {&matrix.levels[row * columns], columns}, row % coding.unit_rows(),
                     &matrix.bytes[row / coding.unit_rows() * coding.unit_bytes(columns)]);
    }
    return matrix;
  }

  template <typename Code, typename SubScale>
  Matrix coded_matrix(size_t type, size_t units, size_t columns, Code next_code, SubScale next_sub_scale) {
    Matrix matrix = {type, units, columns, ByteList(units * kCodings[type].unit_bytes(columns))};
    const Coding& coding = matrix.coding();
    const size_t height = coding.unit_rows();
    matrix.scales = uniform(matrix.rows());
    matrix.levels.resize(matrix.rows() * columns);
    uint8_t* at = matrix.bytes.data();
    for (size_t unit = 0; unit < units; ++unit) {
      std::memcpy(at, &matrix.scales[unit * height], 4 * height);
      at += 4 * height;
      for (size_t first = 0; first < columns; first += 64, at += coding.block_bytes()) {
        uint8_t codes[64 * 16];
        int8_t sub_scales[2 * 16];
        for (int8_t& sub_scale : sub_scales) sub_scale = static_cast<int8_t>(next_sub_scale());
        for (size_t i = 0; i < 64 * height; ++i) {
          const size_t column = i / height, row = i % height, group = column / 32;
          codes[i] = next_code();
          matrix.levels[(unit * height + row) * columns + first + column] =
              sub_scales[group * 16 + row] * (coding.step * codes[i] - coding.zero);
        }
        coding.by_rows ? pack_row_block(coding, codes, at) : pack_panel_block(coding, codes, sub_scales, at);
      }
    }
    return matrix;
  }

  Matrix random_matrix(size_t type, size_t units, size_t columns) {
    const Coding& coding = kCodings[type];
    if (coding.is_float()) return float_matrix(type, units, columns);
    return coded_matrix(
        type, units, columns, [&] { return between(0, top_code(coding)); },
        [&] { return between(coding.lowest_sub_scale, top_sub_scale(coding)); });
  }

  Activations random_input(bool int8, size_t tokens, size_t columns) {
    if (!int8) {
      const Floats values = uniform(tokens * columns);
      return {false, tokens, 4 * columns, as_bytes(values), Floats(tokens, 1), values};
    }
    Activations input = {true, tokens, Int8Row::bytes(columns)};
    for (const float scale : uniform(tokens, 0.01f, 2)) {
      Floats codes(columns);
      for (float& code : codes) code = between(-127, 127);
      append_int8_row(input, codes, scale);
    }
    return input;
  }

  // Hands the kernel only the given units and tokens, with `gap` floats between the tokens of its output.
  // It accumulates if there is a `start`.
  static Floats multiply(const Kernels& kernels, const Matrix& matrix, const Activations& input, Range units,
                         Range tokens, const Floats& start = {}, size_t gap = 0) {
    const auto cut = [](const ByteList& bytes, Range range, size_t each) {
      return ByteList(&bytes[range.first * each], &bytes[range.first * each] + range.count * each);
    };
    const size_t stride = units.count * matrix.coding().unit_rows() + gap;
    const auto weights = guard(cut(matrix.bytes, units, matrix.coding().unit_bytes(matrix.columns)));
    const auto x = guard(cut(input.bytes, tokens, input.stride), alignof(float));
    const auto out = guard(start.empty() ? Floats(tokens.count * stride, kNan) : start);
    const auto scratch = guard(ByteList(matmul_scratch_bytes(matrix.columns), 0xA5), 64);
    (input.int8 ? kernels.matmul_int8 : kernels.matmul_float)[matrix.type](
        {weights.data(), units.count, matrix.columns, x.data(), input.stride, tokens.count, out.data(),
         stride, !start.empty(), scratch.data()});
    return out.values();
  }

  static Floats multiply(const Kernels& kernels, const Matrix& matrix, const Activations& input) {
    return multiply(kernels, matrix, input, {0, matrix.units}, {0, input.tokens});
  }

  template <typename Check>
  static void for_each_kernel(const Check& check) {
    for (size_t type = 0; type < kUngroupedTypes; ++type) {
      for (const bool int8 : {false, true}) {
        if (int8 && kCodings[type].is_float()) continue;
        SCOPED_TRACE(std::string(kCodings[type].name) + (int8 ? " by int8" : " by floats"));
        check(type, int8);
      }
    }
  }
};
INSTANTIATE_TEST_SUITE_P(Tiers, Matmul, ::testing::ValuesIn(kernel_cases()),
                         ::testing::PrintToStringParamName());

TEST_P(Matmul, MatchesTheDefinitionAndTheScalarTier) {
  for_each_kernel([&](size_t type, bool int8) {
    for (const auto& [columns, tokens] : {std::pair{64, 12}, {192, 9}, {576, 1}}) {
      const Matrix matrix = random_matrix(type, kCodings[type].by_rows ? 5 : 2, columns);
      const Activations input = random_input(int8, tokens, columns);
      const std::vector<Expected> expected = exact_product(matrix, input);
      const Floats actual = multiply(tier(), matrix, input), reference = multiply(scalar(), matrix, input);
      EXPECT_TRUE(within_tolerance(actual, expected)) << columns << " columns";
      EXPECT_TRUE(int8 ? same_bits(actual, reference) : agree(actual, reference, expected));
    }
  });
}

TEST_P(Matmul, EveryTileGivesTheBitsOfTheWhole) {
  for_each_kernel([&](size_t type, bool int8) {
    const Matrix matrix = random_matrix(type, 5, 128);
    const Activations input = random_input(int8, 33, 128);
    const Floats whole = multiply(tier(), matrix, input);
    const size_t height = matrix.coding().unit_rows();
    for (const size_t token_count : kTokenCounts) {
      for (const bool accumulate : {false, true}) {
        const size_t unit_count = between(1, 5), gap = between(0, 1) * 3, width = unit_count * height;
        const Range units = {5 - unit_count, unit_count}, tokens = {33 - token_count, token_count};
        const Floats start = accumulate ? uniform(token_count * (width + gap)) : Floats();
        Floats expected = accumulate ? start : Floats(token_count * (width + gap), kNan);
        for (size_t token = 0; token < token_count; ++token) {
          const float* from = &whole[(tokens.first + token) * matrix.rows() + units.first * height];
          float* to = &expected[token * (width + gap)];
          for (size_t i = 0; i < width; ++i) to[i] = accumulate ? to[i] + from[i] : from[i];
        }
        EXPECT_TRUE(same_bits(multiply(tier(), matrix, input, units, tokens, start, gap), expected))
            << token_count << " tokens, " << unit_count << " units, accumulate " << accumulate;
      }
    }
  });
}

TEST_P(Matmul, ExtremeOperandsDoNotSaturate) {
  constexpr size_t kColumns = 256;
  Activations input = {true, 9, Int8Row::bytes(kColumns)};
  for (size_t token = 0; token < 9; ++token) {
    Floats codes(kColumns, token % 2 ? -127 : 127);
    // From the third token on, the sign flips after runs of 1, 2, 4 and more columns.
    for (size_t i = 0; token >= 2 && i < kColumns; ++i) codes[i] *= i >> (token - 2) & 1 ? -1 : 1;
    append_int8_row(input, codes, 1);
  }
  for (size_t type = 0; type < kUngroupedTypes; ++type) {
    const Coding& coding = kCodings[type];
    if (coding.is_float()) continue;
    for (const int code : {0, top_code(coding)}) {
      for (const int sub_scale : {coding.lowest_sub_scale, top_sub_scale(coding)}) {
        SCOPED_TRACE(::testing::Message() << coding.name << ", code " << code << " by " << sub_scale);
        const Matrix matrix =
            coded_matrix(type, 1, kColumns, [&] { return code; }, [&] { return sub_scale; });
        const Floats whole = multiply(tier(), matrix, input);
        EXPECT_TRUE(within_tolerance(whole, exact_product(matrix, input)));
        for (const size_t tokens : {1, 2, 8}) {
          EXPECT_TRUE(same_bits(multiply(tier(), matrix, input, {0, 1}, {0, tokens}),
                                {whole.begin(), whole.begin() + tokens * matrix.rows()}));
        }
      }
    }
  }
}

TEST_P(Matmul, TheWidestRowDoesNotOverflow) {
  Activations input = {true, 9, Int8Row::bytes(kMaxColumns)};
  append_int8_row(input, Floats(kMaxColumns, 127), 1);
  const ByteList row = input.bytes;
  for (size_t token = 1; token < 9; ++token) input.bytes.insert(input.bytes.end(), row.begin(), row.end());
  for (const WeightType type : {WeightType::kQ8, WeightType::kQ4, WeightType::kRows8}) {
    const Coding coding = coding_of(type);
    Matrix matrix = coded_matrix(
        static_cast<size_t>(type), 1, 64, [&] { return top_code(coding); },
        [&] { return top_sub_scale(coding); });
    const ByteList block(matrix.bytes.begin() + coding.scale_bytes(), matrix.bytes.end());
    for (; matrix.columns < kMaxColumns; matrix.columns += 64)
      matrix.bytes.insert(matrix.bytes.end(), block.begin(), block.end());
    for (const size_t tokens : {1, 9}) {
      EXPECT_FLOAT_EQ(multiply(tier(), matrix, input, {0, 1}, {0, tokens}).back(),
                      matrix.scales.back() * matrix.levels.back() * 127 * kMaxColumns)
          << coding.name;
    }
  }
}

TEST_P(Matmul, NanReachesItsOwnTokenOnly) {
  for_each_kernel([&](size_t type, bool int8) {
    const Matrix matrix = random_matrix(type, 1, 64);
    Activations input = random_input(int8, 9, 64);
    store(&input.bytes[input.stride], kNan);  // The second token's scale, or its first value.
    for (const size_t tokens : {3, 9}) {
      const Floats out = multiply(tier(), matrix, input, {0, 1}, {0, tokens});
      for (size_t i = 0; i < out.size(); ++i) ASSERT_EQ(std::isnan(out[i]), i / matrix.rows() == 1);
    }
  });
}

TEST_P(Matmul, ReadRowGivesWhatWasPacked) {
  for (size_t type = 0; type < kUngroupedTypes; ++type) {
    const Matrix matrix = random_matrix(type, 2, 128);
    const auto weights = guard(matrix.bytes);
    for (size_t row = 0; row < matrix.rows(); ++row) {
      Floats expected(&matrix.levels[row * 128], &matrix.levels[row * 128] + 128);
      for (float& weight : expected) weight *= matrix.scales[row];
      const auto out = guard(Floats(128));
      read_row(matrix.coding(), weights.data(), 128, row, out.data());
      ASSERT_TRUE(same_bits(out.values(), expected)) << matrix.coding().name << ", row " << row;
    }
  }
}

}  // namespace
}  // namespace linnet::testing
