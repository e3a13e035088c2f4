#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "base/json.h"
#include "cli/bench_extras.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/progress_display.h"
#include "platform/bandwidth.h"
#include "platform/memory.h"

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

void add_rates(Json& report, const Speeds& speeds, size_t runs) {
  Json samples = Json::array();
  for (const auto& [part, values] : {std::pair{"prefill", &speeds.prefill}, {"decode", &speeds.decode}}) {
    const bool ran = !values->empty();
    const std::string key = concat(part, "_tps");
    report[key] = ran ? Json(median(*values)) : Json();
    report[key + "_range"] = ran ? Json{std::ranges::min(*values), std::ranges::max(*values)} : Json();
    for (size_t run = 0; run < runs; ++run) samples[run][key] = ran ? Json((*values)[run]) : Json();
  }
  report["samples"] = std::move(samples);
}

std::string rate_lines(std::string_view part, uint32_t tokens, const std::vector<double>& values) {
  if (values.empty()) return {};
  std::string samples;
  for (const double value : values) samples += fmt::format(" {:.1f}", value);
  return fmt::format("{:<8}{:>6} tokens {:>9.1f} tokens/s  ({:.1f} to {:.1f}; samples:{})\n", part, tokens,
                     median(values), std::ranges::min(values), std::ranges::max(values), samples);
}

std::string report_text(const Json& report, const BenchOptions& options, const Speeds& speeds) {
  const auto number = [&](const char* key) { return report[key].get<double>(); };
  std::string text =
      concat("kernels: ", report["kernels"].get<std::string>(), ", threads: ", number("threads"),
             ", cache: ", report["cache"].get<std::string>(), ", depth: ", options.depth, ", median of ",
             options.repeat, '\n', rate_lines("prefill", options.prompt, speeds.prefill),
             rate_lines("decode", options.generate, speeds.decode));
  if (report.contains("decode_gbps"))
    text += fmt::format("weights read     {:.1f} GB/s in decode\n", number("decode_gbps"));
  if (!options.rates_only) {
    text += fmt::format("bandwidth        {:.1f} GB/s measured on these threads\n", number("bandwidth_gbps"));
    text += fmt::format("first token      {:.0f} ms cold, {:.0f} ms warm\n", number("cold_ttft_ms"),
                        number("warm_ttft_ms"));
    text += "one pass        ";
    for (const auto& [tokens, time] : report["pass_ms"].items())
      text += fmt::format(" {:.1f} ms for {},", time.get<double>(), tokens);
    text += " with all logits\n";
  }
  return concat(text, "peak memory      ", format_bytes(report["peak_rss_bytes"].get<uint64_t>()),
                "\nlogits hash      ", report["logits_hash"].get<std::string>(), '\n');
}

}  // namespace

Status execute(const BenchOptions& given) {
  BenchOptions options = given;
  options.rates_only |= options.runtime.memory.has_value();  // Measuring the bandwidth would pass the budget.
  if (options.prompt == 0 && options.generate == 0) {
    return fail(ErrorCode::kInvalidArgument,
                "--prompt and --generate are both 0, so there is nothing to time");
  }
  LINNET_ASSIGN(const Home home, Home::locate());
  LINNET_ASSIGN(const Path path, find_model(home, options.model));
  LINNET_ASSIGN(const EngineHandle engine, create_engine(options.runtime));
  RuntimeOptions runtime = options.runtime;
  runtime.context = std::max({options.depth + options.prompt + 1,
                              std::max(options.depth, 1u) + options.generate + 1, kExtrasContext});
  Json report = {{"kernels", linnet_engine_kernels(engine.get())},
                 {"threads", linnet_engine_threads(engine.get())}};
  LINNET_ASSIGN(const linnet_memory_use use, fit_model(engine.get(), path, runtime));
  report["cache"] = std::string(use.cache);
  if (!options.rates_only) {
    LINNET_ASSIGN(const StartTimes starts, time_starts(home, engine.get(), path, runtime));
    report["cold_ttft_ms"] = starts.cold;
    report["warm_ttft_ms"] = starts.warm;
  }

  LINNET_ASSIGN(ModelHandle model, open_model(home, engine.get(), path));
  LINNET_ASSIGN(SessionHandle session, create_session(model.get(), runtime));
  LINNET_ASSIGN(const Speeds speeds, Benchmark(options, model.get(), session.get()).measure());
  add_rates(report, speeds, options.repeat);
  LINNET_ASSIGN(const Json description, parse_json(as_view(linnet_model_describe(model.get()))));
  const auto bytes =
      description[runtime.whole_head ? "bytes_per_token_whole_head" : "bytes_per_token"].get<double>();
  if (!speeds.decode.empty()) report["decode_gbps"] = median(speeds.decode) * bytes / 1e9;
  report["peak_rss_bytes"] = peak_resident_bytes();
  LINNET_ASSIGN(report["logits_hash"], logits_hash(model.get(), session.get()));

  if (!options.rates_only) {
    LINNET_ASSIGN(const auto passes, time_passes(model.get(), session.get()));
    for (size_t i = 0; i < passes.size(); ++i) report["pass_ms"][concat(kPassTokens[i])] = passes[i];
    session.reset();  // Makes room for the next measurement.
    model.reset();
    ThreadPool pool(linnet_engine_threads(engine.get()));
    LINNET_ASSIGN(const double bandwidth, measure_read_bandwidth(pool));
    report["bandwidth_gbps"] = bandwidth / 1e9;
  }
  return options.json ? print_json(report) : print(report_text(report, options, speeds));
}

}  // namespace linnet::cli
