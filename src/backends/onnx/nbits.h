#pragma once

#include "format/plan.h"

namespace linnet::onnx {

// A matrix as MatMulNBits has it: weight = scale * (code - half the range), with a scale for each 32 columns.
// That is exact for every integer type, but for those with an offset or a scale for each 16, which are
// rounded to 8 bits.
struct NBitsMatrix {
  static int bits_for(const Coding& coding);
  // Rows past the tensor's own are zero.
  NBitsMatrix(const Tensor& tensor, const uint8_t* data, size_t rows);

  int bits;
  std::vector<uint8_t> codes;  // [row][column], from the low bits up.
  std::vector<float> scales;   // [row][columns / 32]
};

}  // namespace linnet::onnx
