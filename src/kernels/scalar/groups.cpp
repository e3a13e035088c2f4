#include "kernels/scalar/groups.h"

#include <cmath>
#include <utility>

#include "base/bytes.h"
#include "kernels/strips.h"

namespace linnet {
namespace {

void quantize_groups(const float* in, size_t columns, uint8_t* row) {
  for (size_t first = 0; first < columns; first += kGroupColumns, row += GroupedRow::kGroupBytes) {
    float largest = 0;
    for (const float value : std::span(in + first, kGroupColumns)) {
      if (std::abs(value) > largest || std::isnan(value)) largest = std::abs(value);
    }
    const bool usable = largest > 1e-30f && std::isfinite(largest);
    float sums[2] = {};
    for (size_t i = 0; i < kGroupColumns; ++i) {
      const auto code = static_cast<int8_t>(usable ? std::nearbyint(in[first + i] * (127 / largest)) : 0);
      store(row + GroupedRow::kCodes + i, code);
      sums[i / Strip::kWeights] += code;
    }
    store(row + GroupedRow::kScale, largest / 127);
    store(row + GroupedRow::kSum, sums[0] + sums[1]);
    store(row + GroupedRow::kHalfSums, sums[0]);
    store(row + GroupedRow::kHalfSums + sizeof(float), sums[1]);
  }
}

// Every tier rounds in just these places.
float strips_times_input(const Coding& coding, const Strip* strips, size_t columns, const uint8_t* input) {
  float total = 0;
  for (size_t first = 0; first < columns; first += coding.groups.strip) {
    const uint8_t* group = input + first / kGroupColumns * GroupedRow::kGroupBytes;
    int products = 0, inputs = 0;
    for (size_t i = first; i < first + coding.groups.strip; ++i) {
      const auto x = load<int8_t>(group + GroupedRow::kCodes + i % kGroupColumns);
      products += strips[i / Strip::kWeights].level(coding, i % Strip::kWeights) * x;
      inputs += x;
    }
    const Strip& strip = strips[first / Strip::kWeights];
    const auto sum = static_cast<float>(products);
    const float share =
        coding.groups.offsets ? std::fma(sum, strip.scale(), strip.offset() * inputs) : sum * strip.scale();
    total = std::fma(share, load<float>(group + GroupedRow::kScale), total);
  }
  return total;
}

void multiply_strips(const Coding& coding, const MatmulTile& tile) {
  auto* strips = reinterpret_cast<Strip*>(tile.scratch);
  for (size_t row = 0; row < tile.units * kPanelRows; ++row) {
    const uint8_t* panel = tile.weights + row / kPanelRows * coding.unit_bytes(tile.columns);
    for (size_t block = 0; block < tile.columns / kBlockColumns; ++block)
      unpack_strips(coding, panel, row % kPanelRows, block, strips + block * kBlockStrips);
    for (size_t token = 0; token < tile.tokens; ++token) {
      const float value =
          strips_times_input(coding, strips, tile.columns, tile.input + token * tile.input_stride);
      float& out = tile.out[token * tile.out_stride + row];
      out = tile.accumulate ? out + value : value;
    }
  }
}

template <size_t kType>
void matmul_grouped(const MatmulTile& tile) {
  multiply_strips(kCodings[kType], tile);
}

}  // namespace

void add_scalar_groups(Kernels& kernels) {
  kernels.quantize_groups = quantize_groups;
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    ((kernels.matmul_int8[kUngroupedTypes + kIndex] = matmul_grouped<kUngroupedTypes + kIndex>), ...);
  }(std::make_index_sequence<kWeightTypes - kUngroupedTypes>());
}

}  // namespace linnet
