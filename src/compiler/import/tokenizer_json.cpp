#include "compiler/import/tokenizer_json.h"

#include <charconv>
#include <unordered_map>

#include "base/json.h"
#include "compiler/import/tokenizer_json_stages.h"

namespace linnet {
namespace {

using tokenizing::TokenKind;

// Reads the tokens and merges.
class ModelReader {
 public:
  explicit ModelReader(TokenizerSpec& spec) : spec_(spec) {}

  Status read_model(const Json& model) {
    // Early files name no type.
    const char* implied = find_member(model, "merges")                     ? "BPE"
                          : find_member(model, "max_input_chars_per_word") ? "WordPiece"
                                                                           : "untyped";
    LINNET_ASSIGN(const auto type, member_or<std::string>(model, "type", implied));
    if (type == "WordPiece") return read_word_piece(model);
    if (type != "BPE") return fail(ErrorCode::kUnsupported, "type \"", type, "\" is not supported");
    LINNET_TRY(refuse_other_options(model));
    LINNET_ASSIGN(spec_.bpe.fuse_unknown, member_or(model, "fuse_unk", false));
    LINNET_ASSIGN(spec_.bpe.byte_fallback, member_or(model, "byte_fallback", false));
    LINNET_ASSIGN(spec_.bpe.ignore_merges, member_or(model, "ignore_merges", false));
    LINNET_TRY(within("vocab", read_vocabulary(find_member(model, "vocab"))));
    LINNET_TRY(within("merges", read_merges(find_member(model, "merges"))));
    // Byte-level files may name one that they lack, since they never need it.
    LINNET_ASSIGN(const auto unknown, member_or<std::string>(model, "unk_token", ""));
    if (const auto found = ids_.find(unknown); !unknown.empty() && found != ids_.end())
      spec_.bpe.unknown = found->second;
    return {};
  }

  Status read_added_list(const Json& list) {
    if (!list.is_array()) return fail(ErrorCode::kMalformed, "expected a list");
    for (const Json& token : list) {
      LINNET_ASSIGN(const Token id, member<int32_t>(token, "id"));
      LINNET_TRY(read_added(token, id));
    }
    return {};
  }

  Status read_added_by_id(const Json& object) {
    if (!object.is_object()) return fail(ErrorCode::kMalformed, "expected an object");
    for (auto token = object.begin(); token != object.end(); ++token) {
      const std::string& key = token.key();
      Token id = -1;
      if (std::from_chars(key.data(), key.data() + key.size(), id).ptr != key.data() + key.size() || id < 0)
        return fail(ErrorCode::kMalformed, "\"", key, "\" is no token id");
      LINNET_TRY(read_added(*token, id));
    }
    return {};
  }

 private:
  Status read_word_piece(const Json& model) {
    LINNET_TRY(within("vocab", read_vocabulary(find_member(model, "vocab"))));
    TokenizerSpec::WordPiece options{};
    LINNET_ASSIGN(const auto unknown, member<std::string>(model, "unk_token"));
    LINNET_ASSIGN(options.unknown, within("unk_token", id_of(unknown)));
    LINNET_ASSIGN(options.prefix, member_or(model, "continuing_subword_prefix", options.prefix));
    LINNET_ASSIGN(options.max_characters,
                  member_or(model, "max_input_chars_per_word", options.max_characters));
    spec_.word_piece = std::move(options);
    return {};
  }

  static Status refuse_other_options(const Json& model) {
    LINNET_ASSIGN(const double dropout, member_or(model, "dropout", 0.0));
    if (dropout != 0) return fail(ErrorCode::kUnsupported, "\"dropout\" is not supported");
    for (const std::string_view key : {"continuing_subword_prefix", "end_of_word_suffix"}) {
      LINNET_ASSIGN(const auto affix, member_or<std::string>(model, key, ""));
      if (!affix.empty()) return fail(ErrorCode::kUnsupported, "\"", key, "\" is not supported");
    }
    return {};
  }

  Status define(Token id, const std::string& spelling) {
    if (id < 0) return fail(ErrorCode::kMalformed, "\"", spelling, "\" has the negative id ", id);
    const auto index = static_cast<size_t>(id);
    if (index >= tokenizing::kMaxTokens)
      return fail(ErrorCode::kLimit, "ids must be below ", tokenizing::kMaxTokens, ", got ", id);
    if (index >= spec_.tokens.size()) spec_.tokens.resize(index + 1);
    TokenizerSpec::Entry& entry = spec_.tokens[index];
    if (entry.kind != TokenKind::kAbsent)
      return fail(ErrorCode::kMalformed, "\"", entry.piece, "\" and \"", spelling, "\" both have id ", id);
    entry.kind = TokenKind::kText;
    entry.piece = spelling;
    ids_.emplace(spelling, id);
    return {};
  }

