#include "compiler/gguf/stages.h"

#include "base/json.h"
#include "compiler/import/tokenizer_json_stages.h"

namespace linnet {
namespace {

struct WordSplit {
  std::string_view names;  // Each has a space before and after it.
  std::string pattern;     // Empty for GPT-2's.
  bool single_digits = false, nfc = false, ignore_merges = false, adds_bos = false;
};

std::vector<WordSplit> word_splits() {
  constexpr std::string_view kEndings = "(?i:'s|'t|'re|'ve|'m|'ll|'d)", kLead = R"([^\r\n\p{L}\p{N}]?)";
  constexpr std::string_view kUpper = R"([\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}])",
                             kLower = R"([\p{Ll}\p{Lm}\p{Lo}\p{M}])";
  constexpr std::string_view kSpaces = R"(|\s*[\r\n]+|\s+(?!\S)|\s+)";
  const auto plain = [&](std::string_view letters, std::string_view digits) {
    return concat(kEndings, '|', kLead, '[', letters, R"(]+|\p{N})", digits, R"(| ?[^\s)", letters,
                  R"(\p{N}]+[\r\n]*)", kSpaces);
  };
  const auto cased = [&](std::string_view ending, std::string_view digits) {
    return concat(kLead, kUpper, '*', kLower, '+', ending, '|', kLead, kUpper, '+', kLower, '*', ending,
                  R"(|\p{N})", digits, R"(| ?[^\s\p{L}\p{N}]+[\r\n/]*)", kSpaces);
  };
  const std::string llama3 = plain(R"(\p{L})", "{1,3}");
  return {{.names = " gpt-2 "},
          {.names = " smollm starcoder refact ", .single_digits = true},
          {.names = " llama-bpe llama3 llama-v3 lfm2 ",
           .pattern = llama3,
           .ignore_merges = true,
           .adds_bos = true},
          {.names = " smaug-bpe ", .pattern = llama3, .ignore_merges = true},
          {.names = " dbrx ", .pattern = llama3},
          {.names = " qwen2 deepseek-r1-qwen ", .pattern = plain(R"(\p{L})", ""), .nfc = true},
          {.names = " qwen35 ", .pattern = plain(R"(\p{L}\p{M})", ""), .nfc = true},
          {.names = " tekken pixtral ", .pattern = cased("", ""), .ignore_merges = true, .adds_bos = true},
          {.names = " gpt-4o ", .pattern = cased(concat(kEndings, '?'), "{1,3}")}};
}

Json replacing(std::string_view from, std::string_view to) {
  return {{"type", "Replace"}, {"pattern", {{"String", from}}}, {"content", to}};
}

Json sequence_of(const char* key, Json stages) {
  return {{"type", "Sequence"}, {key, std::move(stages)}};
}

}  // namespace

Result<bool> add_byte_level_stages(const Json& settings, TokenizerSpec& spec) {
  LINNET_ASSIGN(const auto name, member_or<std::string>(settings, "tokenizer.ggml.pre", "default"));
  std::string known;
  for (const WordSplit& split : word_splits()) {
    known += split.names.substr(0, split.names.size() - 1);
    if (split.names.find(concat(' ', name, ' ')) == std::string_view::npos) continue;
    LINNET_ASSIGN(const bool nfc, member_or(settings, "tokenizer.ggml.normalizer.nfc", split.nfc));
    Json steps = Json::array();
    if (split.single_digits) steps.push_back({{"type", "Digits"}, {"individual_digits", true}});
    if (!split.pattern.empty()) steps.push_back({{"type", "Split"}, {"pattern", {{"Regex", split.pattern}}}});
    steps.push_back(
        {{"type", "ByteLevel"}, {"add_prefix_space", false}, {"use_regex", split.pattern.empty()}});
    spec.bpe.ignore_merges = split.ignore_merges;
    LINNET_TRY(import_tokenizer_stages({{"normalizer", nfc ? Json{{"type", "NFC"}} : Json()},
                                        {"pre_tokenizer", sequence_of("pretokenizers", std::move(steps))},
                                        {"decoder", {{"type", "ByteLevel"}}}},
                                       spec));
    return split.adds_bos;
  }
  return fail(ErrorCode::kUnsupported, "the pre-tokenizer ", dump_json(name),
              " is not supported; Linnet knows:", known);
}

Status add_sentencepiece_stages(const Json& settings, bool usually_prefixes, TokenizerSpec& spec) {
  LINNET_ASSIGN(const bool prefixes,
                member_or(settings, "tokenizer.ggml.add_space_prefix", usually_prefixes));
  const Json* scheme = find_member(settings, "tokenizer.ggml.metaspace.prepend_scheme");
  Json stages = Json::object(), normalizers = Json::array();
  if (scheme) {
    stages["pre_tokenizer"] = {
        {"type", "Metaspace"}, {"replacement", "▁"}, {"prepend_scheme", *scheme}, {"split", false}};
  } else if (prefixes) {
    normalizers.push_back({{"type", "Prepend"}, {"prepend", "▁"}});
  }
  normalizers.push_back(replacing(" ", "▁"));
  stages["normalizer"] = sequence_of("normalizers", std::move(normalizers));
  stages["decoder"] = sequence_of("decoders", Json::array({replacing("▁", " "), {{"type", "ByteFallback"}}}));
  spec.strips_leading_space = scheme ? *scheme != "never" : prefixes;
  spec.bpe.byte_fallback = spec.bpe.fuse_unknown = true;
  return import_tokenizer_stages(stages, spec);
}

Status add_word_piece_stages(const Json& settings, TokenizerSpec& spec) {
  const Json normalizer = {
      {"type", "BertNormalizer"},
      {"lowercase", settings.value("tokenizer.ggml.normalizer.lowercase", Json())},
      {"strip_accents", settings.value("tokenizer.ggml.normalizer.strip_accents", Json())}};
  return import_tokenizer_stages({{"normalizer", normalizer},
                                  {"pre_tokenizer", {{"type", "BertPreTokenizer"}}},
                                  {"decoder", {{"type", "WordPiece"}}}},
                                 spec);
}

}  // namespace linnet
