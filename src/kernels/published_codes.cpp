#include "kernels/published_codes.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "base/half.h"
#include "base/mix.h"
#include "kernels/gaussian_codes.h"

namespace linnet {
namespace {

constexpr float kPi = std::numbers::pi_v<float>;
constexpr size_t kPolarBlock = 16, kPolarBlockBits = 8 * 4 + 7 * 2 + 16;
// Lloyd-Max angles for levels 2 to 4, whose densities are sin(2 angle) to the powers 1, 3 and 7.
constexpr float kPolarAngles[3][4] = {{0.3098f, 0.6340f, 0.9368f, 1.2610f},
                                      {0.4263f, 0.6744f, 0.8964f, 1.1445f},
                                      {0.5242f, 0.7059f, 0.8649f, 1.0466f}};

class BitWriter {
 public:
  explicit BitWriter(uint8_t* zeroed) : bytes_(zeroed) {}

  void put(uint32_t value, int bits) {
    for (int bit = 0; bit < bits; ++bit, ++at_) bytes_[at_ / 8] |= (value >> bit & 1) << at_ % 8;
  }
  // Returns the value as it will be read back.
  float put_half(float value) {
    put(float_to_half(value), 16);
    return half_to_float(float_to_half(value));
  }

 private:
  uint8_t* bytes_;
  size_t at_ = 0;
};

class BitReader {
 public:
  explicit BitReader(const uint8_t* bytes) : bytes_(bytes) {}

  int take(int bits) {
    int value = 0;
    for (int bit = 0; bit < bits; ++bit, ++at_) value |= (bytes_[at_ / 8] >> at_ % 8 & 1) << bit;
    return value;
  }
  float take_half() { return half_to_float(take(16)); }

 private:
  const uint8_t* bytes_;
  size_t at_ = 0;
};

float length_of(const float* vector, size_t width) {
  return std::sqrt(std::inner_product(vector, vector + width, vector, 0.0f));
}

// Leaves in `vector` what the code misses.
void write_gaussian_codes(float* vector, size_t width, int bits, BitWriter& out) {
  const float rms = out.put_half(length_of(vector, width) / std::sqrt(static_cast<float>(width)));
  for (size_t i = 0; i < width; ++i) {
    const int code = nearest_gaussian_code(bits, rms > 0 ? vector[i] / rms : 0);
    out.put(code, bits);
    vector[i] -= rms * gaussian_centroid(bits, code);
  }
}

void read_gaussian_codes(BitReader& in, size_t width, int bits, float* vector) {
  const float rms = in.take_half();
  for (size_t i = 0; i < width; ++i) vector[i] = rms * gaussian_centroid(bits, in.take(bits));
}

// Each level turns pairs into radii, which the next level pairs in turn.
void write_polar_block(float* radii, BitWriter& out) {
  for (size_t level = 0, pairs = kPolarBlock / 2; pairs > 0; ++level, pairs /= 2) {
    for (size_t i = 0; i < pairs; ++i) {
      const float angle = std::atan2(radii[2 * i + 1], radii[2 * i]);
      radii[i] = std::hypot(radii[2 * i], radii[2 * i + 1]);
      if (level == 0) {
        out.put(std::lround(angle * 8 / kPi) & 15, 4);
      } else {
        const float* angles = kPolarAngles[level - 1];
        out.put(std::ranges::min_element(angles, angles + 4, {},
                                         [&](float one) { return std::abs(one - angle); }) -
                    angles,
                2);
      }
    }
  }
  out.put_half(radii[0]);
}

void read_polar_block(BitReader& in, float* values) {
  std::fill_n(values, kPolarBlock, 1.0f);
  for (size_t level = 0, half = 1; half < kPolarBlock; ++level, half *= 2) {
    for (size_t first = 0; first < kPolarBlock; first += 2 * half) {
      const float angle = level == 0 ? in.take(4) * kPi / 8 : kPolarAngles[level - 1][in.take(2)];
      const float cosine = std::cos(angle), sine = std::sin(angle);
      for (size_t i = 0; i < 2 * half; ++i) values[first + i] *= i < half ? cosine : sine;
    }
  }
  const float radius = in.take_half();
  for (size_t i = 0; i < kPolarBlock; ++i) values[i] *= radius;
}

}  // namespace

size_t PublishedCode::bytes() const {
  if (kind == CacheKind::kPolar) return divide_up(width / kPolarBlock * kPolarBlockBits, 8);
  return width * bits / 8 + (kind == CacheKind::kQjl ? 4 : 2);
}

void PublishedCode::encode(const float* vector, uint8_t* record) const {
  float rest[kMaxHeadSize];
  std::copy_n(vector, width, rest);
  std::fill_n(record, bytes(), 0);
  BitWriter out(record);
  if (kind == CacheKind::kPolar) {
    for (size_t first = 0; first < width; first += kPolarBlock) write_polar_block(rest + first, out);
    return;
  }
  write_gaussian_codes(rest, width, bits - (kind == CacheKind::kQjl), out);
  if (kind != CacheKind::kQjl) return;
  out.put_half(length_of(rest, width));
  for (size_t row = 0; row < width; ++row)
    out.put(std::inner_product(rest, rest + width, projection + row * width, 0.0f) >= 0, 1);
}

void PublishedCode::decode(const uint8_t* record, float* vector) const {
  BitReader in(record);
  if (kind == CacheKind::kPolar) {
    for (size_t first = 0; first < width; first += kPolarBlock) read_polar_block(in, vector + first);
    return;
  }
  read_gaussian_codes(in, width, bits - (kind == CacheKind::kQjl), vector);
  if (kind != CacheKind::kQjl) return;
  const float step = std::sqrt(kPi / 2) / static_cast<float>(width) * in.take_half();
  for (size_t row = 0; row < width; ++row)
    add_scaled(vector, in.take(1) ? step : -step, projection + row * width, width);
}

size_t published_token_bytes(CacheType type, size_t width) {
  return PublishedCode::of_keys(type, width, nullptr).bytes() + PublishedCode::of_values(type, width).bytes();
}

std::vector<float> qjl_projection(size_t width) {
  std::vector<float> matrix(width * width);
  for (size_t i = 0; i < matrix.size(); ++i) {  // Box and Muller's transform.
    const uint64_t bits = mix_bits(i);
    const double radius = std::sqrt(-2 * std::log((static_cast<double>(bits >> 32) + 0.5) * 0x1p-32));
    matrix[i] =
        static_cast<float>(radius * std::cos(std::numbers::pi * static_cast<uint32_t>(bits) * 0x1p-31));
  }
  return matrix;
}

}  // namespace linnet
