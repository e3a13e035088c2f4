#include "kernels/scalar/layers.h"

#include <cmath>
#include <numbers>
#include <utility>

#include "base/bytes.h"
#include "base/half.h"

namespace linnet {
namespace {

double activate(Activation kind, double x) {
  switch (kind) {
    case Activation::kNone: break;
    case Activation::kSilu: return x / (1 + std::exp(-x));
    case Activation::kGelu: return x / 2 * std::erfc(-x / std::numbers::sqrt2);
    case Activation::kGeluTanh:
      return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
    case Activation::kReluSquared: return x < 0 ? 0 : x * x;
    case Activation::kSigmoid: return 1 / (1 + std::exp(-x));
  }
  return x;
}

template <Activation kKind>
void gate(const float* gates, const float* values, size_t count, float* out) {
  for (size_t i = 0; i < count; ++i)
    out[i] = static_cast<float>(activate(kKind, gates[i]) * (values ? values[i] : 1));
}

void normalise(const float* in, size_t count, const Normalisation& how, float* out) {
  double mean = 0, variance = 0;
  for (size_t i = 0; how.centre && i < count; ++i) mean += in[i] / static_cast<double>(count);
  for (size_t i = 0; i < count; ++i) variance += (in[i] - mean) * (in[i] - mean) / static_cast<double>(count);
  for (size_t i = 0; i < count; ++i) {
    double value = (in[i] - mean) / std::sqrt(variance + how.epsilon);
    if (how.gain) value *= load<float>(how.gain + 4 * i);
    if (how.bias) value += load<float>(how.bias + 4 * i);
    out[i] = static_cast<float>((how.accumulate ? out[i] + value : value) * how.scale);
  }
}

void soft_cap(float* values, size_t count, float cap) {
  for (size_t i = 0; i < count; ++i) values[i] = cap * std::tanh(values[i] / cap);
}

void convolve(const Convolution& how, size_t count, float* out) {
  for (size_t i = 0; i < count; ++i) {
    double sum = how.bias ? load<float>(how.bias + 4 * i) : 0;
    for (size_t tap = 0; tap < how.length; ++tap)
      sum += double{load<float>(how.taps + 4 * (tap * how.tap_stride + i))} * how.rows[tap][i];
    out[i] = static_cast<float>(sum);
  }
}

void delta_rule(const DeltaStrip& strip) {
  for (size_t token = 0; token < strip.tokens; ++token) {
    const float* query = strip.queries + token * strip.key_stride;
    const float* key = strip.keys + token * strip.key_stride;
    for (size_t column = 0; column < strip.columns; ++column) {
      const auto cell = [&](size_t row) -> float& {
        return strip.state[row * DeltaStrip::kColumns + column];
      };
      float recalled = 0, out = 0;
      for (size_t row = 0; row < strip.key_size; ++row)
        recalled += key[row] * (cell(row) *= strip.decays[token]);
      const float change =
          strip.strengths[token] * (strip.values[token * strip.value_stride + column] - recalled);
      for (size_t row = 0; row < strip.key_size; ++row) out += query[row] * (cell(row) += key[row] * change);
      strip.out[token * strip.out_stride + column] = out;
    }
  }
}

void multiply_halves(const FloatProduct& product) {
  for (size_t row = 0; row < product.rows; ++row) {
    for (size_t column = 0; column < product.columns; ++column) {
      float& out = product.out[row * product.out_stride + column];
      double sum = product.resume ? out : 0;
      for (size_t k = 0; k < product.depth; ++k) {
        sum += double{product.left[row * product.left_stride + k]} *
               half_to_float(load<uint16_t>(product.right + 2 * (k * product.right_stride + column)));
      }
      out = static_cast<float>(sum);
    }
  }
}

}  // namespace

void add_scalar_layers(Kernels& kernels) {
  [&]<size_t... kKinds>(std::index_sequence<kKinds...>) {
    ((kernels.gate[kKinds] = gate<static_cast<Activation>(kKinds)>), ...);
  }(std::make_index_sequence<kActivations>());
  kernels.normalise = normalise;
  kernels.soft_cap = soft_cap;
  kernels.convolve = convolve;
  kernels.delta_rule = delta_rule;
  kernels.multiply_halves = multiply_halves;
}

}  // namespace linnet
