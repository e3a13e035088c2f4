#include "base/json.h"
#include "cli/bench/chart.h"
#include "cli/bench/rates.h"
#include "cli/bench/suite.h"
#include "cli/bench/sustained.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/harness.h"
#include "platform/clock.h"

namespace linnet::cli {
namespace {

Path chart_path(const std::string& output) {
  return Path(output).replace_extension(".svg");
}

// What is quick to refuse comes before minutes of work.
Status check_bench(const BenchOptions& command, const std::vector<BenchCase>& cases, const Home& home) {
  for (const auto& [name, options] : cases) {
    if (options.prompt == 0 && options.generate == 0)
      return fail(ErrorCode::kInvalidArgument,
                  "--prompt and --generate are both 0, so there is nothing to time");
    LINNET_ASSIGN(const Path path, find_model(home, options.model));
    LINNET_TRY(File::open(path));
    if (!command.output.empty()) LINNET_TRY(refuse_to_overwrite(path, command.output));
  }
  if (command.output.empty()) return {};
  if (chart_path(command.output) == command.output)
    return fail(ErrorCode::kInvalidArgument, "--output is for the JSON; the chart takes its name with .svg");
  if (!command.suite.empty()) LINNET_TRY(refuse_to_overwrite(command.suite, command.output));
  LINNET_TRY(AtomicFile::create(command.output));
  return {};
}

// Null after a dry run.
Result<Json> measure_case(const BenchOptions& options, const Home& home) {
  LINNET_ASSIGN(const Path path, find_model(home, options.model));
  if (!options.device.serial.empty())
    return run_on_device(home, "bench", path, options.runtime, options.device);
  if (options.rest_seconds > 0) tell("resting for ", options.rest_seconds, " s");
  sleep_seconds(options.rest_seconds);
  return options.minutes > 0 ? measure_sustained(options, home, path) : measure_rates(options, home, path);
}

Json whole_report(const BenchOptions& command, const Json& reports) {
  return command.suite.empty() ? reports[0] : Json{{"cases", reports}};
}

}  // namespace

Status execute(const BenchOptions& options) {
  LINNET_ASSIGN(const Home home, Home::locate());
  std::vector<BenchCase> cases = {{Path(options.model).filename().string(), options}};
  if (!options.suite.empty()) {
    LINNET_ASSIGN(cases, read_suite(options));
  }
  LINNET_TRY(check_bench(options, cases, home));
  Json reports = Json::array();
  for (const auto& [name, one] : cases) {
    if (!options.suite.empty()) tell("case ", reports.size() + 1, " of ", cases.size(), ": ", name);
    LINNET_ASSIGN(Json report, measure_case(one, home));
    if (report.is_null()) continue;
    report["name"] = name;
    reports.push_back(report);
    // After each case, so that a later failure loses none.
    if (!options.output.empty()) {
      LINNET_TRY(write_file_atomically(options.output,
                                       bytes_of(dump_json(whole_report(options, reports), 1) + '\n')));
      if (one.minutes > 0)
        LINNET_TRY(write_file_atomically(chart_path(options.output), bytes_of(chart_of(reports))));
    }
    if (report.value("interrupted", false)) return fail(ErrorCode::kCancelled, "interrupted");
    if (options.json) continue;
    LINNET_TRY(print(escaped_lines(one.minutes > 0 ? concat(name, ": ", sustained_text(report))
                                                   : rates_text(report, one))));
  }
  return options.json && !reports.empty() ? print_json(whole_report(options, reports)) : Status();
}

}  // namespace linnet::cli
