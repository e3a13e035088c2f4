#include "cli/bench/suite.h"

#include "base/json.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "platform/file.h"

namespace linnet::cli {
namespace {

Result<BenchCase> read_case(const Json& json, const BenchOptions& command) {
  if (!json.is_object()) return fail(ErrorCode::kMalformed, "it must be an object");
  LINNET_ASSIGN(std::string name, member<std::string>(json, "name"));
  LINNET_ASSIGN(const std::string model, member_or(json, "model", command.model));
  std::vector<std::string> words = {"linnet", "bench"};
  words.insert(words.end(), command.device.flags.begin(), command.device.flags.end());
  for (const auto& [key, value] : json.items()) {
    if (key == "name" || key == "model") continue;
    std::string flag = key;
    std::ranges::replace(flag, '_', '-');
    words.push_back(concat("--", flag, '=', value.is_string() ? value.get<std::string>() : dump_json(value)));
  }
  words.insert(words.end(), {"--", model});
  std::vector<const char*> arguments(words.size());
  std::ranges::transform(words, arguments.begin(), &std::string::c_str);
  Result<Command> parsed = parse_arguments(static_cast<int>(arguments.size()), arguments.data());
  if (!parsed.ok())
    return fail(ErrorCode::kMalformed, parsed.error().message.substr(0, parsed.error().message.find('\n')));
  auto* options = std::get_if<BenchOptions>(&*parsed);
  if (!options || options->json || !options->suite.empty() || !options->output.empty() ||
      !options->device.serial.empty())
    return fail(ErrorCode::kMalformed, "help, json, suite, output and device belong on the command line");
  if (options->minutes == 0)
    return fail(ErrorCode::kMalformed, R"(it needs "minutes", here or on the command line)");
  options->device = {command.device.serial, command.device.program, command.device.is_dry_run,
                     options->device.flags};
  return BenchCase{std::move(name), std::move(*options)};
}

}  // namespace

Result<std::vector<BenchCase>> read_suite(const BenchOptions& command) {
  LINNET_ASSIGN(const std::string text, read_text_file(command.suite, kMaxTextBytes));
  LINNET_ASSIGN(const Json json, within(command.suite, parse_json(text)));
  if (!json.is_array() || json.empty())
    return fail(ErrorCode::kMalformed, command.suite, " must be a JSON list of one or more cases");
  std::vector<BenchCase> cases;
  for (const Json& one : json) {
    LINNET_ASSIGN(BenchCase read,
                  within(concat(command.suite, ": case ", cases.size() + 1), read_case(one, command)));
    cases.push_back(std::move(read));
  }
  return cases;
}

}  // namespace linnet::cli
