#include "compiler/quantise/feedback.h"

#include <algorithm>
#include <cmath>

#include "compiler/quantise/symmetric.h"

namespace linnet {
namespace {

// Correlations measured on a short text overfit it. They are trusted by this much, and the rest of the
// weight goes to taking the columns as independent.
float trust_in(size_t tokens, size_t columns) {
  return 0.85f * static_cast<float>(tokens) / static_cast<float>(tokens + columns);
}
constexpr double kDamping = 0.03;  // Added to each variance, as a share of their mean.

// The second moments of one run of columns, held in reverse: an ordinary Cholesky factor of that, read
// backwards, tells each column about those before it.
struct Run {
  size_t first, size;
  SymmetricMatrix reversed;

  // `earlier` is at most `later`. Both count from the run's start.
  float& at(size_t earlier, size_t later) { return reversed.at(size - 1 - earlier, size - 1 - later); }
};

Status add_tokens(const Workshop& workshop, const InputStatistics& statistics, const InputTransform& how,
                  float trust, std::span<Run> runs) {
  const Kernels& kernels = workshop.engine.kernels();
  const size_t width = statistics.mean.size(), size = round_up(width, kBlockColumns);
  const size_t stride = size + 16;  // A power of two would crowd a few cache sets.
  std::vector<float> tokens(SymmetricMatrix::kVectorsAtOnce * stride);
  size_t count = 0;
  Status status;
  const auto flush = [&] {
    if (status.ok()) status = workshop.meter.proceed();
    for (Run& run : runs) {
      if (status.ok() && count > 0)
        run.reversed.add_outer_products(&tokens[size - run.first - run.size], stride, count, trust);
    }
    count = 0;
  };
  statistics.for_each_token([&](const float* values, float weight) {
    float* token = &tokens[count * stride];
    kernels.transform(values, width, how, token);
    kernels.scale(token, std::sqrt(weight), size, token);
    std::reverse(token, token + size);
    if (++count == SymmetricMatrix::kVectorsAtOnce) flush();
  });
  flush();
  return status;
}

}  // namespace

Result<Feedback> measure_feedback(const Workshop& workshop, const InputStatistics& statistics,
                                  const ColumnTransform& transform, size_t reach) {
  const size_t width = statistics.mean.size(), size = round_up(width, kBlockColumns);
  reach = round_up(divide_up(size, divide_up(size, reach)), kBlockColumns);  // Runs of nearly equal length.
  std::vector<Run> runs;
  for (size_t first = 0; first < size; first += reach) {
    const size_t length = std::min(reach, size - first);
    runs.push_back({first, length, SymmetricMatrix(length, workshop.engine)});
  }
  const std::vector<float> gain = transform.divide({});
  const float trust = reach > kBlockColumns ? trust_in(statistics.tokens(), reach) : 0;
  if (trust > 0)
    LINNET_TRY(add_tokens(workshop, statistics, {.gain = bytes_of(std::span(gain)).data(), .rotate = true},
                          trust, runs));

  // Rotated, independent columns give a block whose entry (i, j) is entry i xor j of the rotated variances.
  std::vector<float> squares(width), spectrum(size);
  double mean_square = 1e-20;
  for (size_t i = 0; i < width; ++i)
    mean_square += (squares[i] = statistics.mean_square[i] * gain[i] * gain[i]) / size;
  workshop.engine.kernels().transform(squares.data(), width, {.rotate = true}, spectrum.data());

  Feedback feedback = {reach, std::vector<float>(size * reach), std::vector<float>(size)};
  for (Run& run : runs) {
    for (size_t i = 0; i < run.size; ++i) {
      const size_t block = i / kBlockColumns * kBlockColumns;
      for (size_t j = i; j < block + kBlockColumns; ++j)
        run.at(i, j) += (1 - trust) * spectrum[run.first + block + (i ^ j)] / 8;
      run.at(i, i) += static_cast<float>(kDamping * mean_square);
    }
    LINNET_TRY(workshop.meter.proceed());
    if (!run.reversed.factorise())
      return fail(ErrorCode::kNumerical, "the calibration statistics are not positive definite");
    for (size_t column = 0; column < run.size; ++column) {
      const float pivot = run.at(column, column);
      feedback.importance[run.first + column] = static_cast<float>(double{pivot} * pivot / mean_square);
      for (size_t earlier = 0; earlier < column; ++earlier)
        feedback.gains[(run.first + column) * reach + earlier] = run.at(earlier, column) / pivot;
    }
  }
  return feedback;
}

}  // namespace linnet
