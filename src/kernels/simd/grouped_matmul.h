#pragma once

// Products with the grouped types. One token sweeps the packed panels. For more, panels are expanded to a
// byte for each weight and floats for each strip, so that a few loops serve all the types.
//
// A tier's arithmetic `D` gives:
//
//   S                  its traits
//   kPanels, kTokens   how many of each share the registers when panels are expanded
//   kSigned            whether it wants 8-bit levels as they are, and not plus 128
//   look_up(table, indexes)   of bytes, within each 16
//   Chain              products on their way to a sum; chain_quads(bits) says how many quads one can hold
//   add<signed, quad, starts>(chain, codes, x)   adds a quad, where x is the token's codes for the strip
//   total(chain)       a sum for each row

#include "kernels/simd/codes.h"

namespace linnet::simd {

// What the loops need to know of a type. Types that agree share the loops over expanded panels.
struct StripForm {
  size_t quads, chain_quads;
  bool is_signed, offsets;
};

template <typename D, WeightType kType>
struct GroupedType {
  static constexpr Grouping kGroups = kCoding<kType>.groups;
  static constexpr int kBits = kGroups.uneven ? 8 : kCoding<kType>.bits;
  static constexpr StripForm kForm = {kGroups.strip / 4, lesser(D::chain_quads(kBits), kGroups.strip / 4),
                                      kBits == 8 && D::kSigned, kGroups.offsets};
  // level = byte - zero
  static constexpr float kZero = kForm.is_signed ? 0 : kGroups.uneven ? 128 : kCoding<kType>.zero;

  template <size_t kQuad>
  LINNET_INLINE static auto bytes(const uint8_t* block, size_t row) {
    using S = typename D::S;
    using Word = typename S::Word;
    const Word codes = quad_codes<S, kType, kQuad>(block, row);
    if constexpr (!kGroups.uneven) {
      return kForm.is_signed ? codes ^ 0x80808080 : codes;
    } else {
      const auto* levels = reinterpret_cast<const uint8_t*>(kUnevenLevels);
      Word table;
      if constexpr (sizeof(Word) == sizeof kUnevenLevels) {
        table = get<Word>(levels);
      } else {
        table = S::template load_repeated<sizeof kUnevenLevels>(levels);
      }
      return D::look_up(D::kSigned ? table : table ^ 0x80808080, codes);
    }
  }
};

// Strip kStrip of a packed block. A vector is S::kLanes rows; number 0 is their scales and 1 their offsets.
template <typename D, WeightType kType, size_t kStrip>
struct PackedStrip {
  using S = typename D::S;
  static constexpr Grouping kGroups = kCoding<kType>.groups;
  static constexpr size_t kColumn = kStrip * kGroups.strip;

  const uint8_t *run, *block;

  template <size_t kQuad>
  LINNET_INLINE typename S::Word bytes(size_t vector) const {
    return GroupedType<D, kType>::template bytes<kColumn / 4 + kQuad>(block, vector * S::kLanes);
  }
  LINNET_INLINE typename S::Float number(size_t which, size_t vector) const {
    const size_t row = vector * S::kLanes;
    const uint8_t* field =
        block + kCoding<kType>.code_bytes() + (kStrip * kGroups.numbers() + which) * kGroups.field_bytes();
    if constexpr (kGroups.factored) {
      return S::load_halves(run + 2 * (which * kPanelRows + row)) *
             to_float<S>(S::load_bytes(field + row) - 128);
    } else {
      return S::load_halves(field + 2 * row);
    }
  }
};

// body(PackedStrip) for each strip of a panel.
template <typename D, WeightType kType, typename Body>
LINNET_INLINE void for_packed_strips(const uint8_t* panel, size_t columns, const Body& body) {
  constexpr Coding kOwn = kCoding<kType>;
  const uint8_t *run = panel, *block = panel;
  for (size_t first = 0; first < columns; first += kBlockColumns, block += kOwn.block_bytes()) {
    if (kOwn.groups.factored && first % kRunColumns == 0) {
      run = block;
      block += kOwn.groups.run_bytes();
      prefetch_ahead<64>(run);
    }
    prefetch_ahead<kOwn.block_bytes()>(block);
    unroll<kBlockColumns / kOwn.groups.strip>(
        [&](auto strip) LINNET_LAMBDA { body(PackedStrip<D, kType, decltype(strip)::value>{run, block}); });
  }
}

// A strip of D::kPanels panels.
template <typename D, size_t kQuads>
struct ExpandedStrip {
  using S = typename D::S;
  static constexpr size_t kVectors = D::kPanels * kPanelRows / S::kLanes;

