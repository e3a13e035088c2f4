#pragma once

// What a session will take, and the settings that keep it within the engine's budget.

#include "backends/cpu/workspace.h"
#include "engine/engine.h"
#include "engine/residency.h"

namespace linnet {

class Adapter;

struct SessionOptions {
  size_t context = 0, batch = 0;  // 0: choose.
  std::string cache = "q8";       // As parse_cache_types takes it, or "auto".
  bool rolls = false;
  bool float_activations = false;
  bool whole_head = false;
  std::shared_ptr<const Adapter> adapter;
};

struct Fit {
  SessionOptions options;  // With every choice made.
  std::vector<CacheType> cache_types;
  bool shortened = false;      // The budget cut the default context.
  size_t longest_context = 0;  // That these settings allow, up to the model's own.
  uint64_t other_bytes = 0;    // The host, the engine, and its other models and sessions.
  uint64_t weight_bytes = 0, cache_bytes = 0, work_bytes = 0;

  uint64_t peak_bytes() const { return other_bytes + weight_bytes + cache_bytes + work_bytes; }
  Paging paging(const Plan& plan) const {
    return {plan.caches, cache_types, {options.context, options.batch, options.rolls}, plan.state_floats()};
  }
  CpuOptions cpu_options() const;
};

struct FitRequest {
  const Program& program;  // It needs no data.
  const TextSettings& text;
  Footprint footprint;
  bool loaded;  // The engine's budget counts the footprint already.
};

// Fails with kOutOfMemory, the figures and what would fit. Streamed weights that could stay are counted.
Result<Fit> fit_session(Engine& engine, const FitRequest& model, const SessionOptions& asked);

// "the memory budget of 1.0 GiB", and where that came from.
std::string name_budget(const Engine& engine);

}  // namespace linnet
