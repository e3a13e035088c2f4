// Compiles grammars for a vocabulary of single bytes, one request for each line of JSON:
//   {"kind", "source", "lenient", "texts": [...], "samples"}
// Each is answered with {"matches": [whether each text does], "samples": [random matches], "ignored"}, or
// with
// {"code", "error"}.

#include <iostream>
#include <random>

#include "base/json.h"
#include "base/utf8.h"
#include "grammar/matcher.h"
#include "grammar/source.h"

namespace linnet {
namespace {

constexpr Token kEnd = 256;

Vocabulary byte_vocabulary() {
  std::string bytes(kEnd, 0);
  std::vector<Vocabulary::Entry> entries(kEnd + 1, {"", true, true});
  for (size_t byte = 0; byte < bytes.size(); ++byte) {
    bytes[byte] = static_cast<char>(byte);
    entries[byte] = {std::string_view(bytes).substr(byte, 1)};
  }
  return Vocabulary(entries);
}

Result<bool> matches(Matcher& matcher, const std::string& text) {
  LINNET_TRY(matcher.restart());
  for (const unsigned char byte : text) {
    LINNET_ASSIGN(const TokenMask mask, matcher.mask());
    if (!has_token(mask, byte)) return false;
    LINNET_TRY(matcher.accept(byte));
  }
  return matcher.can_end();
}

// Wanders for a while, and then takes the shortest way to the end.
Result<std::string> sample(Matcher& matcher, std::mt19937& random) {
  LINNET_TRY(matcher.restart());
  std::string text;
  for (const size_t wander = random() % 120;;) {
    LINNET_ASSIGN(std::optional<Token> token, matcher.closing_token());
    if (text.size() < wander && (random() % 4 > 0 || !token)) {
      LINNET_ASSIGN(const TokenMask mask, matcher.mask());
      std::vector<Token> allowed;
      for (Token one = 0; one <= kEnd; ++one) {
        if (has_token(mask, one)) allowed.push_back(one);
      }
      if (allowed.empty()) return fail(ErrorCode::kInternal, "a dead end after ", text);
      token = allowed[random() % allowed.size()];
    }
    if (token.value_or(kEnd) == kEnd) return text;
    LINNET_TRY(matcher.accept(*token));
    text += static_cast<char>(*token);
  }
}

Result<Json> serve(std::string_view line, const Vocabulary& vocabulary) {
  LINNET_ASSIGN(const Json job, parse_json(line));
  std::vector<std::string> ignored;
  LINNET_ASSIGN(
      const Automaton automaton,
      compile_automaton({job.at("kind"), job.at("source"), job.at("lenient")}, vocabulary, ignored));
  Matcher matcher(automaton, vocabulary);
  Json answer = {{"matches", Json::array()}, {"samples", Json::array()}, {"ignored", ignored}};
  for (const Json& text : job.at("texts")) {
    LINNET_ASSIGN(const bool found, matches(matcher, text));
    answer["matches"].push_back(found);
  }
  std::mt19937 random(line.size());
  while (answer["samples"].size() < job.at("samples")) {
    LINNET_ASSIGN(const std::string text, sample(matcher, random));
    if (!is_valid_utf8(text)) return fail(ErrorCode::kInternal, "a sample is not UTF-8");
    answer["samples"].push_back(text);
  }
  return answer;
}

}  // namespace
}  // namespace linnet

int main() try {
  using linnet::Json;
  const linnet::Vocabulary vocabulary = linnet::byte_vocabulary();
  for (std::string line; std::getline(std::cin, line);) {
    const linnet::Result<Json> answer = linnet::serve(line, vocabulary);
    std::cout << linnet::dump_json(answer.ok() ? *answer
                                               : Json{{"code", static_cast<int>(answer.error().code)},
                                                      {"error", answer.error().message}})
              << '\n'
              << std::flush;
  }
} catch (const std::exception& exception) {
  std::cerr << exception.what() << '\n';
  return 1;
}