  typename S::Word quads[kQuads][kVectors];
  typename S::Float numbers[2][kVectors];

  template <size_t kQuad>
  LINNET_INLINE typename S::Word bytes(size_t vector) const {
    return quads[kQuad][vector];
  }
  LINNET_INLINE typename S::Float number(size_t which, size_t vector) const { return numbers[which][vector]; }
};

// Adds a strip's products to totals[token][vector]. It starts at kColumn of the first token's `group`.
template <typename D, StripForm kForm, size_t kColumn, size_t kTokens, size_t kVectors, typename Source>
LINNET_INLINE void add_strip(const Source& strip, float zero, const uint8_t* group, size_t stride,
                             typename D::S::Float (&totals)[kTokens][kVectors]) {
  using S = typename D::S;
  using Float = typename S::Float;
  typename D::Chain chains[kTokens * kVectors];
  typename S::Int sums[kTokens * kVectors];
  unroll<kForm.quads>([&](auto quad) LINNET_LAMBDA {
    constexpr size_t kQuad = decltype(quad)::value, kLink = kQuad % kForm.chain_quads;
    typename S::Word bytes[kVectors];
#pragma GCC unroll 4
    for (size_t v = 0; v < kVectors; ++v) bytes[v] = strip.template bytes<kQuad>(v);
#pragma GCC unroll 16
    for (size_t i = 0; i < kTokens * kVectors; ++i) {
      D::template add<kForm.is_signed, kQuad, kLink == 0>(
          chains[i], bytes[i % kVectors], group + i / kVectors * stride + GroupedRow::kCodes + kColumn);
      if constexpr (kQuad + 1 == kForm.chain_quads) {
        sums[i] = D::total(chains[i]);
      } else if constexpr (kLink + 1 == kForm.chain_quads) {
        sums[i] += D::total(chains[i]);
      }
    }
  });
  constexpr size_t kSum = kForm.quads == 8 ? GroupedRow::kSum : GroupedRow::kHalfSums + kColumn / 4;
#pragma GCC unroll 16
  for (size_t i = 0; i < kTokens * kVectors; ++i) {
    const size_t t = i / kVectors, v = i % kVectors;
    const Float inputs = splat<S>(load<float>(group + t * stride + kSum));
    Float share = to_float<S>(sums[i]);
    if constexpr (kForm.offsets) {
      share = S::fma(share, strip.number(0, v), strip.number(1, v) * inputs);
    } else {
      // Whole numbers below 2^24, so the zero comes off exactly.
      if constexpr (!kForm.is_signed) share = S::fma(inputs, splat<S>(-zero), share);
      share *= strip.number(0, v);
    }
    totals[t][v] =
        S::fma(share, splat<S>(load<float>(group + t * stride + GroupedRow::kScale)), totals[t][v]);
  }
}

template <typename D, WeightType kType>
[[gnu::noinline]] void sweep_strips(const MatmulTile& tile) {
  using S = typename D::S;
  using Type = GroupedType<D, kType>;
  constexpr size_t kVectors = kPanelRows / S::kLanes;
  const size_t columns = tile.columns;
  for (size_t unit = 0; unit < tile.units; ++unit) {
    const uint8_t* group = tile.input;
    typename S::Float totals[1][kVectors] = {};
    for_packed_strips<D, kType>(tile.weights + unit * kCoding<kType>.unit_bytes(columns), columns,
                                [&](auto strip) LINNET_LAMBDA {
                                  constexpr size_t kColumn = decltype(strip)::kColumn % kGroupColumns;
                                  add_strip<D, Type::kForm, kColumn>(strip, Type::kZero, group, 0, totals);
                                  if (kColumn + Type::kGroups.strip == kGroupColumns)
                                    group += GroupedRow::kGroupBytes;
                                });
    unroll<kVectors>(
        [&](size_t v) LINNET_LAMBDA { emit<S>(tile, 0, unit * kPanelRows + v * S::kLanes, totals[0][v]); });
  }
}

// Fills the scratch with the panels from `unit` on. Past the tile's end, its last is repeated.
template <typename D, WeightType kType>
[[gnu::noinline]] void expand_strips(const MatmulTile& tile, size_t unit) {
  constexpr size_t kQuads = GroupedType<D, kType>::kForm.quads, kVectors = kPanelRows / D::S::kLanes;
  static_assert(sizeof(ExpandedStrip<D, kQuads>) <= grouped_scratch_bytes(4 * kQuads));
  for (size_t slot = 0; slot < D::kPanels; ++slot) {
    auto* out = reinterpret_cast<ExpandedStrip<D, kQuads>*>(tile.scratch);
    const uint8_t* panel =
        tile.weights + lesser(unit + slot, tile.units - 1) * kCoding<kType>.unit_bytes(tile.columns);
    for_packed_strips<D, kType>(panel, tile.columns, [&](auto strip) LINNET_LAMBDA {
      for (size_t v = 0; v < kVectors; ++v) {
        unroll<kQuads>([&](auto quad) LINNET_LAMBDA {
          out->quads[quad][slot * kVectors + v] = strip.template bytes<decltype(quad)::value>(v);
        });
        out->numbers[0][slot * kVectors + v] = strip.number(0, v);
        if constexpr (kCoding<kType>.groups.offsets)
          out->numbers[1][slot * kVectors + v] = strip.number(1, v);
      }
      ++out;
    });
  }
}

template <typename S, size_t kTokens, size_t kVectors>
LINNET_INLINE void emit_totals(const MatmulTile& tile, size_t unit, size_t token,
                               const typename S::Float (&totals)[kTokens][kVectors]) {
  const MatmulTile target = tile;  // A copy, which the stores cannot be thought to change.
#pragma GCC unroll 16
  for (size_t i = 0; i < kTokens * kVectors; ++i) {
    const size_t t = i % kTokens, v = i / kTokens, row = unit * kPanelRows + v * S::kLanes;
    if (row < target.units * kPanelRows) emit<S>(target, token + t, row, totals[t][v]);
  }
}

template <typename D, StripForm kForm, size_t kTokens>
[[gnu::noinline]] void multiply_expanded_strips(const MatmulTile& tile, float zero, size_t unit,
                                                size_t token) {
  using Expanded = ExpandedStrip<D, kForm.quads>;
  const size_t stride = tile.input_stride;
  const auto* strip = reinterpret_cast<const Expanded*>(tile.scratch);
  const Expanded* const end = strip + tile.columns / (4 * kForm.quads);
  typename D::S::Float totals[kTokens][Expanded::kVectors] = {};
  for (const uint8_t* group = tile.input + token * stride; strip != end; group += GroupedRow::kGroupBytes) {
    add_strip<D, kForm, 0>(*strip++, zero, group, stride, totals);
    if constexpr (4 * kForm.quads < kGroupColumns)
      add_strip<D, kForm, 4 * kForm.quads>(*strip++, zero, group, stride, totals);
  }
  emit_totals<typename D::S>(tile, unit, token, totals);
}

template <typename D, StripForm kForm>
[[gnu::noinline]] void multiply_expanded_strips(const MatmulTile& tile, float zero, size_t unit) {
  in_pieces<D::kTokens>(tile.tokens, [&](size_t token, auto count) LINNET_LAMBDA {
    multiply_expanded_strips<D, kForm, decltype(count)::value>(tile, zero, unit, token);
  });
}

template <typename D, WeightType kType>
void grouped_by_int8(const MatmulTile& tile) {
  if (tile.tokens == 1) return sweep_strips<D, kType>(tile);
  for (size_t unit = 0; unit < tile.units; unit += D::kPanels) {
    expand_strips<D, kType>(tile, unit);
    multiply_expanded_strips<D, GroupedType<D, kType>::kForm>(tile, GroupedType<D, kType>::kZero, unit);
  }
}

template <typename D, size_t kQuads, size_t kTokens>
[[gnu::noinline]] void expanded_by_floats(const MatmulTile& tile, StripForm form, float zero, size_t unit,
                                          size_t token) {
  using S = typename D::S;
  using Float = typename S::Float;
  using Expanded = ExpandedStrip<D, kQuads>;
  const uint32_t flip = form.is_signed ? 0x80808080 : 0;
  if (form.is_signed) zero = 128;
  const auto* strip = reinterpret_cast<const Expanded*>(tile.scratch);
  const uint8_t* input = tile.input + token * tile.input_stride;
  Float totals[kTokens][Expanded::kVectors] = {};
  for (size_t column = 0; column < tile.columns; ++column) {
    const size_t within = column % (4 * kQuads);
    unroll<Expanded::kVectors>([&](size_t v) LINNET_LAMBDA {
      const auto codes = (strip->quads[within / 4][v] ^ flip) >> (within % 4 * 8) & 255;
      const Float weights = S::fma(to_float<S>(reinterpret_cast<typename S::Int>(codes)) - zero,
                                   strip->numbers[0][v], form.offsets ? strip->numbers[1][v] : Float{});
      unroll<kTokens>([&](size_t t) LINNET_LAMBDA {
        totals[t][v] =
            S::fma(weights, splat<S>(load<float>(input + t * tile.input_stride + 4 * column)), totals[t][v]);
      });
    });
    if (within + 1 == 4 * kQuads) ++strip;
  }
  emit_totals<S>(tile, unit, token, totals);
}

template <typename D, WeightType kType>
void grouped_by_floats(const MatmulTile& tile) {
  using Type = GroupedType<D, kType>;
  for (size_t unit = 0; unit < tile.units; unit += D::kPanels) {
    expand_strips<D, kType>(tile, unit);
    size_t token = 0;
    for (; token + 4 <= tile.tokens; token += 4)
      expanded_by_floats<D, Type::kForm.quads, 4>(tile, Type::kForm, Type::kZero, unit, token);
    for (; token < tile.tokens; ++token)
      expanded_by_floats<D, Type::kForm.quads, 1>(tile, Type::kForm, Type::kZero, unit, token);
  }
}

template <typename S>
void quantize_groups(const float* in, size_t columns, uint8_t* row) {
  using Int = typename S::Int;
  constexpr size_t kVectors = kGroupColumns / S::kLanes;
  for (const float* const end = in + columns; in != end;
       in += kGroupColumns, row += GroupedRow::kGroupBytes) {
    Int magnitudes = {};  // Compared as integers, NaN is the largest of all.
    unroll<kVectors>([&](size_t i) LINNET_LAMBDA {
      const Int bits = get<Int>(in + i * S::kLanes) & 0x7FFFFFFF;
      magnitudes = bits > magnitudes ? bits : magnitudes;
    });
    const auto largest = __builtin_bit_cast(float, lane_max(magnitudes));
    const bool usable = largest > 1e-30f && largest < kInfinity;
    Int sums[2] = {};
    unroll<kVectors>([&](size_t i) LINNET_LAMBDA {
      const Int codes =
          usable ? S::round(get<typename S::Float>(in + i * S::kLanes) * (127 / largest)) : Int{};
      S::store_bytes(row + GroupedRow::kCodes + i * S::kLanes, codes);
      sums[2 * i / kVectors] += codes;
    });
    const auto first = static_cast<float>(lane_sum(sums[0])), second = static_cast<float>(lane_sum(sums[1]));
    store(row + GroupedRow::kScale, largest / 127);
    store(row + GroupedRow::kSum, first + second);
    store(row + GroupedRow::kHalfSums, first);
    store(row + GroupedRow::kHalfSums + sizeof(float), second);
  }
}

// body(Constant<type>) for each grouped type.
template <typename Body>
LINNET_INLINE void for_grouped_types(const Body& body) {
  unroll<kWeightTypes - kUngroupedTypes>(
      [&](auto index) LINNET_LAMBDA { body(Constant<kUngroupedTypes + decltype(index)::value>()); });
}

}  // namespace linnet::simd
