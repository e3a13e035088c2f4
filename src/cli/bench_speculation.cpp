#include <fmt/core.h>

#include <algorithm>

#include "base/json.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/models.h"
#include "cli/progress_display.h"
#include "cli/prompt_file.h"
#include "cli/speed_verdict.h"
#include "platform/memory.h"

namespace linnet::cli {
namespace {

struct TimedPrompt {
  size_t line;
  std::string category;
  std::vector<Message> messages;
};

struct TimedRun {
  linnet_generate_result result;
  std::string hash;
  uint64_t resident_bytes, swapped_bytes, read_bytes;
};

struct TimedPair {
  const TimedPrompt* prompt;
  TimedRun plain, speculative;
};

Result<std::vector<TimedPrompt>> read_timed_prompts(const Path& path) {
  std::vector<TimedPrompt> prompts;
  LINNET_TRY(for_each_record(path, [&](const Json& record, size_t line) -> Status {
    TimedPrompt& prompt = prompts.emplace_back(TimedPrompt{line});
    LINNET_ASSIGN(prompt.category, member_or<std::string>(record, "category", ""));
    const Json* turns = find_member(record, "turns");  // As Spec-Bench has them.
    const bool has_turns = turns && turns->is_array() && !turns->empty();
    LINNET_ASSIGN(prompt.messages, read_messages(has_turns ? Json{{"prompt", turns->front()}} : record));
    return {};
  }));
  if (prompts.empty()) return malformed(path.string(), " holds no prompts");
  return prompts;
}

Result<linnet_memory_use> fit_with_draft(const Home& home, linnet_engine* engine, RunOptions options) {
  LINNET_ASSIGN(const ModelHandle draft, open_draft(home, engine, options.runtime));
  return fit_model(engine, options.model, options.runtime);
}

// Opens everything anew, so that a run has learnt nothing from the one before.
Result<TimedRun> run_cold(const Home& home, linnet_engine* engine, RunOptions options,
                          const TimedPrompt& prompt) {
  LINNET_ASSIGN(const ModelHandle draft, open_draft(home, engine, options.runtime));
  LINNET_ASSIGN(const ModelHandle model, open_model(home, engine, options.model));
  LINNET_ASSIGN(const SessionHandle session, create_session(model.get(), options.runtime));
  const PagingTotals before = paging_totals();
  LINNET_ASSIGN(const Answer answer,
                within(concat("the prompt on line ", prompt.line),
                       Generator(options, model.get(), session.get()).answer(prompt.messages)));
  if (answer.cancelled()) return fail(ErrorCode::kCancelled, "interrupted");
  const PagingTotals after = paging_totals();
  return TimedRun{answer.result, to_hex(digest_of({bytes_of(std::span(answer.tokens))})).substr(0, 16),
                  resident_bytes(), after.swapped_bytes - before.swapped_bytes,
                  after.read_bytes - before.read_bytes};
}

Result<std::vector<TimedPair>> time_pairs(const BenchSpeculationOptions& options,
                                          std::span<const TimedPrompt> prompts) {
  LINNET_ASSIGN(const Home home, Home::locate());
  LINNET_ASSIGN(const Path path, find_model(home, options.model));
  LINNET_ASSIGN(const EngineHandle engine, create_engine(options.runtime));
  const RunOptions speculative = {
      .model = path, .json = true, .sampling = options.sampling, .runtime = options.runtime};
  RunOptions plain = speculative, warm_up = speculative;
  plain.runtime.speculation = LINNET_SPECULATE_OFF;
  plain.runtime.draft.clear();
  plain.runtime.draft_depth = 0;
  LINNET_ASSIGN(const linnet_memory_use use, fit_with_draft(home, engine.get(), speculative));
  plain.runtime.context = use.context;  // With memory to spare, it might choose otherwise.
  plain.runtime.cache = use.cache;
  warm_up.sampling.max_tokens = 8;  // Brings the files into the page cache.

  const ProgressDisplay display;
  LINNET_TRY(run_cold(home, engine.get(), warm_up, prompts[0]));
  std::vector<TimedPair> pairs;
  for (size_t round = 0; round < options.repeat; ++round) {
    for (size_t index = 0; index < prompts.size(); ++index) {
      LINNET_TRY(report(display.callback(), {"measuring", pairs.size(), options.repeat * prompts.size()}));
      TimedPair& pair = pairs.emplace_back(TimedPair{&prompts[index]});
      const bool plain_first = (round + index) % 2 == 0;
      for (const bool is_plain : {plain_first, !plain_first}) {
        TimedRun& run = is_plain ? pair.plain : pair.speculative;
        LINNET_ASSIGN(run, run_cold(home, engine.get(), is_plain ? plain : speculative, prompts[index]));
      }
    }
  }
  // An answer that ends at once says nothing of decoding.
  std::erase_if(pairs, [](const TimedPair& pair) {
    return pair.plain.hash == pair.speculative.hash && pair.plain.result.decode_steps == 0;
  });
  if (pairs.empty())
    return fail(ErrorCode::kInvalidArgument,
                "no answer had more than one token, so there is nothing to time");
  return pairs;
}

Json summarise_pairs(std::span<const TimedPair> pairs) {
  std::vector<double> ratios;
  linnet_generate_result sum = {};
  uint64_t paged = 0;
  bool same = true;
  for (const auto& [prompt, plain, speculative] : pairs) {
    ratios.push_back(plain.result.decode_seconds / speculative.result.decode_seconds);
    sum.decode_steps += speculative.result.decode_steps;
    sum.decode_passes += speculative.result.decode_passes;
    sum.drafted_tokens += speculative.result.drafted_tokens;
    sum.accepted_tokens += speculative.result.accepted_tokens;
    paged = std::max(
        {paged, plain.swapped_bytes + plain.read_bytes, speculative.swapped_bytes + speculative.read_bytes});
    same &= plain.hash == speculative.hash;
  }
  const SpeedRatio ratio = summarise_ratios(ratios);
  const Verdict verdict = judge_speed(ratio, same, paged);
  return {{"verdict", verdict.name},
          {"reason", verdict.reason},
          {"ratio", ratio.mean},
          {"interval", ratio.interval ? Json{ratio.interval->low, ratio.interval->high} : Json()},
          {"pairs", pairs.size()},
          {"same_output", same},
          {"drafted_tokens", sum.drafted_tokens},
          {"accepted_tokens", sum.accepted_tokens},
          {"tokens_per_pass", tokens_per_pass(sum)}};
}

Json run_to_json(const TimedRun& run) {
  return {{"decode_tps", decode_speed(run.result)},
          {"passes", run.result.decode_passes},
          {"hash", run.hash},
          {"rss_bytes", run.resident_bytes},
          {"swapped_bytes", run.swapped_bytes},
          {"read_bytes", run.read_bytes}};
}

Json report_pairs(std::span<const TimedPair> pairs) {
  Json categories = Json::object(), samples = Json::array();
  for (const TimedPair& pair : pairs) {
    const std::string& category = pair.prompt->category;
    samples.push_back({{"line", pair.prompt->line},
                       {"plain", run_to_json(pair.plain)},
                       {"speculative", run_to_json(pair.speculative)}});
    if (category.empty() || categories.contains(category)) continue;
    std::vector<TimedPair> alike;
    std::ranges::copy_if(pairs, std::back_inserter(alike),
                         [&](const TimedPair& one) { return one.prompt->category == category; });
    categories[category] = summarise_pairs(alike);
  }
  Json all = summarise_pairs(pairs);
  all["categories"] = std::move(categories);
  all["samples"] = std::move(samples);
  return all;
}

std::string pairs_table(const Json& all, std::span<const TimedPair> pairs) {
  constexpr std::string_view kRow = "{:<16} {:>5} {:>6} {:>13} {:>13}  {}\n";
  std::string text = fmt::format(kRow, "", "pairs", "speed", "95% interval", "tokens a pass", "verdict");
  const auto add_row = [&](const std::string& name, const Json& row) {
    const auto rounded = [](const Json& number) { return fmt::format("{:.2f}", number.get<double>()); };
    const Json& interval = row["interval"];
    text += fmt::format(kRow, escaped(name), row["pairs"].get<size_t>(), rounded(row["ratio"]),
                        interval.is_null() ? "" : concat(rounded(interval[0]), " to ", rounded(interval[1])),
                        rounded(row["tokens_per_pass"]), row["verdict"].get<std::string>());
  };
  for (const auto& [name, row] : all["categories"].items()) add_row(name, row);
  add_row("all", all);
  const auto most_resident = [&](TimedRun TimedPair::* arm) {
    uint64_t most = 0;
    for (const TimedPair& pair : pairs) most = std::max(most, (pair.*arm).resident_bytes);
    return format_bytes(most);
  };
  return concat(text, "memory: ", most_resident(&TimedPair::speculative), ", against ",
                most_resident(&TimedPair::plain), " without speculation\n", all["verdict"].get<std::string>(),
                ": ", all["reason"].get<std::string>(), '\n');
}

}  // namespace

Status execute(const BenchSpeculationOptions& options) {
  LINNET_ASSIGN(const auto prompts, read_timed_prompts(options.prompts));
  LINNET_ASSIGN(const auto pairs, time_pairs(options, prompts));
  const Json all = report_pairs(pairs);
  return options.json ? print_json(all) : print(pairs_table(all, pairs));
}

}  // namespace linnet::cli
