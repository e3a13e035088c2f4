#include "cli/eval/tasks.h"

#include <algorithm>

#include "base/json.h"
#include "cli/console.h"
#include "cli/eval/reference.h"
#include "cli/eval/task_report.h"
#include "cli/progress_display.h"

namespace linnet::cli {
namespace {

struct Exam {
  std::vector<Task> tasks;
  std::vector<Question> questions;  // One for each task.
  size_t context = 0;
};

std::string place_of(const Task& task, const EvalOptions& options) {
  return concat(options.tasks, ": line ", task.line);
}

// Finds all that can be wrong with the file before any model runs.
Result<Exam> prepare_exam(const linnet_model* model, const Json& description, const EvalOptions& options) {
  LINNET_ASSIGN(const bool has_template, member<bool>(description, "has_chat_template"));
  LINNET_ASSIGN(const uint64_t longest, member<uint64_t>(description, "trained_context"));
  Exam exam;
  LINNET_ASSIGN(exam.tasks, read_task_file(options.tasks));
  for (const Task& task : exam.tasks) {
    LINNET_ASSIGN(Question question,
                  within(place_of(task, options), tokenize_task(model, task, options.raw || !has_template)));
    if (question.length() > longest) {
      return fail(ErrorCode::kLimit, place_of(task, options), ": it needs ", question.length(),
                  " tokens, and the model's context is ", longest);
    }
    const size_t wanted = question.length() + (task.choices.empty() ? options.max_tokens : 0);
    exam.context = std::clamp<size_t>(wanted, exam.context, longest);
    exam.questions.push_back(std::move(question));
  }
  return exam;
}

// `reference` may be null.
Result<std::vector<TaskResult>> sit_exam(const Exam& exam, const linnet_model* model, linnet_session* session,
                                         linnet_session* reference, const EvalOptions& options) {
  const ProgressDisplay display;
  std::vector<TaskResult> results;
  for (size_t i = 0; i < exam.tasks.size(); ++i) {
    LINNET_TRY(report(display.callback(), {"scoring", i, exam.tasks.size()}));
    const Task& task = exam.tasks[i];
    const auto attempt = [&](linnet_session* sitter) {
      return within(place_of(task, options),
                    attempt_task(model, sitter, task, exam.questions[i], options.max_tokens));
    };
    TaskResult& result = results.emplace_back(TaskResult{&task});
    LINNET_ASSIGN(result.model, attempt(session));
    if (reference) {
      LINNET_ASSIGN(result.reference, within("the reference", attempt(reference)));
    }
  }
  return results;
}

void advise(std::span<const TaskResult> results, const Json& description, const EvalOptions& options) {
  const auto cut_short = std::ranges::count_if(
      results, [](const TaskResult& result) { return result.model.cut_short && !result.model.correct; });
  if (cut_short > 0)
    tell(cut_short, " of the model's wrong replies ran out of tokens; --max-tokens is ", options.max_tokens);
  // Only a source from the hub has a revision.
  if (const std::string revision = description.value("revision", "");
      options.reference.empty() && !revision.empty()) {
    tell("to score the float model too, add: --reference ", description.value("source", ""), '@', revision);
  }
}

}  // namespace

Status evaluate_tasks(const Home& home, linnet_engine* engine, linnet_model* model,
                      const EvalOptions& options) {
  LINNET_ASSIGN(const Json description, parse_json(as_view(linnet_model_describe(model))));
  LINNET_ASSIGN(const Exam exam, prepare_exam(model, description, options));
  RuntimeOptions runtime = options.runtime;
  if (runtime.context == 0) runtime.context = exam.context;
  LINNET_ASSIGN(const SessionHandle session, create_session(model, runtime));
  LINNET_ASSIGN(const SessionHandle reference, open_reference(home, engine, model, options, runtime));
  LINNET_ASSIGN(const auto results, sit_exam(exam, model, session.get(), reference.get(), options));
  LINNET_TRY(print_task_results(results, options.json));
  advise(results, description, options);
  return {};
}

}  // namespace linnet::cli
