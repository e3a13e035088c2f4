#include "compiler/import/tokenizer_json_stages.h"

#include "base/json.h"
#include "base/utf8.h"
#include "compiler/import/oniguruma.h"
#include "compiler/import/token_spelling.h"

namespace linnet {
namespace {

using tokenizing::NormalizerStep;
using tokenizing::PreTokenizerStep;
using tokenizing::TokenKind;

// GPT-2's words, which ByteLevel implies.
constexpr std::string_view kByteLevelWords =
    R"('(?:[stmd]|re|ve|ll)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";
constexpr std::string_view kDigit = R"(\p{N})";
constexpr std::string_view kPunctuation = R"([\p{P}$+<=>^`|~])";
// BERT's classes of characters, in PCRE2's syntax.
constexpr std::string_view kBertControl = R"((?![\t\n\r])[\p{Cc}\p{Cf}\p{Co}\x{fffd}])";
constexpr std::string_view kBertIdeograph =
    R"([\x{3400}-\x{4dbf}\x{4e00}-\x{9fff}\x{f900}-\x{faff}\x{20000}-\x{2a6df})"
    R"(\x{2a700}-\x{2b81f}\x{2b920}-\x{2ceaf}\x{2f800}-\x{2fa1f}])";

Error unsupported(std::string_view what, std::string_view name) {
  return fail(ErrorCode::kUnsupported, what, " \"", name, "\" is not supported");
}

// The member `key` as the enum whose values are named, in order, by `names`.
template <typename Enum>
Result<Enum> named_member(const Json& stage, std::string_view key, std::string_view fallback,
                          std::initializer_list<std::string_view> names) {
  LINNET_ASSIGN(const auto name, member_or(stage, key, std::string(fallback)));
  const auto* found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) return unsupported(key, name);
  return static_cast<Enum>(found - names.begin());
}

Result<const Json*> list_member(const Json& object, std::string_view key) {
  const Json* list = find_member(object, key);
  if (!list || !list->is_array()) return fail(ErrorCode::kMalformed, "\"", key, "\" must be a list");
  return list;
}

Result<std::string> read_pattern(const Json& stage) {
  const Json* pattern = find_member(stage, "pattern");
  if (!pattern) return fail(ErrorCode::kMalformed, "\"pattern\" is missing");
  const bool is_regex = find_member(*pattern, "Regex") != nullptr;
  LINNET_ASSIGN(const auto source, member<std::string>(*pattern, is_regex ? "Regex" : "String"));
  if (is_regex) return pcre2_from_oniguruma(source);
  return pcre2_from_literal(source);
}

Result<PreTokenizerStep::Behavior> read_behavior(const Json& stage) {
  return named_member<PreTokenizerStep::Behavior>(
      stage, "behavior", "Isolated",
      {"Isolated", "Removed", "MergedWithPrevious", "MergedWithNext", "Contiguous"});
}

Result<PreTokenizerStep> read_metaspace(const Json& stage) {
  PreTokenizerStep step{PreTokenizerStep::kMarkSpaces};
  LINNET_ASSIGN(step.text, member<std::string>(stage, "replacement"));
  if (step.text.empty()) return fail(ErrorCode::kMalformed, "\"replacement\" is empty");
  LINNET_ASSIGN(const bool prefixes, member_or(stage, "add_prefix_space", true));  // The older option.
  LINNET_ASSIGN(step.prepend,
                named_member<PreTokenizerStep::Prepend>(
                    stage, "prepend_scheme", prefixes ? "always" : "never", {"never", "first", "always"}));
  return step;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string out;
  for (size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    out.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return out.append(text);
}

class StageReader {
 public:
  explicit StageReader(TokenizerSpec& spec) : spec_(spec) {}

  Status read(const Json& root) {
    LINNET_TRY(read_part(root, "normalizer", "normalizers", &StageReader::add_normalizer));
    LINNET_TRY(read_part(root, "pre_tokenizer", "pretokenizers", &StageReader::add_pre_tokenizer));
    LINNET_TRY(read_part(root, "post_processor", "processors", &StageReader::add_post_processor));
    LINNET_TRY(read_part(root, "decoder", "decoders", &StageReader::add_decoder));
    if (!find_member(root, "decoder")) {  // The reference then puts spaces between tokens.
      rewrite_pieces([](const TokenizerSpec::Entry& entry) { return ' ' + entry.piece; });
      spec_.strips_leading_space = true;
    }
    return {};
  }

 private:
  using AddStage = Status (StageReader::*)(std::string_view type, const Json& stage);

  Status read_part(const Json& root, std::string_view key, std::string_view list_key, AddStage add) {
    const Json* stage = find_member(root, key);
    stages_ = 0;
    return stage ? within(key, read_stage(*stage, list_key, add)) : Status();
  }

  // A Sequence keeps its stages under `list_key`.
  Status read_stage(const Json& stage, std::string_view list_key, AddStage add) {
    if (++stages_ > tokenizing::kMaxSteps)
      return fail(ErrorCode::kLimit, "at most ", tokenizing::kMaxSteps, " stages are allowed");
    LINNET_ASSIGN(const auto type, member<std::string>(stage, "type"));
    if (type != "Sequence") return (this->*add)(type, stage);
    LINNET_ASSIGN(const Json* list, list_member(stage, list_key));
    for (const Json& inner : *list) LINNET_TRY(read_stage(inner, list_key, add));
    return {};
  }

  Status add_normalizer(std::string_view type, const Json& stage) {
    if (type == "BertNormalizer") return add_bert_normalizer(stage);
    NormalizerStep step{};
    if (type == "Strip") {
      LINNET_ASSIGN(const bool left, member<bool>(stage, "strip_left"));
      LINNET_ASSIGN(const bool right, member<bool>(stage, "strip_right"));
      if (left) spec_.normalizer.push_back({NormalizerStep::kStripLeft});
      if (right) spec_.normalizer.push_back({NormalizerStep::kStripRight});
      return {};
    }
    if (type == "Prepend") {
      step.kind = NormalizerStep::kPrepend;
      LINNET_ASSIGN(step.text, member<std::string>(stage, "prepend"));
    } else if (type == "Replace") {
      step.kind = NormalizerStep::kReplace;
      LINNET_ASSIGN(step.text, member<std::string>(stage, "content"));
      LINNET_ASSIGN(step.pattern, read_pattern(stage));
    } else {
      LINNET_ASSIGN(step.kind, named_member<NormalizerStep::Kind>(
                                   stage, "type", "", {"NFC", "NFD", "NFKC", "NFKD", "Lowercase"}));
    }
    spec_.normalizer.push_back(std::move(step));
    return {};
  }

  Status add_bert_normalizer(const Json& stage) {
    LINNET_ASSIGN(const bool cleans, member_or(stage, "clean_text", true));
    LINNET_ASSIGN(const bool spaces_ideographs, member_or(stage, "handle_chinese_chars", true));
    LINNET_ASSIGN(const bool lowers, member_or(stage, "lowercase", true));
    LINNET_ASSIGN(const bool strips_accents, member_or(stage, "strip_accents", lowers));
    LINNET_ASSIGN(const std::string other_space, pcre2_from_oniguruma(R"([^\S ])"));
    const auto replace = [&](std::string_view pattern, const char* text) {
      spec_.normalizer.push_back({NormalizerStep::kReplace, text, std::string(pattern)});
    };
    if (cleans) {
      replace(kBertControl, "");
      replace(other_space, " ");
    }
    if (spaces_ideographs) {
      replace(concat("(?=", kBertIdeograph, ')'), " ");
      replace(concat("(?<=", kBertIdeograph, ')'), " ");
    }
    if (strips_accents) {
      spec_.normalizer.push_back({NormalizerStep::kNfd});
      replace(R"(\p{Mn})", "");
    }
    if (lowers) spec_.normalizer.push_back({NormalizerStep::kLowercase});
    return {};
  }

  Status add_bert_pre_tokenizer() {
    LINNET_ASSIGN(const std::string space, pcre2_from_oniguruma(R"(\s)"));
    spec_.pre_tokenizer.push_back({PreTokenizerStep::kSplit, space, PreTokenizerStep::kRemoved});
    spec_.pre_tokenizer.push_back({PreTokenizerStep::kSplit, std::string(kPunctuation)});
    return {};
  }

  Status add_pre_tokenizer(std::string_view type, const Json& stage) {
    if (type == "BertPreTokenizer") return add_bert_pre_tokenizer();
    if (type == "ByteLevel") return add_byte_level(stage);
    if (type == "Metaspace") return add_metaspace(stage);
    PreTokenizerStep step{PreTokenizerStep::kSplit};
    if (type == "Split") {
      LINNET_ASSIGN(step.text, read_pattern(stage));
      LINNET_ASSIGN(step.behavior, read_behavior(stage));
      LINNET_ASSIGN(step.invert, member_or(stage, "invert", false));
    } else if (type == "Digits") {
      LINNET_ASSIGN(const bool individual, member_or(stage, "individual_digits", false));
      step.text = kDigit;
      step.behavior = individual ? PreTokenizerStep::kIsolated : PreTokenizerStep::kContiguous;
    } else if (type == "Punctuation") {
      step.text = kPunctuation;
      LINNET_ASSIGN(step.behavior, read_behavior(stage));
    } else {
      return unsupported("type", type);
    }
    spec_.pre_tokenizer.push_back(std::move(step));
    return {};
  }

  Status add_byte_level(const Json& stage) {
    LINNET_ASSIGN(const bool prefixes, member_or(stage, "add_prefix_space", true));
    LINNET_ASSIGN(const bool splits, member_or(stage, "use_regex", true));
    if (prefixes) {
      spec_.pre_tokenizer.push_back(
          {.kind = PreTokenizerStep::kMarkSpaces, .text = " ", .prepend = PreTokenizerStep::kAlways});
    }
    if (splits) {
      LINNET_ASSIGN(const std::string pattern, pcre2_from_oniguruma(kByteLevelWords));
      spec_.pre_tokenizer.push_back({PreTokenizerStep::kSplit, pattern});
    }
    spec_.pre_tokenizer.push_back({PreTokenizerStep::kMapBytes});
    return {};
  }

  Status add_metaspace(const Json& stage) {
    LINNET_ASSIGN(const PreTokenizerStep step, read_metaspace(stage));
    LINNET_ASSIGN(const bool splits, member_or(stage, "split", true));
    spec_.pre_tokenizer.push_back(step);
    if (splits) {
      spec_.pre_tokenizer.push_back(
          {PreTokenizerStep::kSplit, pcre2_from_literal(step.text), PreTokenizerStep::kMergedWithNext});
    }
    return {};
  }

  Status add_post_processor(std::string_view type, const Json& stage) {
    if (type == "ByteLevel") return {};  // It moves offsets only.
    if (type != "TemplateProcessing" && type != "BertProcessing") return unsupported("type", type);
    if (std::exchange(has_template_, true)) return unsupported("a second", type);
    if (type == "BertProcessing") return add_bert_framing(stage);
    LINNET_ASSIGN(const Json* items, list_member(stage, "single"));
    size_t texts = 0;
    for (const Json& item : *items) {
      if (const Json* token = find_member(item, "SpecialToken")) {
        LINNET_TRY(append_template_ids(stage, *token, texts == 0 ? spec_.before_text : spec_.after_text));
      } else {
        ++texts;
      }
    }
    if (texts != 1) return fail(ErrorCode::kUnsupported, "\"single\" must hold the text once, got ", texts);
    return {};
  }

  Status add_bert_framing(const Json& stage) {
    for (const auto& [key, ids] : {std::pair{"cls", &spec_.before_text}, {"sep", &spec_.after_text}}) {
      LINNET_ASSIGN(const Json* token, list_member(stage, key));
      if (token->size() != 2) return fail(ErrorCode::kMalformed, '"', key, "\" must hold a token and its id");
      LINNET_ASSIGN(ids->emplace_back(), within(key, json_as<int32_t>((*token)[1])));
    }
    return {};
  }

  static Status append_template_ids(const Json& stage, const Json& token, std::vector<Token>& out) {
    LINNET_ASSIGN(const auto name, member<std::string>(token, "id"));
    const Json* definitions = find_member(stage, "special_tokens");
    const Json* definition = definitions ? find_member(*definitions, name) : nullptr;
    if (!definition) return fail(ErrorCode::kMalformed, "\"special_tokens\" lacks \"", name, '"');
    LINNET_ASSIGN(const Json* ids, list_member(*definition, "ids"));
    for (const Json& value : *ids) {
      LINNET_ASSIGN(const Token id, json_as<int32_t>(value));
      out.push_back(id);
    }
    return {};
  }

  template <typename Rewrite>
  void rewrite_pieces(const Rewrite& rewrite) {
    for (TokenizerSpec::Entry& entry : spec_.tokens)
      if (entry.kind == TokenKind::kText) entry.piece = rewrite(entry);
  }

  // A decoder is worked into the pieces, which is possible while it sees one token at a time.
  Status add_decoder(std::string_view type, const Json& stage) {
    if (type == "Strip") return decode_strip(stage);
    if (type == "Fuse") {
      fused_ = true;
      return {};
    }
    if (fused_) return unsupported("once tokens are joined, type", type);
    if (type == "Replace") return decode_replace(stage);
    if (type == "WordPiece") return decode_word_pieces(stage);
    if (type == "Metaspace") {
      LINNET_ASSIGN(const PreTokenizerStep step, read_metaspace(stage));
      if (step.prepend != PreTokenizerStep::kNever) spec_.strips_leading_space = true;
      return replace_in_pieces(step.text, " ");
    }
    if (type == "ByteFallback") {
      rewrite_pieces([](const TokenizerSpec::Entry& entry) {
        const std::optional<uint8_t> byte = fallback_byte_of(entry.piece);
        return byte ? std::string(1, static_cast<char>(*byte)) : entry.piece;
      });
      return {};
    }
    if (type != "ByteLevel") return unsupported("type", type);
    fused_ = true;
    rewrite_pieces([](const TokenizerSpec::Entry& entry) {
      const std::string bytes = bytes_of_stand_ins(entry.piece).value_or(entry.piece);
      // An added "café" is plain text, which the reference would garble.
      return entry.spelling.empty() && !is_valid_utf8(bytes) ? entry.piece : bytes;
    });
    return {};
  }

  Status decode_word_pieces(const Json& stage) {
    LINNET_ASSIGN(const auto prefix, member_or<std::string>(stage, "prefix", "##"));
    LINNET_ASSIGN(const bool cleans, member_or(stage, "cleanup", true));
    spec_.strips_leading_space = true;
    rewrite_pieces([&](const TokenizerSpec::Entry& entry) {
      return entry.piece.starts_with(prefix) ? entry.piece.substr(prefix.size()) : ' ' + entry.piece;
    });
    if (!cleans) return {};
    for (const std::string_view joined : {" .", " ?", " !", " ,", " n't", " 'm", " 's", " 've", " 're"})
      LINNET_TRY(replace_in_pieces(joined, joined.substr(1)));
    return {};
  }

  Status decode_replace(const Json& stage) {
    const Json* pattern = find_member(stage, "pattern");
    if (!pattern || !find_member(*pattern, "String"))
      return unsupported("in Replace, a pattern of kind", "Regex");
    LINNET_ASSIGN(const auto from, member<std::string>(*pattern, "String"));
    LINNET_ASSIGN(const auto to, member<std::string>(stage, "content"));
    return replace_in_pieces(from, to);
  }

  // Pieces never grow, so a chain of replacements cannot blow up.
  Status replace_in_pieces(std::string_view from, std::string_view to) {
    if (from.empty() || to.size() > from.size()) return unsupported("Replace that lengthens", from);
    rewrite_pieces([&](const TokenizerSpec::Entry& entry) { return replace_all(entry.piece, from, to); });
    return {};
  }

  Status decode_strip(const Json& stage) {
    LINNET_ASSIGN(const auto content, member<std::string>(stage, "content"));
    LINNET_ASSIGN(const auto start, member<uint32_t>(stage, "start"));
    LINNET_ASSIGN(const auto stop, member<uint32_t>(stage, "stop"));
    if (start == 0 && stop == 0) return {};
    if (!fused_ || content != " " || start != 1 || stop != 0 || spec_.strips_leading_space)
      return fail(ErrorCode::kUnsupported, "\"Strip\" may only take one leading space from the joined text");
    spec_.strips_leading_space = true;
    return {};
  }

  TokenizerSpec& spec_;
  size_t stages_ = 0;  // In the part being read.
  bool has_template_ = false;
  bool fused_ = false;  // The decoder has joined all tokens into one string.
};

}  // namespace

Status import_tokenizer_stages(const Json& tokenizer_json, TokenizerSpec& spec) {
  return StageReader(spec).read(tokenizer_json);
}

}  // namespace linnet
