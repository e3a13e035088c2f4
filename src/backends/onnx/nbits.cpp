#include "backends/onnx/nbits.h"

#include <cmath>

#include "base/bytes.h"
#include "kernels/packing.h"
#include "kernels/strips.h"

namespace linnet::onnx {
namespace {

bool has_exact_levels(const Coding& coding) {
  return !coding.is_grouped() || (coding.groups.strip == kGroupColumns && !coding.groups.offsets);
}

// The number of which each of a group's weights is a whole multiple.
float exact_scale(const Coding& coding, const uint8_t* panel, size_t row, size_t group) {
  if (!coding.is_grouped()) {
    const uint8_t* block = panel + coding.scale_bytes() + group / 2 * coding.block_bytes();
    return load<float>(panel + sizeof(float) * row) * sub_scale_of(coding, block, row, group % 2);
  }
  Strip strips[kBlockStrips];
  unpack_strips(coding, panel, row, group / 2, strips);
  return strips[group % 2 * 2].scale();
}

}  // namespace

int NBitsMatrix::bits_for(const Coding& coding) {
  return coding.bits <= 4 && has_exact_levels(coding) && !coding.groups.uneven ? 4 : 8;
}

NBitsMatrix::NBitsMatrix(const Tensor& tensor, const uint8_t* data, size_t rows)
    : bits(bits_for(tensor.coding())),
      codes(rows * tensor.padded_columns() * bits / 8),
      scales(rows * tensor.padded_columns() / kGroupColumns) {
  const Coding coding = tensor.coding();
  const size_t columns = tensor.padded_columns(), groups = columns / kGroupColumns;
  const float middle = bits == 4 ? 8 : 128;
  std::vector<float> weights(columns);
  for (size_t row = 0; row < tensor.rows; ++row) {
    read_row(coding, data, columns, row, weights.data());
    for (size_t group = 0; group < groups; ++group) {
      const std::span values = std::span(weights).subspan(group * kGroupColumns, kGroupColumns);
      float& scale = scales[row * groups + group];
      if (has_exact_levels(coding)) {
        scale = exact_scale(coding, data + row / kPanelRows * coding.unit_bytes(columns), row % kPanelRows,
                            group);
      } else {
        for (const float value : values) scale = std::max(scale, std::abs(value) / 127);
      }
      for (size_t i = 0, bit = (row * columns + group * kGroupColumns) * bits; i < kGroupColumns;
           ++i, bit += bits) {
        const float code = values[i] / scale + middle + 0.5f;  // NaN if the scale is 0.
        codes[bit / 8] |= static_cast<int>(code >= 0 && code < 2 * middle ? code : middle) << bit % 8;
      }
    }
  }
}

}  // namespace linnet::onnx
