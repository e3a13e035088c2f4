#pragma once

// Kernels in this folder are written once, over a tier's traits `S`, and compiled for each instruction set.
//
// S gives: kLanes; the vector types Float, Int (i32) and Word (u32); kTileVectors, how many
// vectors of each of 6 rows fit in registers; fma, min, max, round, load_halves, store_halves, load_bytes,
// store_bytes and lane_mask; and, if it is wider than 16 bytes, load_repeated. For cores that run in order it
// may give load_early, which makes the compiler fetch a float before it is needed.
//
// The linker keeps one copy of each inline function, whatever it was compiled for. So everything that a tier
// calls is a template over S, is local to the tier, or is always inlined; the standard library's are not
// used.

#include <utility>

#include "base/bytes.h"
#include "kernels/kernels.h"

#define LINNET_INLINE [[gnu::always_inline]] inline
#define LINNET_LAMBDA __attribute__((always_inline))

namespace linnet::simd {

inline constexpr float kInfinity = __builtin_inff();

LINNET_INLINE constexpr size_t lesser(size_t a, size_t b) {
  return a < b ? a : b;
}
LINNET_INLINE constexpr size_t greater(size_t a, size_t b) {
  return a < b ? b : a;
}

template <size_t kValue>
struct Constant {
  static constexpr size_t value = kValue;
  LINNET_INLINE constexpr operator size_t() const { return kValue; }
};

// body(Constant<0>), ..., body(Constant<kCount - 1>).
template <size_t kCount, typename Body>
LINNET_INLINE void unroll(const Body& body) {
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>)
      LINNET_LAMBDA { (body(Constant<kIndex>()), ...); }(std::make_index_sequence<kCount>());
}

// body(Constant<count>), for a count from 1 to kMost.
template <size_t kMost, typename Body>
LINNET_INLINE void with_constant(size_t count, const Body& body) {
  if constexpr (kMost > 1) {
    if (count < kMost) return with_constant<kMost - 1>(count, body);
  }
  body(Constant<kMost>());
}

// body(first, Constant<size>) for pieces of at most kMost that cover `count`.
template <size_t kMost, typename Body>
LINNET_INLINE void in_pieces(size_t count, const Body& body) {
  for (size_t first = 0; first < count; first += kMost) {
    with_constant<kMost>(count - first, [&](auto size) LINNET_LAMBDA { body(first, size); });
  }
}

template <size_t kBytes>
LINNET_INLINE void prefetch_ahead(const uint8_t* at) {
  // The address may lie past the matrix, where a prefetch is harmless but pointer arithmetic is undefined.
  const auto ahead = [&](size_t bytes) LINNET_LAMBDA {
    const uintptr_t address = reinterpret_cast<uintptr_t>(at) + bytes;
    return reinterpret_cast<const void*>(address);  // NOLINT(performance-no-int-to-ptr)
  };
  constexpr size_t kLines = divide_up(kBytes, 64);
#ifdef __AVX512F__
  // From memory to L2 far ahead, and from there to L1 just ahead: one step keeps too few reads in flight.
  // A Zen 3, which has only AVX2, is the other way about: two steps cost it about an eighth of its decoding.
  unroll<kLines>([&](size_t line) LINNET_LAMBDA { __builtin_prefetch(ahead(1024 + 64 * line)); });
  unroll<kLines>([&](size_t line) LINNET_LAMBDA { __builtin_prefetch(ahead(8192 + 64 * line), 0, 2); });
#else
  unroll<kLines>([&](size_t line) LINNET_LAMBDA { __builtin_prefetch(ahead(2048 + 64 * line)); });
#endif
}

template <typename Vector>
LINNET_INLINE Vector get(const void* at) {
  return load<Vector>(static_cast<const uint8_t*>(at));
}

template <typename Vector>
LINNET_INLINE void put(void* at, Vector value) {
  store(static_cast<uint8_t*>(at), value);
}

template <typename S>
LINNET_INLINE typename S::Float splat(float value) {
  return value - typename S::Float{};
}

// Up to a vector of floats; lanes past `count` hold `fill`.
template <typename S>
LINNET_INLINE typename S::Float get_some(const void* at, size_t count, float fill = 0) {
  if (count >= S::kLanes) [[likely]]
    return get<typename S::Float>(at);
  float lanes[S::kLanes];
  put(lanes, splat<S>(fill));
  std::memcpy(lanes, at, 4 * count);
  return get<typename S::Float>(lanes);
}

template <typename S>
LINNET_INLINE void put_some(float* at, size_t count, typename S::Float value) {
  if (count >= S::kLanes) [[likely]]
    return put(at, value);
  float lanes[S::kLanes];
  put(lanes, value);
  std::memcpy(at, lanes, 4 * count);
}

template <typename S>
LINNET_INLINE typename S::Int lane_indexes() {
  return []<size_t... kLane>(std::index_sequence<kLane...>)
             LINNET_LAMBDA { return typename S::Int{kLane...}; }(std::make_index_sequence<S::kLanes>());
}

// Lane i takes lane i ^ kDistance.
template <size_t kDistance, typename Vector>
LINNET_INLINE Vector swap_lanes(Vector value) {
  return [&]<size_t... kLane>(std::index_sequence<kLane...>) LINNET_LAMBDA {
    return __builtin_shufflevector(value, value, (kLane ^ kDistance)...);
  }(std::make_index_sequence<sizeof(Vector) / 4>());
}

template <size_t kDistance, typename Vector, typename Combine>
LINNET_INLINE auto fold_lanes(Vector value, const Combine& combine) {
  if constexpr (kDistance == 0) {
    return +value[0];
  } else {
    return fold_lanes<kDistance / 2>(combine(value, swap_lanes<kDistance>(value)), combine);
  }
}

template <typename Vector>
LINNET_INLINE auto lane_sum(Vector value) {
  return fold_lanes<sizeof(Vector) / 8>(value, [](Vector a, Vector b) LINNET_LAMBDA { return a + b; });
}

template <typename Vector>
LINNET_INLINE auto lane_max(Vector value) {
  return fold_lanes<sizeof(Vector) / 8>(value,
                                        [](Vector a, Vector b) LINNET_LAMBDA { return a > b ? a : b; });
}

template <typename S>
LINNET_INLINE typename S::Float to_float(typename S::Int value) {
  return __builtin_convertvector(value, typename S::Float);
}

// Within 2 units in the last place. Exactly 0 below -87, so masked scores weigh nothing. NaN stays NaN.
template <typename S>
LINNET_INLINE typename S::Float exp(typename S::Float x) {
  using Float = typename S::Float;
  const Float bounded = S::min(splat<S>(88), x);
  // Adding 1.5 * 2^23 rounds to a whole number n, and leaves n in the low bits.
  const Float shifted = S::fma(bounded, splat<S>(1.44269504f), splat<S>(0x1.8p23f));
  const Float n = shifted - 0x1.8p23f;
  const Float r = S::fma(n, splat<S>(2.12194440e-4f), S::fma(n, splat<S>(-0.693359375f), bounded));
  Float series = splat<S>(1.0f / 5040);
  constexpr float kTerms[] = {1.0f / 720, 1.0f / 120, 1.0f / 24, 1.0f / 6, 0.5f, 1, 1};
  unroll<7>([&](size_t term) LINNET_LAMBDA { series = S::fma(series, r, splat<S>(kTerms[term])); });
  const auto power = reinterpret_cast<Float>((reinterpret_cast<typename S::Word>(shifted) + 127) << 23);
  return x < -87.0f ? Float{} : series * power;
}

}  // namespace linnet::simd
