#pragma once

// The codes with the least squared error for a unit Gaussian (Lloyd and Max), of 1 to 4 bits.

namespace linnet {

// The positive half, by [bits - 1].
inline constexpr float kGaussianCentroids[4][8] = {
    {0.7979f},
    {0.4528f, 1.5104f},
    {0.2451f, 0.7560f, 1.3439f, 2.1519f},
    {0.1284f, 0.3880f, 0.6568f, 0.9423f, 1.2562f, 1.6180f, 2.0690f, 2.7326f}};

// A short vector is only roughly Gaussian. Of these multiples of it, the one whose codes point nearest its
// own direction is coded, which takes a tenth off the error at 3 bits and a fifth at 4.
inline constexpr float kCodeStretches[] = {1, 0.8f, 0.9f, 1.1f, 1.2f};

// Codes count up from the most negative centroid.
constexpr float gaussian_centroid(int bits, int code) {
  const int half = 1 << (bits - 1);
  return code < half ? -kGaussianCentroids[bits - 1][half - 1 - code]
                     : kGaussianCentroids[bits - 1][code - half];
}

// The lowest value whose nearest centroid is `code`, which is not 0.
constexpr float gaussian_threshold(int bits, int code) {
  return (gaussian_centroid(bits, code - 1) + gaussian_centroid(bits, code)) / 2;
}

inline int nearest_gaussian_code(int bits, float value) {
  int code = 0;
  while (code + 1 < 1 << bits && value >= gaussian_threshold(bits, code + 1)) ++code;
  return code;
}

}  // namespace linnet
