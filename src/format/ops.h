#pragma once

// The operations of a plan. docs/format.md is the specification.

#include <optional>
#include <variant>
#include <vector>

#include "kernels/activation.h"

namespace linnet {

using TensorId = uint32_t;  // Indexes Plan::tensors.
using BufferId = uint32_t;  // Indexes Plan::buffers.

// What a matrix multiplies: rotate(normalise(buffer) * gain - shift). The norm's weight and the inverse of
// the quantiser's column scales are both in `gain`.
struct Input {
  BufferId buffer = 0;
  std::optional<float> norm_epsilon;
  std::optional<TensorId> gain, shift;
  bool rotate = false;
  std::optional<TensorId> norm_weight;  // Alone, if the input is rotated. Only adapters read it.

  // The input as the source's own matrices saw it.
  Input plain() const { return {buffer, norm_epsilon, rotate ? norm_weight : gain}; }
};

struct Projection {
  TensorId weights = 0;
  std::optional<TensorId> bias;
};

// A vector for each token of the vocabulary: the sum of `mean`, its row of `screen` and its row of `rows`.
struct Table {
  TensorId rows = 0;
  std::optional<TensorId> screen, mean;
};

// out (+)= (rotate(table[token]) * gain + bias) * scale
struct EmbedOp {
  static constexpr const char* kName = "embed";
  Table table;
  bool rotate = false;
  std::optional<TensorId> gain, bias;
  BufferId out = 0;
  float scale = 1;
  bool accumulate = false;
  bool by_position = false;  // An encoder's table may be read at the token's place in its text.
};

// outs[i] (+)= projections[i] * input
struct LinearOp {
  static constexpr const char* kName = "linear";
  Input input;
  std::vector<Projection> projections;
  std::vector<BufferId> outs;
  bool accumulate = false;
};

// out = activation(gate * input) * (up * input)
struct GatedOp {
  static constexpr const char* kName = "gated";
  Input input;
  Projection gate, up;
  BufferId out = 0;
  Activation activation = Activation::kSilu;
};

// Applies RoPE, adds the keys and values to the cache, and attends causally over it. Without keys and values,
// it reads a cache that an earlier operation wrote.
struct AttentionOp {
  static constexpr const char* kName = "attention";
  BufferId queries = 0;
  std::optional<BufferId> keys, values;
  BufferId out = 0;
  uint32_t cache = 0, rope = 0;
  float scale = 1;
  std::optional<float> cap;  // A score becomes cap * tanh(score / cap).
  // For each channel of the cache, two factors whose product is 1. A coded cache applies them after RoPE, so
  // that its errors fall where queries are small.
  std::optional<TensorId> key_gain, query_gain;
};

// An encoder's attention: every token sees the whole of its text, and nothing is kept.
struct TextAttentionOp {
  static constexpr const char* kName = "text_attention";
  BufferId queries = 0, keys = 0, values = 0, out = 0;
  uint32_t head_size = 0;
  float scale = 1;
};

// out = (out, if it accumulates, + normalise(in) * gain + bias) * scale, for each `group` values.
// `out` may be `in`.
struct NormOp {
  static constexpr const char* kName = "norm";
  BufferId in = 0, out = 0;
  uint32_t group = 0;
  float epsilon = 0;
  std::optional<TensorId> gain, bias, scale;  // The scale is one value.
  bool centre = false, accumulate = false;
};

// out = activation(gate) * values[first...]. `out` may be `gate` or, if it is as wide, `values`.
struct GateOp {
  static constexpr const char* kName = "gate";
  Activation activation = Activation::kNone;
  BufferId gate = 0;
  std::optional<BufferId> values;
  BufferId out = 0;
  uint32_t first = 0;
};

// Each channel is convolved with its own taps over the latest `length` tokens. Its state is the inputs of the
// tokens before: f32[length - 1][width].
struct ConvolutionOp {
  static constexpr const char* kName = "convolution";
  BufferId in = 0, out = 0;
  uint32_t length = 0;
  TensorId taps = 0;  // A vector: [length][width], the oldest token's first.
  std::optional<TensorId> bias;
  Activation activation = Activation::kNone;
};

// The gated delta rule, with queries and keys of unit length. Its state is a matrix for each value head, in
// strips: see DeltaStrip.
struct DeltaOp {
  static constexpr const char* kName = "delta_rule";
  BufferId mixed = 0;  // The queries, the keys and the values.
  // For each value head: decay = exp(-exp(log_rates) * softplus(steps + step_bias)), and
  // strength = sigmoid(strengths).
  BufferId steps = 0, strengths = 0;
  BufferId out = 0;
  TensorId log_rates = 0, step_bias = 0;
  uint32_t key_heads = 0, key_size = 0, value_size = 0;
};

// logits = table * input + bias
struct HeadOp {
  static constexpr const char* kName = "head";
  Input input;
  Table table;
  std::optional<TensorId> bias;
  std::optional<float> cap;  // As AttentionOp's.
};

enum class Pooling : uint8_t { kMean, kFirst, kMax };
inline constexpr const char* kPoolingNames[] = {"mean", "first", "max"};

// Ends an encoder, with one vector for each text.
struct PoolOp {
  static constexpr const char* kName = "pool";
  BufferId in = 0;
  Pooling pooling = Pooling::kMean;
  bool normalise = false;  // To unit length.
};

using Op = std::variant<EmbedOp, LinearOp, GatedOp, AttentionOp, TextAttentionOp, NormOp, GateOp,
                        ConvolutionOp, DeltaOp, HeadOp, PoolOp>;

}  // namespace linnet