  Status read_vocabulary(const Json* vocabulary) {
    if (!vocabulary || !vocabulary->is_object()) return fail(ErrorCode::kMalformed, "expected an object");
    ids_.reserve(vocabulary->size());
    for (auto token = vocabulary->begin(); token != vocabulary->end(); ++token) {
      LINNET_ASSIGN(const Token id, within(token.key(), json_as<int32_t>(*token)));
      LINNET_TRY(define(id, token.key()));
      spec_.tokens[id].spelling = token.key();
    }
    return {};
  }

  Result<Token> id_of(const std::string& spelling) const {
    const auto found = ids_.find(spelling);
    if (found == ids_.end())
      return fail(ErrorCode::kMalformed, "\"", spelling, "\" is not in the vocabulary");
    return found->second;
  }

  Status add_merge(const std::string& left, const std::string& right) {
    TokenizerSpec::Bpe::Merge merge{};
    LINNET_ASSIGN(merge.left, id_of(left));
    LINNET_ASSIGN(merge.right, id_of(right));
    LINNET_ASSIGN(merge.result, id_of(left + right));
    spec_.bpe.merges.push_back(merge);
    return {};
  }

  Status read_merges(const Json* merges) {
    if (!merges || !merges->is_array()) return fail(ErrorCode::kMalformed, "expected a list");
    for (const Json& merge : *merges) {
      if (merge.is_array() && merge.size() == 2 && merge[0].is_string() && merge[1].is_string()) {
        LINNET_TRY(add_merge(merge[0].get_ref<const std::string&>(), merge[1].get_ref<const std::string&>()));
        continue;
      }
      const std::string line = merge.is_string() ? merge.get_ref<const std::string&>() : "";
      if (line.starts_with("#version")) continue;
      const size_t space = line.find(' ');
      if (space == std::string::npos || space != line.rfind(' '))
        return fail(ErrorCode::kMalformed, "expected two tokens, got ", dump_json(merge));
      LINNET_TRY(add_merge(line.substr(0, space), line.substr(space + 1)));
    }
    return {};
  }

  // As in the reference, content that is already a token keeps its id, and takes the later options.
  Status read_added(const Json& token, Token stated_id) {
    TokenizerSpec::Added added{};
    LINNET_ASSIGN(added.content, member<std::string>(token, "content"));
    if (added.content.empty()) return {};
    LINNET_ASSIGN(const bool special, member_or(token, "special", false));
    LINNET_ASSIGN(added.normalized, member_or(token, "normalized", !special));
    for (const auto& [key, flag] : {std::pair{"lstrip", tokenizing::kTakesSpaceBefore},
                                    std::pair{"rstrip", tokenizing::kTakesSpaceAfter},
                                    std::pair{"single_word", tokenizing::kSingleWord}}) {
      LINNET_ASSIGN(const bool is_set, member_or(token, key, false));
      if (is_set) added.flags |= flag;
    }
    if (!ids_.contains(added.content)) LINNET_TRY(define(stated_id, added.content));
    added.id = ids_[added.content];
    if (special) spec_.tokens[added.id].kind = TokenKind::kControl;

    const auto [slot, is_new] = added_slots_.emplace(added.id, spec_.added.size());
    if (is_new) spec_.added.emplace_back();
    spec_.added[slot->second] = std::move(added);
    return {};
  }

  TokenizerSpec& spec_;
  std::unordered_map<std::string, Token> ids_;
  std::unordered_map<Token, size_t> added_slots_;  // Indexes into spec_.added.
};

}  // namespace

Result<TokenizerSpec> import_tokenizer(const Json& tokenizer_json, const Json& tokenizer_config) {
  TokenizerSpec spec;
  ModelReader reader(spec);
  const Json* model = find_member(tokenizer_json, "model");
  if (!model) return fail(ErrorCode::kMalformed, "tokenizer.json: \"model\" is missing");
  LINNET_TRY(within("tokenizer.json: model", reader.read_model(*model)));
  if (const Json* added = find_member(tokenizer_json, "added_tokens"))
    LINNET_TRY(within("tokenizer.json: added_tokens", reader.read_added_list(*added)));
  if (const Json* added = find_member(tokenizer_config, "added_tokens_decoder"))
    LINNET_TRY(within("tokenizer_config.json: added_tokens_decoder", reader.read_added_by_id(*added)));
  LINNET_TRY(within("tokenizer.json", import_tokenizer_stages(tokenizer_json, spec)));
  return spec;
}

}  // namespace linnet
