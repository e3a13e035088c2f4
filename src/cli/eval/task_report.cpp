#include "cli/eval/task_report.h"

#include <fmt/core.h>

#include "base/json.h"
#include "base/utf8.h"
#include "cli/console.h"

namespace linnet::cli {
namespace {

struct Tally {
  size_t model = 0, reference = 0, only_model = 0, only_reference = 0;
};

Tally tally_of(std::span<const TaskResult> results) {
  Tally tally;
  for (const auto& [task, model, reference] : results) {
    tally.model += model.correct;
    if (!reference) continue;
    tally.reference += reference->correct;
    tally.only_model += model.correct && !reference->correct;
    tally.only_reference += !model.correct && reference->correct;
  }
  return tally;
}

Json attempt_to_json(const Attempt& attempt) {
  Json out = {{"correct", attempt.correct}, {"reply", attempt.reply}};
  if (!attempt.logprobs.empty()) out["logprobs"] = attempt.logprobs;
  return out;
}

Json report_as_json(std::span<const TaskResult> results) {
  Json list = Json::array();
  for (const auto& [task, model, reference] : results) {
    list.push_back({{"line", task->line},
                    {"answers", task->answers},
                    {"model", attempt_to_json(model)},
                    {"reference", reference ? attempt_to_json(*reference) : Json()}});
  }
  const Tally tally = tally_of(results);
  const auto share = [&](size_t count) { return static_cast<double>(count) / results.size(); };
  const auto if_compared = [&](auto figure) { return results[0].reference ? Json(figure) : Json(); };
  return {{"tasks", results.size()},
          {"accuracy", share(tally.model)},
          {"reference_accuracy", if_compared(share(tally.reference))},
          {"only_model", if_compared(tally.only_model)},
          {"only_reference", if_compared(tally.only_reference)},
          {"results", std::move(list)}};
}

// The start of a text, on one line.
std::string excerpt(std::string_view text) {
  constexpr size_t kBytes = 80;
  std::string start(text.substr(0, valid_utf8_prefix(text.substr(0, kBytes))));
  std::ranges::replace(start, '\n', ' ');
  return escaped(start) + (text.size() > kBytes ? "..." : "");
}

std::string report_as_text(std::span<const TaskResult> results) {
  const Tally tally = tally_of(results);
  const auto accuracy = [&](std::string_view who, size_t right) {
    return fmt::format("{:<16}{:.1f}% ({} of {})\n", who, 100.0 * right / results.size(), right,
                       results.size());
  };
  std::string text = accuracy("model", tally.model);
  if (!results[0].reference) return text;
  text += accuracy("reference", tally.reference);
  text += fmt::format("only model      {}\nonly reference  {}\n", tally.only_model, tally.only_reference);
  const auto verdict = [](std::string_view who, const Attempt& attempt) {
    return fmt::format("  {:<10}{}: {}\n", who, attempt.correct ? "right" : "wrong", excerpt(attempt.reply));
  };
  for (const auto& [task, model, reference] : results) {
    if (!reference || model.correct == reference->correct) continue;
    text +=
        concat("\nline ", task->line, ": ", excerpt(task->messages.back().content), "\n  answer    ",
               excerpt(task->answers[0]), '\n', verdict("model", model), verdict("reference", *reference));
  }
  return text;
}

}  // namespace

Status print_task_results(std::span<const TaskResult> results, bool json) {
  return json ? print_json(report_as_json(results)) : print(report_as_text(results));
}

}  // namespace linnet::cli
