#include "engine/engine.h"

#include <algorithm>

#include "platform/cpu.h"
#include "platform/memory.h"

namespace linnet {
namespace {

constexpr size_t kMaxThreads = 256;
constexpr size_t kMaxDefaultThreads = 8;               // Decode is limited by memory well before this.
constexpr uint64_t kStackBytes = uint64_t{128} << 10;  // What the kernels touch of each thread's.

Result<Kernels> kernels_named(std::string_view name) {
  const std::vector<Kernels> tiers = available_kernels();
  if (name.empty() || name == "auto") return tiers.back();
  std::string names;
  for (const Kernels& tier : tiers) {
    if (name == tier.name) return tier;
    names += concat(names.empty() ? "" : ", ", tier.name);
  }
  return fail(ErrorCode::kUnsupported, "this CPU has no kernel tier \"", name, "\"; it has ", names);
}

}  // namespace

Engine::Engine(const Kernels& kernels, EngineOptions options)
    : kernels_(kernels),
      pool_(options.threads),
      log_(std::move(options.log)),
      budget_(options.memory ? options.memory : available_memory() / 5 * 4,
              std::min(options.host_memory, UINT64_MAX / 2) + options.threads * kStackBytes),
      budget_was_given_(options.memory > 0),
      streams_weights_(options.stream_weights) {}

Result<std::shared_ptr<Engine>> Engine::create(EngineOptions options) {
  if (options.threads > kMaxThreads) {
    return fail(ErrorCode::kLimit, options.threads, " threads were asked for, and the limit is ",
                kMaxThreads);
  }
  if (options.threads == 0) options.threads = std::min(usable_cpus(), kMaxDefaultThreads);
  LINNET_ASSIGN(const Kernels kernels, kernels_named(options.kernels));
  auto engine = std::make_shared<Engine>(kernels, std::move(options));
  engine->log(LogLevel::kInfo, "kernels: ", kernels.name, "; threads: ", engine->pool().threads());
  return engine;
}

}  // namespace linnet
