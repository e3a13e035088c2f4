#include "compiler/gguf/blocks.h"

#include <algorithm>
#include <array>

#include "base/half.h"

namespace linnet {
namespace {

using enum WeightType;

constexpr size_t kSuperStrips = kRunColumns / Strip::kWeights;
// q4_0's code for -1.
constexpr int kLowestTernaryCode = 7;

uint16_t half_at(const uint8_t* at) {
  return load<uint16_t>(at);
}
uint16_t negated_half_at(const uint8_t* at) {
  return half_at(at) ^ 0x8000;
}

// Bits of value `index` in a field that packs `width` bits for each: `run` bytes give their lowest bits to
// the first `run` values, their next bits to the next, and so on until they are spent.
int packed_bits(const uint8_t* field, size_t width, size_t run, size_t index) {
  const size_t turn = index / run, turns = 8 / width;
  return field[turn / turns * run + index % run] >> (turn % turns * width) & ((1 << width) - 1);
}

// code(i) is for weight i of the block.
template <typename Code>
void fill_strips(std::span<Strip> strips, uint16_t half_scale, uint16_t half_offset, const Code& code) {
  for (size_t index = 0; index < strips.size(); ++index) {
    Strip& strip = strips[index] = {half_scale, half_offset};
    for (size_t i = 0; i < Strip::kWeights; ++i) strip.codes[i] = code(index * Strip::kWeights + i);
  }
}

// Q4_0, Q4_1, Q5_0, Q5_1 and IQ4_NL: a scale, any offset, any fifth bits, and nibbles.
template <int kBits, bool kOffset>
void read_plain_block(const uint8_t* block, Strip* strips) {
  const uint8_t* fifth_bits = block + (kOffset ? 4 : 2);
  const uint8_t* nibbles = fifth_bits + (kBits == 5 ? 4 : 0);
  fill_strips({strips, 2}, half_at(block), kOffset ? half_at(block + 2) : 0, [&](size_t i) {
    return packed_bits(nibbles, 4, 16, i) + (kBits == 5 ? 16 * packed_bits(fifth_bits, 1, 1, i) : 0);
  });
}

void read_q8_0(const uint8_t* block, Strip* strips) {
  fill_strips({strips, 2}, half_at(block), 0, [&](size_t i) { return block[2 + i] ^ 0x80; });
}

void read_q2_k(const uint8_t* block, Strip* strips) {
  fill_strips({strips, kSuperStrips}, half_at(block + 80), negated_half_at(block + 82),
              [&](size_t i) { return packed_bits(block + 16, 2, 32, i); });
  for (size_t i = 0; i < kSuperStrips; ++i) {
    strips[i].scale_factor = static_cast<int8_t>(block[i] & 15);
    strips[i].offset_factor = static_cast<int8_t>(block[i] >> 4);
  }
}

void read_q3_k(const uint8_t* block, Strip* strips) {
  fill_strips({strips, kSuperStrips}, half_at(block + 108), 0,
              [&](size_t i) { return packed_bits(block + 32, 2, 32, i) + 4 * packed_bits(block, 1, 32, i); });
  for (size_t i = 0; i < kSuperStrips; ++i) {
    strips[i].scale_factor =
        static_cast<int8_t>(packed_bits(block + 96, 4, 8, i) + 16 * packed_bits(block + 104, 2, 4, i) - 32);
  }
}

// Q4_K and Q5_K.
template <int kBits>
void read_offset_super_block(const uint8_t* block, Strip* strips) {
  fill_strips({strips, kSuperStrips}, half_at(block), negated_half_at(block + 2), [&](size_t i) {
    if (kBits == 4) return packed_bits(block + 16, 4, 32, i);
    return packed_bits(block + 48, 4, 32, i) + 16 * packed_bits(block + 16, 1, 32, i);
  });
  const uint8_t* factors = block + 4;
  // Part 0 is for a group's scale and part 1 for its offset. The last four groups take their top bits from
  // the bytes of the first four.
  const auto six_bits = [&](size_t group, size_t part) {
    const uint8_t own = factors[4 * part + group % 4];
    return static_cast<int8_t>(group < 4 ? own & 63
                                         : (factors[4 + group] >> (4 * part) & 15) | own >> 6 << 4);
  };
  for (size_t i = 0; i < kSuperStrips; ++i) {
    strips[i].scale_factor = six_bits(i / 2, 0);
    strips[i].offset_factor = six_bits(i / 2, 1);
  }
}

void read_q6_k(const uint8_t* block, Strip* strips) {
  fill_strips({strips, kSuperStrips}, half_at(block + 208), 0, [&](size_t i) {
    return packed_bits(block, 4, 64, i) + 16 * packed_bits(block + 128, 2, 32, i);
  });
  for (size_t i = 0; i < kSuperStrips; ++i) strips[i].scale_factor = load<int8_t>(block + 192 + i);
}

void read_iq4_xs(const uint8_t* block, Strip* strips) {
  fill_strips({strips, kSuperStrips}, half_at(block), 0,
              [&](size_t i) { return packed_bits(block + 8, 4, 16, i); });
  for (size_t i = 0; i < kSuperStrips; ++i) {
    strips[i].scale_factor = static_cast<int8_t>(packed_bits(block + 4, 4, 1, i / 2) +
                                                 16 * packed_bits(block + 2, 2, 1, i / 2) - 32);
  }
}

// A byte is a fraction of 256, whose digits in base 3 are weights. Runs of 32, 16 and 4 bytes give a digit
// each in turn.
void read_tq1_0(const uint8_t* block, Strip* strips) {
  fill_strips({strips, kSuperStrips}, half_at(block + 52), 0, [&](size_t i) {
    constexpr uint8_t kPowers[] = {1, 3, 9, 27, 81};
    const size_t first_byte = i < 160 ? 0 : i < 240 ? 32 : 48, run = i < 160 ? 32 : i < 240 ? 16 : 4;
    const size_t within = i - 5 * first_byte;
    const auto fraction = static_cast<uint8_t>(block[first_byte + within % run] * kPowers[within / run]);
    return kLowestTernaryCode + 3 * fraction / 256;
  });
}

void read_tq2_0(const uint8_t* block, Strip* strips) {
  fill_strips({strips, kSuperStrips}, half_at(block + 64), 0,
              [&](size_t i) { return kLowestTernaryCode + packed_bits(block, 2, 32, i); });
}

constexpr uint32_t kGgmlF32 = 0, kGgmlF16 = 1, kGgmlBf16 = 30;

struct GgmlType {
  uint32_t number;
  const char* name;
  size_t weights, bytes;
  void (*read)(const uint8_t* block, Strip* strips) = nullptr;
  std::optional<WeightType> carrier = {};
};

constexpr GgmlType kGgmlTypes[] = {
    {kGgmlF32, "F32", 1, 4},
    {kGgmlF16, "F16", 1, 2},
    {2, "Q4_0", 32, 18, read_plain_block<4, false>, kGgufQ40},
    {3, "Q4_1", 32, 20, read_plain_block<4, true>, kGgufQ41},
    {6, "Q5_0", 32, 22, read_plain_block<5, false>, kGgufQ50},
    {7, "Q5_1", 32, 24, read_plain_block<5, true>, kGgufQ51},
    {8, "Q8_0", 32, 34, read_q8_0, kGgufQ80},
    {9, "Q8_1", 32, 36},
    {10, "Q2_K", 256, 84, read_q2_k, kGgufQ2K},
    {11, "Q3_K", 256, 110, read_q3_k, kGgufQ3K},
    {12, "Q4_K", 256, 144, read_offset_super_block<4>, kGgufQ4K},
    {13, "Q5_K", 256, 176, read_offset_super_block<5>, kGgufQ5K},
    {14, "Q6_K", 256, 210, read_q6_k, kGgufQ6K},
    {15, "Q8_K", 256, 292},
    {16, "IQ2_XXS", 256, 66},
    {17, "IQ2_XS", 256, 74},
    {18, "IQ3_XXS", 256, 98},
    {19, "IQ1_S", 256, 50},
    {20, "IQ4_NL", 32, 18, read_plain_block<4, false>, kGgufIq4Nl},
    {21, "IQ3_S", 256, 110},
    {22, "IQ2_S", 256, 82},
    {23, "IQ4_XS", 256, 136, read_iq4_xs, kGgufIq4Xs},
    {24, "I8", 1, 1},
    {25, "I16", 1, 2},
    {26, "I32", 1, 4},
    {27, "I64", 1, 8},
    {28, "F64", 1, 8},
    {29, "IQ1_M", 256, 56},
    {kGgmlBf16, "BF16", 1, 2},
    {34, "TQ1_0", 256, 54, read_tq1_0, kGgufQ40},
    {35, "TQ2_0", 256, 66, read_tq2_0, kGgufQ40},
    {39, "MXFP4", 32, 17},
    {40, "NVFP4", 64, 36},
    {41, "Q1_0", 128, 18},
    {42, "Q2_0", 64, 18},
    {43, "F8_E4M3", 1, 1},
};

const GgmlType* find_ggml_type(uint32_t number) {
  const auto* found = std::ranges::find(kGgmlTypes, number, &GgmlType::number);
  return found == std::end(kGgmlTypes) ? nullptr : found;
}

}  // namespace

std::optional<BlockType> block_type(uint32_t type) {
  const GgmlType* found = find_ggml_type(type);
  if (!found) return std::nullopt;
  const bool is_float = type == kGgmlF32 || type == kGgmlF16 || type == kGgmlBf16;
  return BlockType{found->name, found->weights, found->bytes, is_float || found->carrier, found->carrier};
}

void read_strips(uint32_t type, Bytes blocks, std::span<Strip> into) {
  const GgmlType& found = *find_ggml_type(type);
  for (size_t block = 0; block < blocks.size() / found.bytes; ++block)
    found.read(&blocks[block * found.bytes], &into[block * found.weights / Strip::kWeights]);
}

void dequantise_blocks(uint32_t type, Bytes blocks, std::span<float> into) {
  const GgmlType& found = *find_ggml_type(type);
  const Coding coding = coding_of(found.carrier.value_or(kF32));
  std::array<Strip, kSuperStrips> strips;
  float* out = into.data();
  for (size_t at = 0; at < blocks.size(); at += found.bytes) {
    if (type == kGgmlF32) {
      *out++ = load<float>(&blocks[at]);
    } else if (type == kGgmlF16) {
      *out++ = half_to_float(half_at(&blocks[at]));
    } else if (type == kGgmlBf16) {
      *out++ = std::bit_cast<float>(uint32_t{load<uint16_t>(&blocks[at])} << 16);
    } else {
      found.read(&blocks[at], strips.data());
      for (const Strip& strip : std::span(strips).first(found.weights / Strip::kWeights)) {
        strip.weights(coding, out);
        out += Strip::kWeights;
      }
    }
  }
}

}  // namespace linnet
