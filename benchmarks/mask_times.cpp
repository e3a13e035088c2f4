// Times compiling schemas and their masks, for compare_masks.py. It reads one JSON object:
//   {"pieces": [hex, or "" for a special token], "cases": [{"schema": text, "tokens": [...]}]}
// and writes {"vocabulary_ms", "compile_ms": [...], "mask_us": [...]}.

#include <iostream>

#include "base/json.h"
#include "grammar/matcher.h"
#include "grammar/source.h"
#include "platform/clock.h"

namespace linnet {
namespace {

Result<Json> time_masks(std::string_view request) {
  LINNET_ASSIGN(const Json job, parse_json(request));
  std::vector<std::string> pieces;
  for (const Json& hex : job.at("pieces")) {
    const std::vector<uint8_t> bytes = from_hex(hex.get<std::string>()).value();
    pieces.emplace_back(bytes.begin(), bytes.end());
  }
  std::vector<Vocabulary::Entry> entries(pieces.size());
  for (size_t i = 0; i < pieces.size(); ++i) entries[i].text = pieces[i];
  const Stopwatch arranging;
  const Vocabulary vocabulary(entries);
  Json times = {{"vocabulary_ms", 1e3 * arranging.seconds()}};

  for (const Json& one : job.at("cases")) {
    std::vector<std::string> ignored;
    const Stopwatch compiling;
    LINNET_ASSIGN(const Automaton automaton,
                  compile_automaton({GrammarSource::kJsonSchema, one.at("schema")}, vocabulary, ignored));
    Matcher matcher(automaton, vocabulary);
    LINNET_TRY(matcher.restart());
    times["compile_ms"].push_back(1e3 * compiling.seconds());
    for (const Token token : one.at("tokens")) {
      const Stopwatch masking;
      LINNET_ASSIGN(const TokenMask mask, matcher.mask());
      times["mask_us"].push_back(1e6 * masking.seconds());
      if (!has_token(mask, token))
        return fail(ErrorCode::kInternal, "a mask lacks a token of ", dump_json(one));
      LINNET_TRY(matcher.accept(token));
    }
  }
  return times;
}

}  // namespace
}  // namespace linnet

int main() try {
  const auto times = linnet::time_masks(std::string(std::istreambuf_iterator<char>(std::cin), {}));
  if (!times.ok()) throw std::runtime_error(times.error().message);
  std::cout << linnet::dump_json(*times) << '\n';
} catch (const std::exception& exception) {
  std::cerr << exception.what() << '\n';
  return 1;
}
