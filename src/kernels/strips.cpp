#include "kernels/strips.h"

#include "base/bytes.h"
#include "base/half.h"
#include "kernels/packing.h"

namespace linnet {
namespace {

constexpr size_t kRunBlocks = kRunColumns / kBlockColumns;

size_t run_start(const Coding& coding, size_t block) {
  return block / kRunBlocks * coding.unit_bytes(kRunColumns);
}

size_t block_start(const Coding& coding, size_t block) {
  return run_start(coding, block) + coding.groups.run_bytes() + block % kRunBlocks * coding.block_bytes();
}

// Where in its panel a strip's scale (number 0) or offset (number 1) lies.
struct NumberPlace {
  size_t half, factor;
};

NumberPlace place_of(const Coding& coding, size_t row, size_t block, size_t strip, size_t number) {
  const Grouping groups = coding.groups;
  const size_t field =
      block_start(coding, block) + coding.code_bytes() +
      (strip * Strip::kWeights / groups.strip * groups.numbers() + number) * groups.field_bytes();
  if (!groups.factored) return {field + 2 * row};
  return {run_start(coding, block) + 2 * (number * kPanelRows + row), field + row};
}

}  // namespace

float Strip::scale() const {
  return half_to_float(half_scale) * scale_factor;
}

float Strip::offset() const {
  return half_to_float(half_offset) * offset_factor;
}

void Strip::weights(const Coding& coding, float* out) const {
  const float step = scale(), base = offset();
  for (size_t i = 0; i < kWeights; ++i) out[i] = step * level(coding, i) + base;
}

void pack_strips(const Coding& coding, std::span<const Strip> strips, uint8_t* panel) {
  const size_t row_strips = strips.size() / kPanelRows;
  for (size_t block = 0; block < row_strips / kBlockStrips; ++block) {
    const auto for_strips = [&](const auto& visit) {
      for (size_t row = 0; row < kPanelRows; ++row) {
        for (size_t i = 0; i < kBlockStrips; ++i)
          visit(row, i, strips[row * row_strips + block * kBlockStrips + i]);
      }
    };
    uint8_t codes[kBlockColumns * kPanelRows];
    for_strips([&](size_t row, size_t index, const Strip& strip) {
      for (size_t i = 0; i < Strip::kWeights; ++i)
        codes[(index * Strip::kWeights + i) * kPanelRows + row] = strip.codes[i];
    });
    pack_panel_block(coding, codes, nullptr, panel + block_start(coding, block));
    for_strips([&](size_t row, size_t index, const Strip& strip) {
      for (size_t number = 0; number < coding.groups.numbers(); ++number) {
        const NumberPlace place = place_of(coding, row, block, index, number);
        store(panel + place.half, number == 0 ? strip.half_scale : strip.half_offset);
        if (coding.groups.factored)
          panel[place.factor] = 128 + (number == 0 ? strip.scale_factor : strip.offset_factor);
      }
    });
  }
}

void unpack_strips(const Coding& coding, const uint8_t* panel, size_t row, size_t block, Strip* strips) {
  int8_t centred[kBlockColumns];
  unpack_block_row(coding, panel + block_start(coding, block), row, centred);
  for (size_t index = 0; index < kBlockStrips; ++index) {
    Strip& strip = strips[index] = {};
    for (size_t i = 0; i < Strip::kWeights; ++i)
      strip.codes[i] = centred[index * Strip::kWeights + i] + coding.zero;
    for (size_t number = 0; number < coding.groups.numbers(); ++number) {
      const NumberPlace place = place_of(coding, row, block, index, number);
      (number == 0 ? strip.half_scale : strip.half_offset) = load<uint16_t>(panel + place.half);
      if (coding.groups.factored)
        (number == 0 ? strip.scale_factor : strip.offset_factor) =
            static_cast<int8_t>(panel[place.factor] - 128);
    }
  }
}

}  // namespace linnet
