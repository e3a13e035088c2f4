#include "engine/engine.h"

#include <algorithm>

#include "platform/energy.h"
#include "platform/memory.h"

namespace linnet {
namespace {

constexpr size_t kMaxThreads = 256;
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
      scheduler_(options.system_root, options.threads, options.decode_threads),
      pool_(scheduler_.most_threads()),
      climate_(options.system_root, std::move(options.on_heat)),
      profiles_(std::move(options.profile_folder), options.goal),
      is_portable_(scheduler_.topology().is_uneven() || has_battery(options.system_root)),
      log_(std::move(options.log)),
      budget_(options.memory ? options.memory : available_memory() / 5 * 4,
              std::min(options.host_memory, UINT64_MAX / 2) + pool_.threads() * kStackBytes),
      budget_was_given_(options.memory > 0),
      streams_weights_(options.stream_weights),
      accelerators_(*this, std::move(options.accelerators)) {
  pool_.set_crew(scheduler_.outlook().usual.prefill);
  climate_.configure({}, is_portable_);
}

Result<std::shared_ptr<Engine>> Engine::create(EngineOptions options) {
  if (const size_t threads = std::max(options.threads, options.decode_threads); threads > kMaxThreads)
    return fail(ErrorCode::kLimit, threads, " threads were asked for, and the limit is ", kMaxThreads);
  LINNET_ASSIGN(const Kernels kernels, kernels_named(options.kernels));
  auto engine = std::make_shared<Engine>(kernels, std::move(options));
  engine->log(LogLevel::kInfo, "kernels: ", kernels.name,
              "; CPUs: ", engine->scheduler().topology().describe());
  return engine;
}

}  // namespace linnet
