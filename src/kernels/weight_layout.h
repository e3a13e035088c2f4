#pragma once

// How matrices and their int8 inputs lie in memory. One layout serves every CPU; docs/format.md draws it.

#include <cstddef>
#include <cstdint>

#include "base/arithmetic.h"

namespace linnet {

inline constexpr size_t kPanelRows = 16;
inline constexpr size_t kGroupColumns = 32;  // Share a sub-scale.
inline constexpr size_t kBlockColumns = 64;  // Are packed and rotated together. Widths are padded to this.
inline constexpr size_t kQuadBytes = 64;     // A quad is 4 columns of a panel, a byte each: [row][column].
inline constexpr size_t kBlockQuads = 16;
inline constexpr size_t kMaxColumns = 65536;  // Keeps a row's integer sum within 32 bits.
inline constexpr size_t kRunColumns = 256;    // Share a scale, in the types that have factors.

enum class WeightType : uint8_t {
  // In panels of 16 rows, for matrices that are read whole.
  kF32,
  kQ8,
  kQ5,
  kQ4,
  kQ3,
  kQ2,
  kTernary,
  kScreen,
  // Row by row, for tables that are read at random.
  kRowsF32,
  kRows8,
  kRows6,
  kRows4,
  // GGUF's values as they are, in panels, with scales for each group of columns. Their input is a GroupedRow.
  kGgufQ80,
  kGgufQ51,
  kGgufQ50,
  kGgufQ41,
  kGgufQ40,
  kGgufQ6K,
  kGgufQ5K,
  kGgufQ4K,
  kGgufQ3K,
  kGgufQ2K,
  kGgufIq4Nl,
  kGgufIq4Xs,
};
inline constexpr size_t kUngroupedTypes = 12, kWeightTypes = 24;

// weight = scale * level + offset, with a scale and an offset for each strip of a row.
struct Grouping {
  size_t strip = 0;       // 16 or 32 columns. 0: the type is not grouped.
  bool offsets = false;   // Without them, they are 0.
  bool factored = false;  // Each is its run's f16 times its own byte less 128, and not an f16 of its own.
  bool uneven = false;    // level = kUnevenLevels[code], and not code - zero.

  [[gnu::always_inline]] constexpr size_t numbers() const { return offsets ? 2 : 1; }
  // A strip's scales, or its offsets, for the 16 rows.
  [[gnu::always_inline]] constexpr size_t field_bytes() const { return kPanelRows * (factored ? 1 : 2); }
  // What follows a block's codes: [strip][scales, offsets][row].
  [[gnu::always_inline]] constexpr size_t block_bytes() const {
    return strip == 0 ? 0 : kBlockColumns / strip * numbers() * field_bytes();
  }
  // What comes before a run's blocks: f16[scales, offsets][row].
  [[gnu::always_inline]] constexpr size_t run_bytes() const {
    return factored ? numbers() * 2 * kPanelRows : 0;
  }
};

inline constexpr int8_t kUnevenLevels[16] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                             1,    13,   25,  38,  53,  69,  89,  113};

// Unless grouped, weight = row_scale * sub_scale * (step * code - zero). The product after row_scale always
// fits int8.
struct Coding {
  const char* name;
  bool by_rows;
  int bits;
  int step, zero;
  int sub_scale_bits;  // 0: the sub-scale is always 1.
  int lowest_sub_scale;
  Grouping groups = {};

  [[gnu::always_inline]] constexpr bool is_grouped() const { return groups.strip > 0; }
  [[gnu::always_inline]] constexpr bool is_float() const { return bits == 32; }
  // A code is split over two bit planes, each 1, 2, 4 or 8 bits wide. The high one may be absent.
  [[gnu::always_inline]] constexpr int low_bits() const { return bits == 8 ? 8 : bits >= 4 ? 4 : 2; }
  [[gnu::always_inline]] constexpr int high_bits() const { return bits - low_bits(); }

