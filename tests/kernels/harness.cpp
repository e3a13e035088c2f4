#include "harness.h"

#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <cmath>
#include <stdexcept>

namespace linnet::testing {

GuardedPages::GuardedPages(size_t bytes, size_t alignment, Placement placement) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t usable = round_up(bytes + alignment, page);
  length_ = usable + 2 * page;
  void* pages = mmap(nullptr, length_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  pages_ = static_cast<uint8_t*>(pages);
  if (pages == MAP_FAILED || mprotect(pages_ + page, usable, PROT_READ | PROT_WRITE) != 0)
    throw std::runtime_error("cannot map guard pages");
  std::memset(pages_ + page, 0xFF, usable);  // NaN, for a kernel that reads beside its buffer.
  data_ = pages_ + page;
  if (placement == Placement::kAtEnd) data_ += usable - round_up(bytes, alignment);
  if (placement == Placement::kUnaligned) data_ += alignment;
}

GuardedPages::~GuardedPages() {
  munmap(pages_, length_);
}

void PrintTo(const KernelCase& kernel_case, std::ostream* out) {
  constexpr const char* kPlacements[] = {"_at_end", "_at_start", "_unaligned"};
  *out << kernel_case.tier.name << kPlacements[static_cast<size_t>(kernel_case.placement)];
}

std::vector<KernelCase> kernel_cases() {
  std::vector<KernelCase> cases;
  for (const Kernels& tier : available_kernels()) {
    for (const Placement placement : {Placement::kAtEnd, Placement::kAtStart, Placement::kUnaligned})
      cases.push_back({tier, placement});
  }
  return cases;
}

Floats KernelTest::uniform(size_t count, float low, float high) {
  Floats values(count);
  for (float& value : values) value = low + (high - low) * (static_cast<float>(random_() >> 8) * 0x1p-24f);
  return values;
}

ByteList as_bytes(const Floats& values) {
  const auto* first = reinterpret_cast<const uint8_t*>(values.data());
  return {first, first + values.size() * sizeof(float)};
}

::testing::AssertionResult within_tolerance(const Floats& actual, const std::vector<Expected>& expected) {
  if (actual.size() != expected.size()) return ::testing::AssertionFailure() << "the lengths differ";
  for (size_t i = 0; i < actual.size(); ++i) {
    if (std::abs(actual[i] - expected[i].value) <= expected[i].tolerance) continue;
    return ::testing::AssertionFailure() << "value " << i << " is " << actual[i] << ", not "
                                         << expected[i].value << " within " << expected[i].tolerance;
  }
  return ::testing::AssertionSuccess();
}

::testing::AssertionResult agree(const Floats& actual, const Floats& other, std::vector<Expected> expected) {
  for (size_t i = 0; i < expected.size(); ++i) expected[i] = {other.at(i), 2 * expected[i].tolerance};
  return within_tolerance(actual, expected);
}

::testing::AssertionResult same_bits(const Floats& actual, const Floats& expected) {
  if (actual.size() != expected.size()) return ::testing::AssertionFailure() << "the lengths differ";
  for (size_t i = 0; i < actual.size(); ++i) {
    if (std::bit_cast<uint32_t>(actual[i]) != std::bit_cast<uint32_t>(expected[i]))
      return ::testing::AssertionFailure() << "value " << i << " is " << actual[i] << ", not " << expected[i];
  }
  return ::testing::AssertionSuccess();
}

}  // namespace linnet::testing
