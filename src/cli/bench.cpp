#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "base/json.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/models.h"
#include "cli/progress_display.h"

namespace linnet::cli {
namespace {

// Tokens a second, for each timed run. Empty for a part that was skipped.
struct Speeds {
  std::vector<double> prefill, decode;
};

class Benchmark {
 public:
  Benchmark(const BenchOptions& options, const linnet_model* model, linnet_session* session)
      : options_(options), model_(model), session_(session) {
    cached_ = with_fresh_tokens({}, options.depth);
  }

  Result<Speeds> measure() {
    const ProgressDisplay display;
    const InterruptScope interrupts(session_);
    Speeds speeds;
    // Run 0 warms up, and brings the first `depth` tokens into the cache.
    for (uint32_t run = 0; run <= options_.repeat; ++run) {
      LINNET_TRY(report(display.callback(), {"measuring", run, options_.repeat + 1}));
      if (options_.prompt > 0) {
        LINNET_ASSIGN(const double speed, time_prefill());
        if (run > 0) speeds.prefill.push_back(speed);
      }
      if (options_.generate > 0) {
        LINNET_ASSIGN(const double speed, time_decode());
        if (run > 0) speeds.decode.push_back(speed);
      }
    }
    return speeds;
  }

 private:
  Tokens with_fresh_tokens(Tokens tokens, size_t count) {
    const size_t vocabulary = linnet_model_vocabulary_size(model_);
    for (size_t i = 0; i < count; ++i) tokens.push_back(random_() % vocabulary);
    return tokens;
  }

  Result<linnet_generate_result> generate(const Tokens& prompt, uint32_t count) const {
    const linnet_generate_options greedy = {.size = sizeof greedy,
                                            .max_tokens = static_cast<int32_t>(count),
                                            .top_p = 1,
                                            .repeat_penalty = 1,
                                            .ignore_end_tokens = true};
    linnet_generate_result result = {.size = sizeof result};
    LINNET_TRY(call(linnet_session_generate, session_, prompt.data(), prompt.size(), &greedy, &result));
    if (interrupted()) return fail(ErrorCode::kCancelled, "interrupted");
    return result;
  }

  Result<double> time_prefill() {
    // A draw that by chance begins as the last sequence did has had a head start, and does not count.
    while (true) {
      LINNET_ASSIGN(const auto result, generate(with_fresh_tokens(cached_, options_.prompt), 1));
      if (result.cached_tokens <= options_.depth) return prefill_speed(result);
    }
  }

  // The first token comes from the prompt's pass, so one more is asked for than is timed.
  Result<double> time_decode() {
    LINNET_ASSIGN(const auto result,
                  generate(with_fresh_tokens(cached_, cached_.empty() ? 1 : 0), options_.generate + 1));
    if (result.decode_steps == options_.generate) return decode_speed(result);
    return fail(ErrorCode::kInternal, "decoded ", result.decode_steps, " tokens, not ", options_.generate);
  }

  const BenchOptions& options_;
  const linnet_model* model_;
  linnet_session* session_;
  std::mt19937 random_;  // Its default seed gives every benchmark the same tokens.
  Tokens cached_;
};

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

Json speeds_to_json(const Speeds& speeds, size_t runs) {
  const auto middle = [](const auto& values) { return values.empty() ? Json() : Json(median(values)); };
  Json samples = Json::array();
  for (size_t run = 0; run < runs; ++run) {
    const auto sample = [&](const auto& values) { return values.empty() ? Json() : Json(values[run]); };
    samples.push_back({{"prefill_tps", sample(speeds.prefill)}, {"decode_tps", sample(speeds.decode)}});
  }
  return {
      {"prefill_tps", middle(speeds.prefill)}, {"decode_tps", middle(speeds.decode)}, {"samples", samples}};
}

std::string speed_line(std::string_view part, uint32_t tokens, const std::vector<double>& values) {
  if (values.empty()) return {};
  return fmt::format("{:<8}{:>6} tokens {:>9.1f} tokens/s  ({:.1f} to {:.1f})\n", part, tokens,
                     median(values), std::ranges::min(values), std::ranges::max(values));
}

}  // namespace

Status execute(const BenchOptions& options) {
  if (options.prompt == 0 && options.generate == 0) {
    return fail(ErrorCode::kInvalidArgument,
                "--prompt and --generate are both 0, so there is nothing to time");
  }
  LINNET_ASSIGN(const Home home, Home::locate());
  LINNET_ASSIGN(const Path path, find_model(home, options.model));
  LINNET_ASSIGN(const EngineHandle engine, create_engine(options.runtime));
  LINNET_ASSIGN(const ModelHandle model, open_model(home, engine.get(), path));
  RuntimeOptions runtime = options.runtime;
  runtime.context =
      std::max(options.depth + options.prompt, std::max(options.depth, 1u) + options.generate) + 1;
  LINNET_ASSIGN(const SessionHandle session, create_session(model.get(), runtime));
  LINNET_ASSIGN(const Speeds speeds, Benchmark(options, model.get(), session.get()).measure());

  const std::string_view kernels = linnet_engine_kernels(engine.get());
  const uint32_t threads = linnet_engine_threads(engine.get());
  if (options.json) {
    Json result = speeds_to_json(speeds, options.repeat);
    result["kernels"] = kernels;
    result["threads"] = threads;
    return print_json(result);
  }
  return print(concat("kernels: ", kernels, ", threads: ", threads, ", depth: ", options.depth,
                      ", median of ", options.repeat, '\n',
                      speed_line("prefill", options.prompt, speeds.prefill),
                      speed_line("decode", options.generate, speeds.decode)));
}

}  // namespace linnet::cli
