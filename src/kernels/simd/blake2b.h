#pragma once

// BLAKE2b-256 (RFC 7693) of several messages at once, one in each 64-bit lane. A library hashes one message
// at a time, which leaves most of a wide register idle.

#include "kernels/simd/vector.h"

namespace linnet::simd {

inline constexpr uint64_t kBlake2bStart[8] = {0x6A09E667F3BCC908, 0xBB67AE8584CAA73B, 0x3C6EF372FE94F82B,
                                              0xA54FF53A5F1D36F1, 0x510E527FADE682D1, 0x9B05688C2B3E6C1F,
                                              0x1F83D9ABFB41BD6B, 0x5BE0CD19137E2179};
// The order in which each round takes the block's 16 words, as hexadecimal digits.
inline constexpr uint64_t kBlake2bOrders[10] = {
    0x0123456789ABCDEF, 0xEA489FD61C02B753, 0xB8C052FDAE367194, 0x7931DCBE265A40F8, 0x905724AFE1BC683D,
    0x2C6A0B834D75FE19, 0xC51FED4A0763928B, 0xDB7EC13950F4862A, 0x6FE9B308C2D714A5, 0xA2847615FB9E3CD0};

// S gives Long, a vector of u64, and rotate_right<bits>.
template <typename S>
class Blake2bLanes {
 public:
  using Long = typename S::Long;
  static constexpr size_t kLanes = sizeof(Long) / 8, kBlockBytes = 128;

  static void hash(const uint8_t* messages, size_t length, uint8_t* digests) {
    Long state[8];
    unroll<8>([&](size_t i) LINNET_LAMBDA { state[i] = Long{} + kBlake2bStart[i]; });
    state[0] ^= 0x01010020;  // No key and no tree, and 32 bytes out.
    for (size_t at = 0; at < length; at += kBlockBytes) {
      Long words[16];
      unroll<16>([&](size_t i) LINNET_LAMBDA {
        words[i] = get<Long>(messages + i % kLanes * length + at + i / kLanes * sizeof(Long));
      });
      transpose<kLanes / 2>(words);
      compress(state, words, at + kBlockBytes, at + kBlockBytes == length);
    }
    for (size_t i = 0; i < 4 * kLanes; ++i) put<uint64_t>(digests + 8 * i, state[i % 4][i / 4]);
  }

 private:
  // Transposes each square of kLanes vectors, by swapping ever smaller corners.
  template <size_t kDistance>
  LINNET_INLINE static void transpose(Long* rows) {
    unroll<16>([&](size_t i) LINNET_LAMBDA {
      if (i & kDistance) return;
      const Long a = rows[i], b = rows[i + kDistance];
      [&]<size_t... kLane>(std::index_sequence<kLane...>) LINNET_LAMBDA {
        rows[i] = __builtin_shufflevector(a, b, (kLane & kDistance ? kLanes + kLane - kDistance : kLane)...);
        rows[i + kDistance] =
            __builtin_shufflevector(a, b, (kLane & kDistance ? kLanes + kLane : kLane + kDistance)...);
      }(std::make_index_sequence<kLanes>());
    });
    if constexpr (kDistance > 1) transpose<kDistance / 2>(rows);
  }

  LINNET_INLINE static void compress(Long* state, const Long* words, uint64_t bytes_so_far, bool last) {
    Long v[16];
    unroll<16>([&](size_t i) LINNET_LAMBDA { v[i] = i < 8 ? state[i] : Long{} + kBlake2bStart[i % 8]; });
    v[12] ^= bytes_so_far;
    v[14] ^= last ? ~uint64_t{0} : 0;
    // A round mixes the columns and then the diagonals, each in two halves. The four go in step.
    unroll<12 * 16>([&](auto step) LINNET_LAMBDA {
      constexpr size_t kStep = decltype(step)::value, kLine = kStep % 4, kHalf = kStep / 4 % 2;
      constexpr size_t kSlant = kStep / 8 % 2, kDigit = 8 * kSlant + 2 * kLine + kHalf;
      Long &a = v[kLine], &b = v[4 + (kLine + kSlant) % 4], &c = v[8 + (kLine + 2 * kSlant) % 4],
           &d = v[12 + (kLine + 3 * kSlant) % 4];
      a += words[kBlake2bOrders[kStep / 16 % 10] >> (60 - 4 * kDigit) & 15] + b;
      d = S::template rotate_right<kHalf ? 16 : 32>(d ^ a);
      c += d;
      b = S::template rotate_right<kHalf ? 63 : 24>(b ^ c);
    });
    unroll<8>([&](size_t i) LINNET_LAMBDA { state[i] ^= v[i] ^ v[8 + i]; });
  }
};

}  // namespace linnet::simd
