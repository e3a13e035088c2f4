#pragma once

// Kernels hold no state, allocate nothing and know nothing of threads. Within a tier, a result never
// depends on how the work was cut into tiles. Pointers to bytes may be unaligned.

#include <vector>

#include "kernels/activation.h"
#include "kernels/cache_layout.h"
#include "kernels/weight_layout.h"

namespace linnet {

// The most tokens that share one sweep of the weights. More make it worth unpacking them first.
inline constexpr size_t kSweepTokens = 8;

// out[token][row] = weights[row] . input[token], for some units (panels or rows) of a matrix.
struct MatmulTile {
  const uint8_t* weights;  // The first unit.
  size_t units;
  size_t columns;        // Padded.
  const uint8_t* input;  // For each token, an Int8Row, a GroupedRow or f32[columns].
  size_t input_stride;   // In bytes.
  size_t tokens;
  float* out;
  size_t out_stride;  // In floats.
  bool accumulate;
  uint8_t* scratch;  // matmul_scratch_bytes(columns) or grouped_scratch_bytes(columns), on a cache line.
};

constexpr size_t matmul_scratch_bytes(size_t columns) {
  return 2 * kPanelRows * columns;
}

// Two panels of bytes, and two floats for each 16.
constexpr size_t grouped_scratch_bytes(size_t columns) {
  return 3 * kPanelRows * columns;
}

// out = rotate(normalise(in) * gain - shift), zero-padded to whole blocks. Each step is optional.
struct InputTransform {
  bool normalise = false;  // Divide by sqrt(mean square + epsilon).
  float epsilon = 0;
  const uint8_t* gain = nullptr;   // f32[count]
  const uint8_t* shift = nullptr;  // f32[count]
  bool rotate = false;             // The orthonormal Walsh-Hadamard transform of each block: its own inverse.
};

// out = ((accumulate ? out : 0) + normalise(in) * gain + bias) * scale
struct Normalisation {
  float epsilon = 0;
  bool centre = false;            // Take off the mean first.
  const uint8_t* gain = nullptr;  // f32[count]
  const uint8_t* bias = nullptr;  // f32[count]
  bool accumulate = false;
  float scale = 1;
};

// out[c] = bias[c] + the sum over j of taps[j][c] * rows[j][c], for `count` channels.
struct Convolution {
  static constexpr size_t kMaxTaps = 16;

  const float* rows[kMaxTaps];
  const uint8_t* taps;  // f32[length][tap_stride]
  size_t length, tap_stride;
  const uint8_t* bias;  // f32[count]. May be null.
};

// The gated delta rule, for some columns of one head's state S. For each token in turn:
//   S = decay * S;  S += key (strength * (value - key . S));  out = query . S
struct DeltaStrip {
  static constexpr size_t kColumns = 32;

  float* state;  // [key_size][kColumns]
  size_t key_size, tokens;
  const float *queries, *keys;  // [tokens][key_stride]
  size_t key_stride;
  const float *decays, *strengths;  // [tokens]
  size_t columns;                   // Of the values and the output: at most kColumns.
  const float* values;
  size_t value_stride;
  float* out;
  size_t out_stride;
};

inline constexpr size_t kProductRows = 6;

// out[row][column] (+)= sum over k of left[row][k] * right[k][column], summed in the order of k.
// Attention's two products, float weights and adapters are all this.
struct FloatProduct {
  const float* left;
  size_t left_stride;
  size_t rows;           // At most kProductRows.
  const uint8_t* right;  // f16 or f32.
  size_t right_stride;   // In elements.
  size_t columns;        // A multiple of 16.
  size_t depth;
  float* out;
  size_t out_stride;
  bool resume;  // Carry on from the sums in `out`.
};

// An orthogonal map that spreads a head's energy evenly over its width, which is its size padded to whole
// blocks. Twice, it flips signs, takes each block's Walsh-Hadamard transform, and mixes the blocks.
struct HeadRotation {
  static constexpr size_t kBlock = 32;

  const uint8_t* gain;  // f32[count], applied first. May be null.
  const float* signs;   // [2][width]
  const float* mixer;   // [blocks][blocks]: symmetric, and orthogonal but for a factor of 1 / sqrt(32).
  bool inverse = false;
};

// Attention of some queries over one span of one head's cache.
struct AttentionSpan {
  struct Visible {
    uint32_t first, end;  // Within the span, and not empty.
  };
  // What follows the weighted sum of values in a result.
  static constexpr size_t kLargestScore = 0, kWeightSum = 1, kExtraFloats = 16;

