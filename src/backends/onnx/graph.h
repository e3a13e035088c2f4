#pragma once

// An ONNX model that multiplies a fixed number of rows by an operation's matrices. Norms, attention and the
// like stay on the CPU: NPUs work in halves, which a residual stream overflows.

#include "format/plan.h"

namespace linnet::onnx {

inline constexpr size_t kGraphRows = 64;
// The input is f32[1][kGraphRows][padded columns], and output i is f32[1][kGraphRows][padded rows of matrix
// i].
inline constexpr const char* kInputName = "x";
std::string output_name(size_t matrix);
size_t graph_width(const Tensor& matrix);

enum class Form {
  kNBits,   // MatMulNBits, with blocks of 32.
  kHalves,  // MatMul in float16.
};

// The size of a matrix in the graph.
uint64_t graph_bytes(const Tensor& matrix, Form form);
// `key` names it in the providers' own caches.
std::string serialise_graph(const Program& program, std::span<const TensorId> matrices, Form form,
                            std::string_view key);

}  // namespace linnet::onnx
