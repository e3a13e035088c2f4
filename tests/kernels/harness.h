#pragma once

#include <gtest/gtest.h>

#include <cstring>
#include <limits>
#include <random>
#include <vector>

#include "kernels/kernels.h"

namespace linnet::testing {

using Floats = std::vector<float>;
using ByteList = std::vector<uint8_t>;

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
inline constexpr double kEpsilon = std::numeric_limits<float>::epsilon();
// Around every vector width and block length.
inline constexpr size_t kCounts[] = {1, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 200, 257};

// Where a buffer lies between two pages that fault when touched.
enum class Placement { kAtEnd, kAtStart, kUnaligned };

class GuardedPages {
 public:
  GuardedPages(size_t bytes, size_t alignment, Placement placement);
  GuardedPages(const GuardedPages&) = delete;
  ~GuardedPages();

  uint8_t* data() const { return data_; }

 private:
  size_t length_;
  uint8_t* pages_;
  uint8_t* data_;
};

// A copy of some values between guard pages.
template <typename T>
class Guarded {
 public:
  Guarded(const std::vector<T>& values, size_t alignment, Placement placement)
      : pages_(values.size() * sizeof(T), alignment, placement), count_(values.size()) {
    if (count_ > 0) std::memcpy(data(), values.data(), count_ * sizeof(T));
  }

  T* data() const { return reinterpret_cast<T*>(pages_.data()); }
  std::vector<T> values() const { return {data(), data() + count_}; }

 private:
  GuardedPages pages_;
  size_t count_;
};

struct KernelCase {
  Kernels tier;
  Placement placement;
};
void PrintTo(const KernelCase& kernel_case, std::ostream* out);
std::vector<KernelCase> kernel_cases();

// Runs once for each tier and placement, with the same random numbers.
class KernelTest : public ::testing::TestWithParam<KernelCase> {
 protected:
  static const Kernels& tier() { return GetParam().tier; }
  static Kernels scalar() { return available_kernels().front(); }

  template <typename T>
  static Guarded<T> guard(const std::vector<T>& values, size_t alignment = alignof(T)) {
    return {values, alignment, GetParam().placement};
  }

  Floats uniform(size_t count, float low = -1, float high = 1);
  int between(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }

 private:
  std::mt19937 random_{1};
};

#define LINNET_KERNEL_SUITE(name)                                            \
  using name = KernelTest;                                                   \
  INSTANTIATE_TEST_SUITE_P(Tiers, name, ::testing::ValuesIn(kernel_cases()), \
                           ::testing::PrintToStringParamName())

ByteList as_bytes(const Floats& values);

// A value worked out in double precision, and how far a kernel's rounding may take it.
struct Expected {
  double value, tolerance;
};

::testing::AssertionResult within_tolerance(const Floats& actual, const std::vector<Expected>& expected);
// Each of the two may be off by the tolerance.
::testing::AssertionResult agree(const Floats& actual, const Floats& other, std::vector<Expected> expected);
::testing::AssertionResult same_bits(const Floats& actual, const Floats& expected);

}  // namespace linnet::testing
