#pragma once

// What `bench` measures besides the rates of prefill and decode.

#include "base/statistics.h"
#include "cli/models.h"

namespace linnet::cli {

// Milliseconds from opening the file to the first token of a short prompt. No other handle may have it open.
struct StartTimes {
  double cold;  // Dropped from the page cache, where the system allows that, and hashed.
  double warm;  // In the page cache, and with a receipt.
};
Result<StartTimes> time_starts(const Home& home, linnet_engine* engine, const Path& path,
                               const RuntimeOptions& runtime);

// The median milliseconds of a pass that gives logits for 1, 2, 4 and 8 tokens.
inline constexpr std::array<size_t, 4> kPassTokens = {1, 2, 4, 8};
Result<std::array<double, kPassTokens.size()>> time_passes(const linnet_model* model,
                                                           linnet_session* session);

// Of the logits after a fixed prompt. On one tier it is the same for any threads and batch.
Result<std::string> logits_hash(const linnet_model* model, linnet_session* session);

// The context that all of these need.
inline constexpr uint32_t kExtrasContext = 32;

}  // namespace linnet::cli
