#include "kernels/coded_tiles.h"

#include <algorithm>
#include <cmath>

#include "base/bytes.h"
#include "base/half.h"
#include "kernels/gaussian_codes.h"

namespace linnet {
namespace {

// Where a code lies in a matrix: its byte in the first line of its strip, and its quad.
struct CodePlace {
  size_t byte, quad;
};

CodePlace place_of(int bits, size_t columns, size_t row, size_t column) {
  const size_t strip =
      row / CodedTile::kStripRows * (columns / CodedTile::kStripColumns) + column / CodedTile::kStripColumns;
  return {strip * bits * CodedTile::kLineBytes + row % CodedTile::kStripRows * 4 + column % 4,
          column % CodedTile::kStripColumns / 4};
}

// Calls visit(byte, shift, width, from) for each run of a code's bits, which starts at its bit `from`.
template <typename Visit>
void for_each_field(int bits, CodePlace place, const Visit& visit) {
  const auto in_line = [&](size_t line) { return place.byte + line * CodedTile::kLineBytes; };
  if (bits == 3 && place.quad >= 6) {
    for (int bit = 0; bit < 3; ++bit) visit(in_line(bit), place.quad % 2 * 4 + 3, 1, bit);
  } else {
    const size_t first_bit = place.quad * (bits == 3 ? 4 : bits);
    visit(in_line(first_bit / 8), first_bit % 8, bits, 0);
  }
}

int level_at(int bits, const uint8_t* matrix, CodePlace place) {
  int code = 0;
  for_each_field(bits, place, [&](size_t byte, size_t shift, int width, int from) {
    code |= (matrix[byte] >> shift & ((1 << width) - 1)) << from;
  });
  return bits == 8 ? static_cast<int8_t>(code) : kCodeLevels[bits - 2][code];
}

float half_at(const uint8_t* halves, size_t index) {
  return half_to_float(load<uint16_t>(halves + 2 * index));
}

// Returns the value as it will be read back.
float put_half(uint8_t* halves, size_t index, float value) {
  store(halves + 2 * index, float_to_half(value));
  return half_at(halves, index);
}

// The keys or the values of a tile.
struct TileSide {
  bool is_keys, centred;
  int bits;
  size_t width, matrix, scales, centre;

  static TileSide keys(const CodedTile& tile) {
    return {true, true, tile.type.key_bits, tile.width, 0, tile.key_scales(), tile.key_centre()};
  }
  static TileSide values(const CodedTile& tile) {
    return {false,         tile.centres_values(), tile.type.value_bits, tile.width,
            tile.values(), tile.value_scales(),   tile.value_centre()};
  }
  CodePlace place(size_t slot, size_t i) const {
    return is_keys ? place_of(bits, width, slot, i) : place_of(bits, kTileTokens, i, slot);
  }
};

void compress_side(const TileSide& side, const uint8_t* exact, uint8_t* tile) {
  const auto element = [&](size_t slot, size_t i) {
    return half_at(exact, side.is_keys ? i * kTileTokens + slot : slot * side.width + i);
  };
  float centre[kMaxHeadSize] = {};
  for (size_t i = 0; side.centred && i < side.width; ++i) {
    float sum = 0;
    for (size_t slot = 0; slot < kTileTokens; ++slot) sum += element(slot, i);
    centre[i] = put_half(tile + side.centre, i, sum / kTileTokens);
  }
  uint8_t* matrix = tile + side.matrix;
  std::fill_n(matrix, 8 * side.width * side.bits, 0);
  for (size_t slot = 0; slot < kTileTokens; ++slot) {
    float vector[kMaxHeadSize], energy = 0;
    for (size_t i = 0; i < side.width; ++i) {
      vector[i] = element(slot, i) - centre[i];
      energy += vector[i] * vector[i];
    }
    const float rms = std::sqrt(energy / static_cast<float>(side.width));
    const auto code_at = [&](size_t i, float stretch) {
      return nearest_gaussian_code(side.bits, rms > 0 ? stretch * vector[i] / rms : 0);
    };
    const float stretch = std::ranges::max(kCodeStretches, {}, [&](float one) {
      float product = 0, squares = 0;
      for (size_t i = 0; i < side.width; ++i) {
        const float level = kCodeLevels[side.bits - 2][code_at(i, one)];
        product += vector[i] * level;
        squares += level * level;
      }
      return product * product / squares;
    });
    float agreement = 0;
    for (size_t i = 0; i < side.width; ++i) {
      const int code = code_at(i, stretch);
      agreement += vector[i] * kCodeLevels[side.bits - 2][code];
      for_each_field(side.bits, side.place(slot, i), [&](size_t byte, size_t shift, int width, int from) {
        matrix[byte] |= (code >> from & ((1 << width) - 1)) << shift;
      });
    }
    // Not the scale with the least error, which shrinks every dot product, but the one that has no bias.
    put_half(tile + side.scales, slot, energy == 0 ? 0 : top_level(side.bits) * energy / agreement);
  }
}

void decode_side(const TileSide& side, const uint8_t* tile, size_t slot, float* out) {
  const float step = half_at(tile + side.scales, slot) / top_level(side.bits);
  for (size_t i = 0; i < side.width; ++i) {
    out[i] = step * level_at(side.bits, tile + side.matrix, side.place(slot, i)) +
             (side.centred ? half_at(tile + side.centre, i) : 0);
  }
}

}  // namespace

void store_q8(const Kernels& kernels, const float* key, const float* value, size_t width, size_t slot,
              uint8_t* tile) {
  const CodedTile shape = {{}, width};
  uint8_t row[Int8Row::bytes(kMaxHeadSize)];
  const auto quantize = [&](const float* vector, size_t scales) {
    kernels.quantize(vector, width, row);
    // A product of 0 keeps infinity from being clamped to a finite half.
    const auto scale = load<float>(row + Int8Row::kScale);
    put_half(tile + scales, slot, top_level(8) * scale + 0 * scale);
  };
  const auto byte_of = [](CodePlace place) { return place.byte + place.quad * CodedTile::kLineBytes; };

  float centred[kMaxHeadSize];
  for (size_t i = 0; slot == 0 && i < width; ++i) put_half(tile + shape.key_centre(), i, key[i]);
  kernels.subtract_halves(key, tile + shape.key_centre(), width, centred);
  quantize(centred, shape.key_scales());
  for (size_t i = 0; i < width; i += 4)
    std::memcpy(tile + byte_of(place_of(8, width, slot, i)), row + Int8Row::kCodes + i, 4);

  quantize(value, shape.value_scales());
  for (size_t first = 0; first < width; first += CodedTile::kStripRows) {
    uint8_t* column = tile + shape.values() + byte_of(place_of(8, kTileTokens, first, slot));
    for (size_t i = 0; i < CodedTile::kStripRows; ++i) column[4 * i] = row[Int8Row::kCodes + first + i];
  }
}

void compress_tile(const CodedTile& shape, const uint8_t* exact, uint8_t* tile) {
  compress_side(TileSide::keys(shape), exact, tile);
  compress_side(TileSide::values(shape), exact + FloatTile::of(CacheKind::kF16, shape.width).values_offset(),
                tile);
}

void decode_coded_key(const CodedTile& shape, const uint8_t* tile, size_t slot, float* out) {
  decode_side(TileSide::keys(shape), tile, slot, out);
}

void decode_coded_value(const CodedTile& shape, const uint8_t* tile, size_t slot, float* out) {
  decode_side(TileSide::values(shape), tile, slot, out);
}

}  // namespace linnet
