#include <algorithm>
#include <cmath>

#include "base/bytes.h"
#include "base/half.h"
#include "harness.h"

namespace linnet::testing {
namespace {

LINNET_KERNEL_SUITE(Layers);

TEST_P(Layers, EachActivationGatesItsValues) {
  const std::function<double(double)> exact[kActivations] = {
      [](double x) { return x; },
      [](double x) { return x / (1 + std::exp(-x)); },
      [](double x) { return x * (1 + std::erf(x / std::sqrt(2))) / 2; },
      [](double x) { return x * (1 + std::tanh(0.7978845608 * (x + 0.044715 * std::pow(x, 3)))) / 2; },
      [](double x) { return std::pow(std::max(x, 0.0), 2); },
      [](double x) { return 1 / (1 + std::exp(-x)); }};
  for (size_t kind = 0; kind < kActivations; ++kind) {
    for (const size_t count : {9, 16, 31, 528}) {
      Floats gate = uniform(count, -8, 8);
      std::ranges::copy(Floats{0, 87, -87, 89, -89, 104, -104, 200'000, -200'000}, gate.begin());
      const Floats values = uniform(count);
      for (const bool has_values : {true, false}) {
        std::vector<Expected> expected(count);
        for (size_t i = 0; i < count; ++i) {
          const double value = exact[kind](gate[i]) * (has_values ? values[i] : 1);
          expected[i] = {value, 4 * kEpsilon * (std::abs(value) + 1)};
        }
        const auto out = guard(gate), guarded = guard(values);
        tier().gate[kind](out.data(), has_values ? guarded.data() : nullptr, count, out.data());
        EXPECT_TRUE(within_tolerance(out.values(), expected)) << kActivationNames[kind];
      }
      gate.back() = kNan;
      tier().gate[kind](gate.data(), values.data(), count, gate.data());
      EXPECT_TRUE(std::isnan(gate.back())) << kActivationNames[kind];
    }
  }
}

TEST_P(Layers, SoftCapIsAScaledTanh) {
  for (const size_t count : kCounts) {
    Floats x = uniform(count, -200, 200);
    x[0] = count % 2 ? 1e9f : -1e9f;
    std::vector<Expected> expected;
    for (const double value : x) expected.push_back({30 * std::tanh(value / 30), 4 * 30 * kEpsilon});
    const auto out = guard(x);
    tier().soft_cap(out.data(), count, 30);
    EXPECT_TRUE(within_tolerance(out.values(), expected));
  }
}

TEST_P(Layers, NormaliseAppliesEachChosenStep) {
  for (const size_t count : kCounts) {
    const Floats x = uniform(count, -1, 5), gain = uniform(count), bias = uniform(count),
                 old = uniform(count);
    const auto gain_bytes = guard(as_bytes(gain)), bias_bytes = guard(as_bytes(bias));
    for (int steps = 0; steps < 16; ++steps) {
      const Normalisation how = {0.25f,
                                 (steps & 1) != 0,
                                 steps & 2 ? gain_bytes.data() : nullptr,
                                 steps & 4 ? bias_bytes.data() : nullptr,
                                 (steps & 8) != 0,
                                 1.5f};
      double mean = 0, square = 0;
      for (const double value : x) mean += how.centre ? value / count : 0;
      for (const double value : x) square += std::pow(value - mean, 2) / count;
      std::vector<Expected> expected;
      for (size_t i = 0; i < count; ++i) {
        const double normed = (x[i] - mean) / std::sqrt(square + 0.25) * (how.gain ? gain[i] : 1);
        expected.push_back(
            {1.5 * (normed + (how.bias ? bias[i] : 0) + (how.accumulate ? old[i] : 0)), 32 * kEpsilon});
      }
      const auto out = guard(old);
      tier().normalise(guard(x).data(), count, how, out.data());
      EXPECT_TRUE(within_tolerance(out.values(), expected)) << count << " values, steps " << steps;
    }
  }
}

TEST_P(Layers, ConvolveWeighsEachChannelsOwnPast) {
  for (const size_t count : kCounts) {
    const Floats rows = uniform(3 * count), taps = uniform(3 * count), bias = uniform(count);
    std::vector<Expected> expected;
    for (size_t i = 0; i < count; ++i) {
      expected.push_back({bias[i], 8 * kEpsilon});
      for (size_t at = i; at < rows.size(); at += count) expected.back().value += double{rows[at]} * taps[at];
    }
    const auto in = guard(rows), out = guard(Floats(count, kNan));
    tier().convolve({{in.data(), in.data() + count, in.data() + 2 * count},
                     guard(as_bytes(taps)).data(),
                     3,
                     count,
                     guard(as_bytes(bias)).data()},
                    count, out.data());
    EXPECT_TRUE(within_tolerance(out.values(), expected));
  }
}

TEST_P(Layers, TheDeltaRuleFollowsItsDefinitionHoweverTokensAreBatched) {
  constexpr size_t kTokens = 9, kKeys = 13, kWidth = DeltaStrip::kColumns;
  for (const size_t columns : {1, 7, 17, 32}) {
    const Floats start = uniform(kKeys * kWidth), decays = uniform(kTokens, 0.5, 1),
                 strengths = uniform(kTokens, 0, 1);
    const Floats q = uniform(kTokens * kKeys, -0.4, 0.4), k = uniform(kTokens * kKeys, -0.4, 0.4),
                 v = uniform(kTokens * columns);
    std::vector<Expected> expected(kTokens * columns, {0, 32 * kEpsilon});
    for (size_t column = 0; column < columns; ++column) {
      std::vector<double> state(kKeys);
      for (size_t row = 0; row < kKeys; ++row) state[row] = start[row * kWidth + column];
      for (size_t t = 0; t < kTokens; ++t) {
        double miss = v[t * columns + column];
        for (size_t row = 0; row < kKeys; ++row) miss -= decays[t] * state[row] * k[t * kKeys + row];
        for (size_t row = 0; row < kKeys; ++row) {
          state[row] = decays[t] * state[row] + strengths[t] * miss * k[t * kKeys + row];
          expected[t * columns + column].value += state[row] * q[t * kKeys + row];
        }
      }
    }
    const auto queries = guard(q), keys = guard(k), values = guard(v);
    const auto run = [&](size_t step) {
      const auto state = guard(start), out = guard(Floats(expected.size(), kNan));
      for (size_t t = 0; t < kTokens; t += step) {
        tier().delta_rule({state.data(), kKeys, step, queries.data() + t * kKeys, keys.data() + t * kKeys,
                           kKeys, &decays[t], &strengths[t], columns, values.data() + t * columns, columns,
                           out.data() + t * columns, columns});
      }
      return out.values();
    };
    EXPECT_TRUE(within_tolerance(run(kTokens), expected));
    EXPECT_TRUE(same_bits(run(1), run(kTokens)));
  }
}

TEST_P(Layers, MultiplyHalvesAddsToItsOutput) {
  constexpr size_t kDepth = 5, kColumns = 48;
  for (size_t rows = 1; rows <= kProductRows; ++rows) {
    const Floats left = uniform(rows * kDepth), old = uniform(rows * kColumns);
    ByteList right(2 * kDepth * kColumns);
    std::vector<Expected> expected;
    for (const float value : old) expected.push_back({value, 16 * kEpsilon});
    for (size_t i = 0; i < kDepth * kColumns; ++i) {
      const float value = static_cast<float>(between(-512, 512)) / 512;
      store(&right[2 * i], float_to_half(value));
      for (size_t row = 0; row < rows; ++row)
        expected[row * kColumns + i % kColumns].value += double{value} * left[row * kDepth + i / kColumns];
    }
    const auto out = guard(old);
    tier().multiply_halves({guard(left).data(), kDepth, rows, guard(right).data(), kColumns, kColumns, kDepth,
                            out.data(), kColumns, true});
    EXPECT_TRUE(within_tolerance(out.values(), expected));
  }
}

}  // namespace
}  // namespace linnet::testing