  // A unit is a panel or a row: its f32 row scales, unless it is float or grouped, and then its blocks.
  [[gnu::always_inline]] constexpr size_t unit_rows() const { return by_rows ? 1 : kPanelRows; }
  [[gnu::always_inline]] constexpr size_t scale_bytes() const {
    return is_float() || is_grouped() ? 0 : 4 * unit_rows();
  }
  [[gnu::always_inline]] constexpr size_t code_bytes() const { return unit_rows() * 8 * bits; }
  [[gnu::always_inline]] constexpr size_t block_bytes() const {
    return code_bytes() + 4 * sub_scale_bits + groups.block_bytes();
  }
  [[gnu::always_inline]] constexpr size_t unit_bytes(size_t columns) const {
    return scale_bytes() + divide_up(columns, kRunColumns) * groups.run_bytes() +
           divide_up(columns, kBlockColumns) * block_bytes();
  }
  constexpr size_t matrix_bytes(size_t rows, size_t columns) const {
    return divide_up(rows, unit_rows()) * unit_bytes(columns);
  }
};

inline constexpr Coding kCodings[kWeightTypes] = {
    {"f32", false, 32, 1, 0, 0, 1},
    {"q8", false, 8, 1, 128, 0, 1},
    {"q5", false, 5, 1, 16, 4, -7},
    {"q4", false, 4, 1, 8, 5, -15},
    {"q3", false, 3, 2, 7, 4, 1},
    {"q2", false, 2, 2, 3, 4, 1},
    {"ternary", false, 2, 1, 1, 0, 1},
    {"screen", false, 2, 2, 3, 0, 1},
    {"rows-f32", true, 32, 1, 0, 0, 1},
    {"rows8", true, 8, 1, 128, 0, 1},
    {"rows6", true, 6, 2, 63, 0, 1},
    {"rows4", true, 4, 2, 15, 0, 1},
    {"q8_0", false, 8, 1, 128, 0, 1, {.strip = 32}},
    {"q5_1", false, 5, 1, 0, 0, 1, {.strip = 32, .offsets = true}},
    {"q5_0", false, 5, 1, 16, 0, 1, {.strip = 32}},
    {"q4_1", false, 4, 1, 0, 0, 1, {.strip = 32, .offsets = true}},
    {"q4_0", false, 4, 1, 8, 0, 1, {.strip = 32}},
    {"q6_k", false, 6, 1, 32, 0, 1, {.strip = 16, .factored = true}},
    {"q5_k", false, 5, 1, 0, 0, 1, {.strip = 32, .offsets = true, .factored = true}},
    {"q4_k", false, 4, 1, 0, 0, 1, {.strip = 32, .offsets = true, .factored = true}},
    {"q3_k", false, 3, 1, 4, 0, 1, {.strip = 16, .factored = true}},
    {"q2_k", false, 2, 1, 0, 0, 1, {.strip = 16, .offsets = true, .factored = true}},
    {"iq4_nl", false, 4, 1, 0, 0, 1, {.strip = 32, .uneven = true}},
    {"iq4_xs", false, 4, 1, 0, 0, 1, {.strip = 32, .factored = true, .uneven = true}},
};

[[gnu::always_inline]] constexpr Coding coding_of(WeightType type) {
  return kCodings[static_cast<size_t>(type)];
}

template <WeightType kType>
inline constexpr Coding kCoding = coding_of(kType);

// One token's input as int8: value = scale * code, with codes from -127 to 127.
struct Int8Row {
  static constexpr size_t kScale = 0;   // f32
  static constexpr size_t kSum = 4;     // i32: of all codes
  static constexpr size_t kCodes = 64;  // i8[columns], then i16[columns / 32]: the sum of each group's codes

  [[gnu::always_inline]] static constexpr size_t group_sums(size_t columns) { return kCodes + columns; }
  [[gnu::always_inline]] static constexpr size_t bytes(size_t columns) {
    return round_up(group_sums(columns) + 2 * columns / kGroupColumns, 64);
  }
};

// One token's input as int8 with a scale for each 32 columns, which an input that is not rotated needs for
// its outliers. A row is its groups in order, each of them thus:
struct GroupedRow {
  static constexpr size_t kCodes = 0;      // i8[32], from -127 to 127
  static constexpr size_t kScale = 32;     // f32
  static constexpr size_t kSum = 36;       // f32: of the codes
  static constexpr size_t kHalfSums = 40;  // f32[2]: of the first 16 codes, and of the rest
  static constexpr size_t kGroupBytes = 48;

  // The spare line keeps the rows of a wide input from sharing cache sets.
  [[gnu::always_inline]] static constexpr size_t bytes(size_t columns) {
    return round_up(columns / kGroupColumns * kGroupBytes, 64) + 64;
  }
};

}  // namespace linnet
