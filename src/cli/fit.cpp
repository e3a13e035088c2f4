#include <fmt/core.h>

#include "base/json.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/models.h"
#include "cli/sources.h"
#include "platform/bandwidth.h"

namespace linnet::cli {
namespace {

std::optional<Path> compiled_model(const Home& home, const std::string& name) {
  if (means_model_file(name)) return name.ends_with(".json") ? std::nullopt : std::optional<Path>(name);
  const Result<Installed> model = require_installed(home, name);
  return model.ok() && !means_local_source(name) ? std::optional(model->model) : std::nullopt;
}

Status print_fit(const linnet_memory_use& use, double bandwidth, bool estimated, bool json) {
  const auto rate = [&](uint64_t bytes) { return bandwidth / static_cast<double>(bytes); };
  const double at_first = rate(use.bytes_per_token), when_full = rate(use.bytes_per_token + use.cache_bytes);
  if (json) {
    return print_json({{"peak_bytes", use.peak_bytes},
                       {"cache_bytes", use.cache_bytes},
                       {"context", use.context},
                       {"cache", std::string(use.cache)},
                       {"longest_context", use.longest_context},
                       {"budget_bytes", use.budget_bytes},
                       {"weight_bytes", use.weight_bytes},
                       {"work_bytes", use.work_bytes},
                       {"draft_bytes", use.draft_bytes},
                       {"accelerator_bytes", use.accelerator_bytes},
                       {"bytes_per_token", use.bytes_per_token},
                       {"bandwidth_gbps", bandwidth / 1e9},
                       {"decode_tps_limit", at_first},
                       {"decode_tps_limit_when_full", when_full},
                       {"estimated", estimated}});
  }
  return print(fmt::format(
      "context          {} tokens, with the {} cache\n"
      "peak memory      {} of a budget of {}\n"
      "  weights        {}{}\n"
      "  cache          {}\n"
      "  all the rest   {}{}{}\n"
      "longest context  {} tokens\n"
      "read per token   {} of weights, and the cache as it fills\n"
      "decode           at most {:.1f} tokens/s, and {:.1f} when full, at the {:.1f} GB/s measured here\n",
      use.context, use.cache, format_bytes(use.peak_bytes), format_bytes(use.budget_bytes),
      format_bytes(use.weight_bytes), estimated ? ", estimated from the source" : "",
      format_bytes(use.cache_bytes), format_bytes(use.peak_bytes - use.weight_bytes - use.cache_bytes),
      use.draft_bytes ? concat(", of which ", format_bytes(use.draft_bytes), " is the drafter's") : "",
      use.accelerator_bytes ? concat(", with ", format_bytes(use.accelerator_bytes), " for the accelerator")
                            : "",
      use.longest_context, format_bytes(use.bytes_per_token), at_first, when_full, bandwidth / 1e9));
}

}  // namespace

Status execute(const FitOptions& given) {
  FitOptions options = given;
  LINNET_ASSIGN(const Home home, Home::locate());
  LINNET_ASSIGN(const EngineHandle engine, create_engine(options.runtime));
  LINNET_ASSIGN(const ModelHandle draft, open_draft(home, engine.get(), options.runtime));
  linnet_memory_use use = {.size = sizeof use};
  const std::optional<Path> path = options.weights.empty() || means_model_file(options.model)
                                       ? compiled_model(home, options.model)
                                       : std::nullopt;
  if (path && !options.weights.empty())
    return fail(ErrorCode::kInvalidArgument, "--weights is for a source, and ", options.model,
                " is compiled already");
  if (path) {
    LINNET_ASSIGN(use, fit_model(engine.get(), *path, options.runtime));
  } else {
    LINNET_ASSIGN(use, fit_source(home, engine.get(), options.model, options.weights, options.runtime));
  }
  ThreadPool pool(linnet_engine_threads(engine.get()));
  LINNET_ASSIGN(const double bandwidth,
                measure_read_bandwidth(pool, use.budget_bytes - (use.peak_bytes - use.weight_bytes)));
  if (options.runtime.stream_weights)
    tell("Streamed weights may have to come from storage, which is far slower than memory.");
  return print_fit(use, bandwidth, !path, options.json);
}

}  // namespace linnet::cli
