#include "server/metrics.h"

#include <fmt/core.h>

#include "platform/memory.h"

namespace linnet::server {

void Metrics::count_request(std::string_view route, int status) {
  const std::scoped_lock lock(mutex_);
  ++requests_[{std::string(route), status}];
}

void Metrics::count_answer(const linnet_generate_result& result) {
  const std::scoped_lock lock(mutex_);
  prompt_tokens_ += result.prompt_tokens, cached_tokens_ += result.cached_tokens,
      generated_tokens_ += result.generated_tokens;
  prefill_seconds_ += result.prefill_seconds, decode_seconds_ += result.decode_seconds;
  cancelled_ += result.finish_reason == LINNET_FINISH_CANCELLED;
}

std::string Metrics::text(linnet_engine* engine, const Pool::State& pool) const {
  std::string text;
  const auto announce = [&](std::string_view name, std::string_view help) {
    text += concat("# HELP linnet_", name, ' ', help, "\n# TYPE linnet_", name,
                   name.ends_with("_total") ? " counter\n" : " gauge\n");
  };
  const auto add = [&](std::string_view name, auto value, std::string_view help) {
    announce(name, help);
    text += fmt::format("linnet_{} {}\n", name, value);
  };
  add("requests_running", pool.running, "Requests that have a model.");
  add("requests_waiting", pool.waiting, "Requests in the queue.");
  add("models_loaded", pool.loaded.size(), "Names that are loaded.");
  add("memory_budget_bytes", linnet_engine_budget(engine), "The memory budget.");
  add("memory_reserved_bytes", linnet_engine_budget_used(engine),
      "The part of the budget that is spoken for.");
  add("memory_resident_bytes", resident_bytes(), "Resident memory, weights included.");
  add("memory_peak_bytes", peak_resident_bytes(), "The most that has been resident.");
  add("heat", static_cast<int>(linnet_engine_heat(engine)), "0 nominal, 1 fair, 2 serious, 3 critical.");
  const std::scoped_lock lock(mutex_);
  add("prompt_tokens_total", prompt_tokens_, "Tokens of prompts.");
  add("cached_tokens_total", cached_tokens_, "Those that were not evaluated again.");
  add("generated_tokens_total", generated_tokens_, "Tokens of answers.");
  add("prefill_seconds_total", prefill_seconds_, "Time until first tokens, summed over requests.");
  add("decode_seconds_total", decode_seconds_, "Time after them.");
  add("cancelled_answers_total", cancelled_, "Answers that were stopped because nobody wanted them.");
  announce("requests_total", "Requests that have ended.");
  for (const auto& [key, count] : requests_)
    text +=
        concat("linnet_requests_total{route=\"", key.first, "\",status=\"", key.second, "\"} ", count, '\n');
  return text;
}

}  // namespace linnet::server
