#include <gtest/gtest.h>

#include <random>

#include "compiler/quantise/panel.h"
#include "compiler/quantise/symmetric.h"
#include "kernels/packing.h"
#include "support/results.h"

namespace linnet {
namespace {

using testing::must;

std::vector<float> gaussians(size_t count) {
  std::mt19937 random(count);
  std::normal_distribution<float> normal;
  std::vector<float> values(count);
  for (float& value : values) value = normal(random);
  return values;
}

TEST(SymmetricMatrix, TheFactorTimesItsTransposeIsTheSumOfOuterProducts) {
  constexpr size_t kSize = 320, kVectors = 200;
  const auto engine = must(Engine::create({.threads = 2}));
  // Values that 8 bits hold exactly: the first vector sets each element's scale.
  std::vector<float> vectors = gaussians(kVectors * kSize);
  for (size_t i = 0; i < vectors.size(); ++i)
    vectors[i] = (i < kSize ? 127 : std::round(vectors[i] * 20)) / 32;
  SymmetricMatrix matrix(kSize, *engine);
  matrix.add_outer_products(vectors.data(), kSize, kVectors, 0.01f);
  for (size_t i = 0; i < kSize; ++i) matrix.at(i, i) += 1;
  ASSERT_TRUE(matrix.factorise());
  for (size_t row = 0; row < kSize; ++row) {
    for (size_t column = row % 3; column <= row; column += 3) {
      double expected = row == column, product = 0;
      for (size_t k = 0; k < kVectors; ++k)
        expected += 0.01 * vectors[k * kSize + row] * vectors[k * kSize + column];
      for (size_t k = 0; k <= column; ++k) product += double{matrix.at(row, k)} * matrix.at(column, k);
      ASSERT_NEAR(product, expected, 2e-5) << row << ", " << column;
    }
  }
}

TEST(SymmetricMatrix, HasNoFactorUnlessPositiveDefinite) {
  const auto engine = must(Engine::create({.threads = 1}));
  SymmetricMatrix matrix(128, *engine);
  for (size_t i = 0; i < 128; ++i) matrix.at(i, i) = 1;
  matrix.at(127, 3) = 1.5;
  EXPECT_FALSE(matrix.factorise());
}

// Each input is kCorrelation times the next one, plus noise of its own. The output's error is then a sum of
// independent terms, whose weights give the ideal feedback in closed form.
TEST(Feedback, LowersTheOutputErrorOnCorrelatedInputs) {
  constexpr size_t kColumns = 128;
  constexpr double kCorrelation = 0.9;
  const auto correlation = [](size_t i, size_t j) {
    return std::pow(kCorrelation, std::max(i, j) - std::min(i, j));
  };
  Feedback feedback = {kColumns, std::vector<float>(kColumns * kColumns), std::vector<float>(kColumns, 1)};
  for (size_t column = 0; column < kColumns; ++column) {
    for (size_t earlier = 0; earlier < column; ++earlier)
      feedback.gains[column * kColumns + earlier] = static_cast<float>(correlation(earlier, column));
  }
  const auto engine = must(Engine::create({.threads = 1}));
  const std::vector<float> weights = gaussians(kPanelRows * kColumns);
  const Coding coding = coding_of(WeightType::kQ4);
  const auto output_error = [&](const Feedback* used) {
    std::vector<uint8_t> panel(coding.unit_bytes(kColumns));
    PanelQuantiser(engine->kernels(), kColumns).quantise(weights, coding, used, panel.data());
    std::vector<float> errors(kColumns);
    double total = 0;
    for (size_t row = 0; row < kPanelRows; ++row) {
      read_row(coding, panel.data(), kColumns, row, errors.data());
      for (size_t i = 0; i < kColumns; ++i) errors[i] -= weights[row * kColumns + i];
      for (size_t i = 0; i < kColumns; ++i) {
        for (size_t j = 0; j < kColumns; ++j) total += errors[i] * correlation(i, j) * errors[j];
      }
    }
    return total;
  };
  // In theory the ratio is 1 - kCorrelation squared, or 0.19. Clipping costs a little.
  EXPECT_LT(output_error(&feedback), 0.35 * output_error(nullptr));
}

}  // namespace
}  // namespace linnet
