#pragma once

// Portable writing and reading of a CodedTile. Vectors are already rotated.

#include "kernels/kernels.h"

namespace linnet {

// Keys are centred on the tile's first, so slot 0 must be written before the others.
void store_q8(const Kernels& kernels, const float* key, const float* value, size_t width, size_t slot,
              uint8_t* tile);

// The reference for Kernels::compress_tile.
void compress_tile(const CodedTile& shape, const uint8_t* exact, uint8_t* tile);

void decode_coded_key(const CodedTile& shape, const uint8_t* tile, size_t slot, float* out);
void decode_coded_value(const CodedTile& shape, const uint8_t* tile, size_t slot, float* out);

}  // namespace linnet
