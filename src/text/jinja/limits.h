#pragma once

#include <cstddef>
#include <cstdint>

// Passing any of these is ErrorCode::kLimit.
namespace linnet::jinja {

inline constexpr size_t kMaxSourceBytes = size_t{1} << 20;
inline constexpr size_t kMaxSourceTokens = 100'000;

// One string, or the output, with its marks.
inline constexpr size_t kMaxTextBytes = size_t{32} << 20;
// One list or dict.
inline constexpr size_t kMaxItems = 1'000'000;
// The same as in Jinja's sandbox.
inline constexpr size_t kMaxRangeItems = 100'000;
// All the values that are alive at one time.
inline constexpr size_t kMaxLiveBytes = size_t{256} << 20;

// Lists and dicts inside one another: the deepest JSON that Linnet parses, and some room to wrap it.
inline constexpr size_t kMaxValueDepth = 160;
inline constexpr size_t kMaxMacroDepth = 100;
inline constexpr size_t kMaxArguments = 1024;
// Bounds every other recursion, and leaves room for the caller and for unwinding on a 256 KiB stack.
inline constexpr size_t kMaxStackBytes = size_t{160} << 10;

// A step is one node of the template, one item of a list, or so many bytes of text. Some real templates
// take time quadratic in the number of messages, hence the size.
inline constexpr uint64_t kMaxSteps = 200'000'000;
inline constexpr size_t kBytesCopiedPerStep = 256;
inline constexpr size_t kBytesScannedPerStep = 4;

}  // namespace linnet::jinja