  const uint8_t* tiles[kSpanTiles];  // Those that no query sees may be null. Unseen slots hold finite values.
  size_t head_size;
  const float* queries;  // [rows][head_size], already scaled.
  const Visible* visible;
  size_t rows;
  float* results;       // [rows][padded head_size + kExtraFloats]. Weights are exp(score - largest score).
  CacheType type = {};  // Read only where the kernel serves several.
  const float* projection = nullptr;  // For CacheKind::kQjl.
  float cap = 0;                      // If not 0, a score becomes cap * tanh(score / cap).
};

// For each row of a panel, the sub-scale that codes some columns with the least weighted squared error.
struct ScaleSearch {
  const float* values;      // [columns][16 rows]
  const float* importance;  // [columns]
  size_t columns;
  const float* row_scales;  // [16], none zero.
  Coding coding;
  float* sub_scales;  // [16]
  float* errors;      // [16], added to.
};

struct Kernels {
  using Matmul = void (*)(const MatmulTile&);

  const char* name;
  Matmul matmul_int8[kWeightTypes];  // Null for float weights.
  Matmul matmul_float[kWeightTypes];
  void (*transform)(const float* in, size_t count, const InputTransform&, float* out);
  // NaN or infinity in `in` gives such a scale, so that it reaches the logits.
  void (*quantize)(const float* in, size_t columns, uint8_t* int8_row);
  void (*quantize_groups)(const float* in, size_t columns, uint8_t* grouped_row);
  // out = activation(gate) * values. `values` may be null, and `out` may be either input.
  void (*gate[kActivations])(const float* gate, const float* values, size_t count, float* out);
  // `out` may be `in`.
  void (*normalise)(const float* in, size_t count, const Normalisation&, float* out);
  // values = cap * tanh(values / cap)
  void (*soft_cap)(float* values, size_t count, float cap);
  void (*convolve)(const Convolution&, size_t count, float* out);
  void (*delta_rule)(const DeltaStrip&);
  void (*multiply_halves)(const FloatProduct&);
  void (*scale)(const float* in, float factor, size_t count, float* out);
  // y = a * y + b * x, where x is f32[count].
  void (*scale_add)(float* y, float a, const uint8_t* x, float b, size_t count);
  // Turns in[i] and in[pairs + i] by the angle whose cosine is angles[i] and sine is angles[pairs + i],
  // and scales the whole head.
  void (*rope)(const float* in, size_t head_size, const float* angles, size_t pairs, float scale, float* out);
  // `out` has the padded width, and may be `in`.
  void (*rotate_head)(const float* in, size_t count, const HeadRotation&, float* out);
  // out = in - halves, where `halves` is f16[count] and `count` is a multiple of 16.
  void (*subtract_halves)(const float* in, const uint8_t* halves, size_t count, float* out);
  void (*cache_store[kFloatCacheKinds])(const float* key, const float* value, size_t head_size, size_t slot,
                                        uint8_t* tile);
  void (*attend[kFloatCacheKinds])(const AttentionSpan&);
  // Codes a whole f16 tile as CacheKind::kCodes.
  void (*compress_tile)(const CodedTile&, const uint8_t* exact, uint8_t* tile);
  // Over CodedTiles. A tier may round each query, and each tile's weights, to int8.
  void (*attend_codes)(const AttentionSpan&);
  // out[b] = the largest values[i] with i % buckets == b, or -infinity. `buckets` is a multiple of 16.
  // False if a value is NaN or +infinity.
  bool (*bucket_maxima)(const float* values, size_t count, size_t buckets, float* out);
  // Writes in order the indexes of the values that are at least `threshold`, and returns how many.
  size_t (*select_at_least)(const float* values, size_t count, float threshold, int32_t* indexes);
  // The sum of exp((value - largest) * scale).
  float (*sum_exp)(const float* values, size_t count, float largest, float scale);
  void (*search_scales)(const ScaleSearch&);
  // BLAKE2b-256 of `hash_lanes` adjacent messages, whose length is a positive multiple of 128. Null, with no
  // lanes, where vectors are too narrow to beat the library.
  size_t hash_lanes;
  void (*hash_messages)(const uint8_t* messages, size_t length, uint8_t* digests);
};

// The tiers that this CPU can run, from the scalar reference up to the fastest.
std::vector<Kernels> available_kernels();

}  // namespace linnet
