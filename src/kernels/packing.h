#pragma once

// Portable writing and reading of the layouts in weight_layout.h.

#include <span>

#include "kernels/weight_layout.h"

namespace linnet {

// `codes` is [64 columns][16 rows] and `sub_scales` is [2 groups][16 rows].
void pack_panel_block(const Coding& coding, const uint8_t* codes, const int8_t* sub_scales, uint8_t* block);
// `codes` is [64 columns].
void pack_row_block(const Coding& coding, const uint8_t* codes, uint8_t* block);

// Writes one row of a float panel or row. `values` may be shorter than the padded width; the rest is
// untouched.
void pack_float_row(const Coding& coding, std::span<const float> values, size_t row, uint8_t* unit);

int sub_scale_of(const Coding& coding, const uint8_t* block, size_t row, size_t group);
// One row's 64 weights as sub_scale * (step * code - zero).
void unpack_block_row(const Coding& coding, const uint8_t* block, size_t row, int8_t* weights);

// One row of a whole matrix as floats. `columns` is padded.
void read_row(const Coding& coding, const uint8_t* matrix, size_t columns, size_t row, float* out);

}  // namespace linnet
