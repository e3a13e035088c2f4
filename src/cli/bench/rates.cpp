#include "cli/bench/rates.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/json.h"
#include "cli/bench/extras.h"
#include "cli/bench/workload.h"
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
      : options_(options), session_(session), workload_(model, session, options.depth) {}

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
  Result<double> time_prefill() {
    // A draw that by chance begins as the last sequence did has had a head start, and does not count.
    while (true) {
      LINNET_ASSIGN(const auto result, workload_.answer(options_.prompt, 1));
      if (result.cached_tokens <= options_.depth) return prefill_speed(result);
    }
  }

  // The first token comes from the prompt's pass, so one more is asked for than is timed.
  Result<double> time_decode() {
    LINNET_ASSIGN(const auto result, workload_.answer(0, options_.generate + 1));
    if (result.decode_steps == options_.generate) return decode_speed(result);
    return fail(ErrorCode::kInternal, "decoded ", result.decode_steps, " tokens, not ", options_.generate);
  }

  const BenchOptions& options_;
  linnet_session* session_;
  Workload workload_;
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

std::string rate_lines(const Json& report, std::string_view part, uint32_t tokens) {
  if (tokens == 0) return {};
  std::vector<double> values;
  for (const Json& sample : report.at("samples"))
    values.push_back(sample.at(concat(part, "_tps")).get<double>());
  std::string samples;
  for (const double value : values) samples += fmt::format(" {:.1f}", value);
  return fmt::format("{:<8}{:>6} tokens {:>9.1f} tokens/s  ({:.1f} to {:.1f}; samples:{})\n", part, tokens,
                     median(values), std::ranges::min(values), std::ranges::max(values), samples);
}

}  // namespace

std::string rates_text(const Json& report, const BenchOptions& options) {
  const auto number = [&](const char* key) { return report.at(key).get<double>(); };
  std::string text =
      concat("kernels: ", report.at("kernels").get<std::string>(), ", threads: ", number("threads"), " and ",
             number("decode_threads"), " for decode", report.at("tuned") == true ? " (tuned)" : "",
             ", cache: ", report.at("cache").get<std::string>(), ", depth: ", options.depth, ", median of ",
             options.repeat, '\n', rate_lines(report, "prefill", options.prompt),
             rate_lines(report, "decode", options.generate));
  if (report.contains("decode_gbps"))
    text += fmt::format("weights read     {:.1f} GB/s in decode\n", number("decode_gbps"));
  if (report.contains("bandwidth_gbps")) {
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

Result<Json> measure_rates(const BenchOptions& given, const Home& home, const Path& path) {
  BenchOptions options = given;
  options.runtime.governor = LINNET_GOVERNOR_OFF;
  options.rates_only |= options.runtime.memory.has_value();  // Measuring the bandwidth would pass the budget.
  LINNET_ASSIGN(const EngineHandle engine, create_engine(options.runtime));
  const uint32_t context = std::max({options.depth + options.prompt + 1,
                                     std::max(options.depth, 1u) + options.generate + 1, kExtrasContext});
  LINNET_ASSIGN(const RuntimeOptions runtime, Workload::runtime_for(options, engine.get(), path, context));
  Json report = {{"kernels", linnet_engine_kernels(engine.get())}};
  LINNET_ASSIGN(const linnet_memory_use use, fit_model(engine.get(), path, runtime));
  report["cache"] = std::string(use.cache);
  if (!options.rates_only) {
    LINNET_ASSIGN(const StartTimes starts, time_starts(home, engine.get(), path, runtime));
    report["cold_ttft_ms"] = starts.cold;
    report["warm_ttft_ms"] = starts.warm;
  }

  LINNET_ASSIGN(ModelHandle model, open_model(home, engine.get(), path));
  LINNET_ASSIGN(SessionHandle session, create_session(model.get(), runtime));
  const linnet_schedule schedule = schedule_of(session.get());
  report.update({{"backend", backend_of(session.get())},
                 {"threads", schedule.prefill_threads},
                 {"decode_threads", schedule.decode_threads},
                 {"tuned", schedule.is_tuned}});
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
  return report;
}

}  // namespace linnet::cli
