#include <fmt/core.h>

#include <map>

#include "base/json.h"
#include "cli/advice.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/interrupt.h"
#include "cli/models.h"
#include "platform/bandwidth.h"
#include "platform/memory.h"

namespace linnet::cli {
namespace {

std::string backends_text(const Json& backends) {
  std::string text;
  for (const Json& one : backends) {
    const auto word = [&](const char* key) { return one.at(key).get<std::string>(); };
    if (word("name") == "cpu") continue;
    text += fmt::format("{:<11}{}", word("name"),
                        one.at("available") == true ? word("device") : "none: " + word("reason"));
    for (const Json& capability : one.at("capabilities")) text += "; " + capability.get<std::string>();
    text += '\n';
  }
  return text;
}

std::string placement_text(const Json& placement) {
  std::string text = concat("back end   ", placement.at("backend").get<std::string>());
  if (placement.at("reason") != "") text += ", as " + placement.at("reason").get<std::string>();
  for (const char* phase : {"prefill", "decode"}) {
    std::map<std::string, size_t> counts;
    for (const Json& segment : placement.at(phase))
      counts[segment.at("backend").get<std::string>()] +=
          segment.at("end").get<size_t>() - segment.at("first").get<size_t>();
    text += fmt::format("\n{:<11}operations:", phase);
    for (const auto& [backend, count] : counts)
      text += concat(text.back() == ':' ? " " : ", ", count, " on ", backend);
  }
  for (const Json& one : placement.at("rejections")) {
    text += fmt::format("\nrejected   {} of {} on {}: {}", one.at("operations").size(),
                        one.at("phase").get<std::string>(), one.at("backend").get<std::string>(),
                        one.at("reason").get<std::string>());
  }
  return text + '\n';
}

// Loads it as `run` would, which probes any accelerator.
Status examine_model(const DoctorOptions& options) {
  LINNET_ASSIGN(const Home home, Home::locate());
  LINNET_ASSIGN(const Path path, find_model(home, options.model));
  LINNET_ASSIGN(const EngineHandle engine, create_engine(options.runtime));
  LINNET_ASSIGN(const ModelHandle model, open_model(home, engine.get(), path));
  LINNET_ASSIGN(const SessionHandle session, create_session(model.get(), options.runtime));
  const Json placement = placement_of(session.get());
  return options.json ? print_json({{"placement", placement}})
                      : print(escaped_lines(placement_text(placement)));
}

std::string device_text(const Json& device) {
  const auto word = [&](const char* key) { return device.at(key).get<std::string>(); };
  const auto threads = [&](const char* phase) {
    return device.at("threads").at(phase).at("threads").get<size_t>();
  };
  const Json& celsius = device.at("celsius");
  return fmt::format(
      "linnet     {} (build {})\n"
      "device     {}\n"
      "CPUs       {}\n"
      "threads    {} for prefill and {} for decode, until a model is tuned\n"
      "{}"
      "heat       {}\n"
      "energy     {}\n",
      word("version"), word("build"), word("device"), word("topology"), threads("prefill"), threads("decode"),
      backends_text(device.at("backends")),
      celsius.is_null()
          ? "no sensor"
          : fmt::format("{:.0f} C{}", celsius.get<double>(),
                        device.at("headroom").is_null() ? ", with no trip point for the governor" : ""),
      word("energy_source"));
}

// The largest that keeps up with a reader, or else the smallest.
const Advice* best_of(const std::vector<Advice>& all) {
  const Advice* best = all.empty() ? nullptr : all.data();
  for (const Advice& one : all) {
    if (one.decode_tps >= kComfortableRate) best = &one;
  }
  return best;
}

std::string advice_text(const std::vector<Advice>& all) {
  const Advice* best = best_of(all);
  if (!best) return "\nNo well-known model fits. `linnet fit --stream-weights` shows what could still run.\n";
  std::string text = fmt::format("\n  {:<38}{:<9}{:>7}  {:<6}{:>10}  {}\n", "model", "weights", "context",
                                 "cache", "memory", "tokens/s at most");
  for (const Advice& one : all) {
    text += fmt::format("{} {:<38}{:<9}{:>7}  {:<6}{:>10}  {:>8.0f}\n", &one == best ? '*' : ' ', one.model,
                        one.weights, one.context, one.cache, format_bytes(one.peak_bytes), one.decode_tps);
  }
  return text +
         fmt::format(
             "\nThese are estimates, and a hot phone may give half the rate. To try the one marked *:\n"
             "  linnet compile {} --weights {} -o model.linnet\n"
             "  linnet run model.linnet --context {} --cache {}\n",
             best->model, best->weights, best->context, best->cache);
}

}  // namespace

Status execute(const DoctorOptions& options) {
  if (!options.model.empty()) return examine_model(options);
  RuntimeOptions runtime = options.runtime;
  // About what Android and iOS let an app have.
  if (!runtime.memory) runtime.memory = options.ram ? *options.ram / 2 : available_memory() / 5 * 4;
  if (options.ram) runtime.threads = 8;
  LINNET_ASSIGN(const EngineHandle engine, create_engine(runtime));
  LINNET_ASSIGN(Json report, parse_json(options.ram ? "{}" : as_view(linnet_engine_describe(engine.get()))));
  double bandwidth = 1e9 * options.bandwidth_gbps.value_or(0);
  if (!options.bandwidth_gbps) {
    ThreadPool pool(linnet_engine_threads(engine.get()));
    LINNET_ASSIGN(bandwidth, measure_read_bandwidth(pool, available_memory() / 2));
  }
  LINNET_ASSIGN(const std::vector<Advice> all, advise(engine.get(), bandwidth));
  if (!options.ram) {
    LINNET_TRY(uninterrupted([&]() -> Status {
      LINNET_ASSIGN(report["backends"], parse_json(as_view(linnet_engine_backends(engine.get()))));
      return {};
    }));
  }
  const uint64_t ram = options.ram.value_or(total_memory());
  if (!options.json) {
    return print(escaped_lines(concat(options.ram ? "" : device_text(report), "memory     ",
                                      format_bytes(ram), ", with a budget of ", format_bytes(*runtime.memory),
                                      fmt::format("\nbandwidth  {:.1f} GB/s, as {}\n", bandwidth / 1e9,
                                                  options.bandwidth_gbps ? "given" : "measured"),
                                      advice_text(all))));
  }
  Json models = Json::array();
  for (const auto& [model, weights, cache, context, peak_bytes, decode_tps] : all) {
    models.push_back({{"model", model},
                      {"weights", weights},
                      {"context", context},
                      {"cache", cache},
                      {"peak_bytes", peak_bytes},
                      {"decode_tps_limit", decode_tps}});
  }
  const Advice* best = best_of(all);
  report.update({{"ram_bytes", ram},
                 {"budget_bytes", *runtime.memory},
                 {"bandwidth_gbps", bandwidth / 1e9},
                 {"recommended", best ? Json(best->model) : Json()},
                 {"models", std::move(models)}});
  return print_json(report);
}

}  // namespace linnet::cli
