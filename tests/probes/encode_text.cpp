// encode_text TOKENIZER_JSON [TOKENIZER_CONFIG_JSON]
// encode_text FILE.gguf
//
// Compiles a tokenizer, and prints one line of JSON about it. Then answers each line of input, which is
//   MODE TEXT_IN_HEX [BEGIN END]...
// with a line {"ids": [...], "decoded": "HEX"}. MODE is plain, parse, add (parse and add special tokens), or
// marked, which takes the ranges. Control tokens are left out of the decoded text.

#include <chrono>
#include <iostream>
#include <sstream>

#include "base/json.h"
#include "compiler/gguf/model.h"
#include "compiler/gguf/parts.h"
#include "compiler/gguf/vocabulary.h"
#include "compiler/import/tokenizer_json.h"
#include "platform/file.h"
#include "text/text_stream.h"
#include "text/tokenizer.h"

namespace linnet {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

Result<Json> read_json(const char* path) {
  LINNET_ASSIGN(const std::string text, read_text_file(path, size_t{256} << 20));
  return parse_json(text);
}

Result<std::string> decode(const Tokenizer& tokenizer, const std::vector<Token>& tokens) {
  TextStream stream(tokenizer.max_piece_bytes());
  LINNET_TRY(stream.start({}, tokenizer.strips_leading_space()));
  std::string text;
  for (const Token token : tokens)
    if (!tokenizer.is_control(token)) text += stream.push(tokenizer.piece(token));
  return text.append(stream.finish());
}

Status answer(const Tokenizer& tokenizer, const std::string& request) {
  std::istringstream fields(request);
  std::string mode, hex;
  fields >> mode >> hex;
  const std::optional<std::vector<uint8_t>> bytes = from_hex(hex);
  if (!bytes) return fail(ErrorCode::kInvalidArgument, "the text is not in hex");
  MarkedText marked{std::string(text_of(*bytes))};
  for (size_t begin = 0, end = 0; fields >> begin >> end;) marked.literal.push_back({begin, end});

  const EncodeOptions options{.add_special = mode == "add", .parse_special = mode != "plain"};
  const Clock::time_point start = Clock::now();
  LINNET_ASSIGN(const std::vector<Token> tokens,
                mode == "marked" ? tokenizer.encode(marked) : tokenizer.encode(marked.text, options));
  std::cout << R"({"seconds": )" << seconds_since(start) << R"(, "ids": [)";
  for (size_t i = 0; i < tokens.size(); ++i) std::cout << (i > 0 ? "," : "") << tokens[i];
  LINNET_ASSIGN(const std::string decoded, decode(tokenizer, tokens));
  std::cout << R"(], "decoded": ")" << to_hex(bytes_of(decoded)) << "\"}\n";
  return {};
}

Result<TokenizerSpec> read_spec(std::span<char*> paths) {
  if (paths.empty()) return fail(ErrorCode::kInvalidArgument, "name a tokenizer.json or a GGUF file");
  if (is_gguf_source(paths[0])) {
    LINNET_ASSIGN(const GgufParts parts, GgufParts::open(paths[0]));
    LINNET_ASSIGN(GgufVocabulary vocabulary, gguf_vocabulary(parts.header));
    return std::move(vocabulary.spec);
  }
  LINNET_ASSIGN(const Json json, read_json(paths[0]));
  LINNET_ASSIGN(const Json config, paths.size() > 1 ? read_json(paths[1]) : parse_json("{}"));
  return import_tokenizer(json, config);
}

Status run(std::span<char*> paths) {
  LINNET_ASSIGN(const TokenizerSpec spec, read_spec(paths));
  LINNET_ASSIGN(const std::vector<uint8_t> section, serialize_tokenizer(spec));
  const Clock::time_point start = Clock::now();
  LINNET_ASSIGN(const Tokenizer tokenizer, Tokenizer::load(section));
  std::cout << R"({"load_seconds": )" << seconds_since(start) << R"(, "section_bytes": )" << section.size()
            << R"(, "size": )" << tokenizer.size() << "}\n";
  for (std::string request; std::getline(std::cin, request);) LINNET_TRY(answer(tokenizer, request));
  return {};
}

}  // namespace
}  // namespace linnet

int main(int argc, char** argv) try {
  std::ios::sync_with_stdio(false);
  const linnet::Status status = linnet::run(std::span(argv, argc).subspan(1));
  if (!status.ok()) std::cerr << status.error().message << '\n';
  return status.ok() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
