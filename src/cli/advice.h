#pragma once

#include "cli/runtime.h"

namespace linnet::cli {

// How a well-known model would best run on some device.
struct Advice {
  std::string model, weights, cache;
  uint32_t context;
  uint64_t peak_bytes;
  double decode_tps;  // At best, as the bandwidth allows.
};

// Slower than this is slower than people read.
inline constexpr double kComfortableRate = 8;

// For those that fit the engine's budget, smallest first. `bandwidth` is in bytes a second.
Result<std::vector<Advice>> advise(linnet_engine* engine, double bandwidth);

}  // namespace linnet::cli
