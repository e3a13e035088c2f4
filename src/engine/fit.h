#pragma once

// What a session will take, and the settings that keep it within the engine's budget.

#include "backends/cpu/workspace.h"
#include "engine/engine.h"
#include "engine/offload/loaded_op.h"
#include "engine/offload/request.h"
#include "engine/residency.h"

namespace linnet {

class Adapter;

enum class Speculation { kAuto, kOff, kLookup, kDraft };
// With the token before them, they fill one sweep over the weights.
inline constexpr size_t kMaxGuesses = kSweepTokens - 1;

struct SessionOptions {
  size_t context = 0, batch = 0;  // 0: choose.
  std::string cache = "q8";       // As parse_cache_types takes it, or "auto".
  bool rolls = false;
  bool float_activations = false;
  bool whole_head = false;
  std::shared_ptr<const Adapter> adapter;
  Speculation speculation = Speculation::kAuto;
  size_t draft_depth = 0;  // 0: choose at each step.
  std::shared_ptr<const Model> draft;
  BackendOptions backend;

  // The most tokens in a pass that checks guesses. It needs the batch to be chosen.
  size_t trial_rows() const {
    return speculation == Speculation::kOff ? 1
                                            : std::min(batch, 1 + (draft_depth ? draft_depth : kMaxGuesses));
  }
};

struct Fit {
  SessionOptions options;  // With every choice made.
  std::vector<CacheType> cache_types;
  bool shortened = false;      // The budget cut the default context.
  size_t longest_context = 0;  // That these settings allow, up to the model's own.
  uint64_t other_bytes = 0;    // The host, the engine, and its other models and sessions.
  uint64_t weight_bytes = 0, cache_bytes = 0, work_bytes = 0;
  uint64_t draft_bytes = 0;        // The draft model's cache and working memory.
  uint64_t accelerator_bytes = 0;  // At the most. They are claimed as they are loaded.

  uint64_t session_bytes() const { return cache_bytes + work_bytes + draft_bytes; }
  uint64_t peak_bytes() const { return other_bytes + weight_bytes + session_bytes() + accelerator_bytes; }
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
  const OffloadRequest& offload;
  const LoadedOps* loaded_ops = nullptr;  // It counts these too.
};

// Fails with kOutOfMemory, the figures and what would fit. Streamed weights that could stay are counted.
Result<Fit> fit_session(Engine& engine, const FitRequest& model, const SessionOptions& asked);

// For the evaluator of the draft model that a session has.
Fit fit_of_draft(const Fit& session);

// "the memory budget of 1.0 GiB", and where that came from.
std::string name_budget(const Engine& engine);

}  // namespace linnet
