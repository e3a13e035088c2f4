#include "compiler/gguf/vocabulary.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <unordered_map>

#include "base/json.h"
#include "compiler/gguf/stages.h"
#include "text/tokenizer/characters.h"

namespace linnet {
namespace {

enum PieceType : uint8_t {
  kNormalPiece = 1,
  kUnknownPiece,
  kControlPiece,
  kUserPiece,
  kUnusedPiece,
  kBytePiece
};

// GGUF has no place for the list in generation_config.json, so these are known by their spelling.
constexpr std::string_view kTurnEndings[] = {
    "<|im_end|>",    "<|endoftext|>", "<|eot_id|>",       "<|eom_id|>", "<|end_of_text|>",      "<|end|>",
    "<end_of_turn>", "<turn|>",       "<|tool_response>", "<eos>",      "<｜end▁of▁sentence｜>"};

// Finding a piece's merges takes the square of its length.
constexpr size_t kMaxScoredPieceBytes = 256;

class VocabularyReader {
 public:
  explicit VocabularyReader(const GgufHeader& header) : header_(header), settings_(header.settings()) {}

  Result<GgufVocabulary> read() && {
    LINNET_ASSIGN(const auto model, member<std::string>(settings_, "tokenizer.ggml.model"));
    if (model == "bert") {
      LINNET_TRY(read_word_pieces());
      return std::move(vocabulary_);
    }
    if (model != "gpt2" && model != "llama" && model != "gemma4")
      return fail(ErrorCode::kUnsupported, "the tokenizer model ", dump_json(model), " is not supported");
    const bool gemma4 = model == "gemma4" || settings_.value("tokenizer.ggml.pre", Json()) == "gemma4";
    const bool scored = model == "llama" && !gemma4;  // Ollama calls Gemma 4's merges "llama".
    LINNET_TRY(read_lists());
    if (scored) restore_space_marks();
    restore_control_tokens(gemma4);
    define_tokens(scored || gemma4);
    LINNET_TRY(scored ? derive_merges() : read_merges());
    bool usually_adds_bos = true;
    if (scored || gemma4) {
      LINNET_TRY(add_sentencepiece_stages(settings_, scored, spec()));
    } else {
      LINNET_ASSIGN(usually_adds_bos, add_byte_level_stages(settings_, spec()));
    }
    if (scored && settings_.value("general.architecture", Json()) == "phi3") take_space_after_roles();
    LINNET_TRY(name_tokens(scored, usually_adds_bos));
    return std::move(vocabulary_);
  }

 private:
  TokenizerSpec& spec() { return vocabulary_.spec; }

  GgufValue list(std::string_view name) const {
    const auto found = header_.metadata.find(concat("tokenizer.ggml.", name));
    return found == header_.metadata.end() ? GgufValue{.count = 0} : found->second;
  }

  std::optional<Token> id_of(std::string_view text) const {
    const auto found = ids_.find(text);
    return found == ids_.end() ? std::nullopt : std::optional(found->second);
  }

  Status read_lists() {
    texts_ = list("tokens").strings();
    if (texts_.empty()) return fail(ErrorCode::kMalformed, "\"tokenizer.ggml.tokens\" must list strings");
    const std::vector<double> types = list("token_type").numbers();
    if (!types.empty() && types.size() != texts_.size())
      return fail(ErrorCode::kMalformed, "\"tokenizer.ggml.token_type\" must list ", texts_.size(),
                  " numbers");
    ids_.reserve(texts_.size());
    for (Token id = 0; id < std::ssize(texts_); ++id) {
      const double type = types.empty() ? +kNormalPiece : types[id];
      const bool known = type >= +kNormalPiece && type <= +kBytePiece && !texts_[id].empty();
      types_.push_back(known ? static_cast<PieceType>(type) : kUnusedPiece);
      if (types_.back() != kUnusedPiece) ids_.emplace(texts_[id], id);
    }
    return {};
  }

  // The converter spells Gemma's runs of spaces with plain spaces.
  void restore_space_marks() {
    for (Token id = 0; id < std::ssize(texts_); ++id) {
      if (types_[id] != kUserPiece || texts_[id].find_first_not_of(' ') != std::string_view::npos) continue;
      std::string& run = space_runs_[id];
      for (size_t i = 0; i < texts_[id].size(); ++i) run += "▁";
      texts_[id] = run;
      ids_.emplace(run, id);
    }
  }

  // The converter makes Gemma 4's markers of tools and channels visible, and older files type tokens loosely.
  void restore_control_tokens(bool gemma4) {
    for (size_t id = 0; gemma4 && id < texts_.size(); ++id) {
      if (types_[id] == kUserPiece && (texts_[id].starts_with("<|") || texts_[id].ends_with("|>")))
        types_[id] = kControlPiece;
    }
    if (const auto id = id_of("<start_of_turn>")) types_[*id] = kControlPiece;
    for (const std::string_view ending : kTurnEndings) {
      const std::optional<Token> id = id_of(ending);
      if (!id) continue;
      types_[*id] = kControlPiece;
      vocabulary_.end_tokens.push_back(*id);
    }
  }

  void define_tokens(bool marks_spaces) {
    using tokenizing::TokenKind;
    spec().tokens.resize(texts_.size());
    for (Token id = 0; id < std::ssize(texts_); ++id) {
      const PieceType type = types_[id];
      if (type == kUnusedPiece) continue;
      const std::string text(texts_[id]);
      const bool control = type == kControlPiece || type == kUnknownPiece,
                 added = control || type == kUserPiece;
      spec().tokens[id] = {control ? TokenKind::kControl : TokenKind::kText,
                           added && !marks_spaces ? "" : text, text};
      if (added) spec().added.push_back({id, text});
      if (type == kUnknownPiece && marks_spaces) spec().bpe.unknown = id;
    }
  }

  // The file marks the pieces that begin a word, and BERT those that continue one.
  Status read_word_pieces() {
    constexpr std::string_view kWordStart = "▁";
    LINNET_TRY(read_lists());
    define_tokens(false);
    const auto respelled = [&](const std::string& text) {
      return text.starts_with(kWordStart) ? text.substr(kWordStart.size()) : "##" + text;
    };
    for (TokenizerSpec::Entry& entry : spec().tokens) {
      if (entry.kind == tokenizing::TokenKind::kText) entry.spelling = entry.piece = respelled(entry.piece);
    }
    for (TokenizerSpec::Added& added : spec().added)
      added = {added.id, spec().tokens[added.id].piece, 0, types_[added.id] == kUserPiece};
    const auto stated_or = [&](std::string_view name, std::string_view usual) {
      return token_at(name) ? token_at(name) : id_of(usual);
    };
    const auto unknown = stated_or("unknown_token_id", "[UNK]"), first = stated_or("bos_token_id", "[CLS]");
    const auto last = stated_or("seperator_token_id", "[SEP]");  // GGUF's spelling.
    if (!unknown || !first || !last)
      return fail(ErrorCode::kMalformed, "its vocabulary lacks [UNK], [CLS] or [SEP]");
    spec().word_piece = {*unknown};
    spec().before_text = {*first};
    spec().after_text = {*last};
    return add_word_piece_stages(settings_, spec());
  }

  Status read_merges() {
    if (!header_.metadata.contains("tokenizer.ggml.merges"))
      return fail(ErrorCode::kMalformed, "\"tokenizer.ggml.merges\" is missing");
    for (const std::string_view merge : list("merges").strings()) {
      const size_t space = std::min(merge.find(' ', 1), merge.size());
      const std::string_view first = merge.substr(0, space),
                             second = merge.substr(std::min(space + 1, merge.size()));
      const auto left = id_of(first), right = id_of(second), result = id_of(concat(first, second));
      // One that names no token cannot apply.
      if (left && right && result) spec().bpe.merges.push_back({*left, *right, *result});
    }
    return {};
  }

  // SentencePiece joins the neighbours whose union scores highest, and the leftmost in a tie. Ties are among
  // runs of spaces, where the leftmost piece is the longest.
  Status derive_merges() {
    std::vector<double> scores = list("scores").numbers();
    if (scores.size() != texts_.size() ||
        std::ranges::any_of(scores, [](double score) { return std::isnan(score); }))
      return fail(ErrorCode::kMalformed, "\"tokenizer.ggml.scores\" must list ", texts_.size(), " numbers");
    // A file made from tokenizer.json has no real scores, but its ids are in their order.
    if (std::ranges::min(scores) == std::ranges::max(scores)) {
      for (size_t id = 0; id < scores.size(); ++id) scores[id] = -static_cast<double>(id);
    }
    auto& merges = spec().bpe.merges;
    for (Token id = 0; id < std::ssize(texts_); ++id) {
      const std::string_view text = texts_[id];
      if (space_runs_.contains(id)) {
        scores[id] = static_cast<double>(text.size());  // Before all else, and the longest first.
      } else if (types_[id] != kNormalPiece) {
        continue;
      }
      if (text.size() > kMaxScoredPieceBytes)
        return fail(ErrorCode::kLimit, "token ", id, " has more than ", kMaxScoredPieceBytes, " bytes");
      for (size_t cut = 1; cut < text.size(); ++cut) {
        const auto left = tokenizing::is_continuation(text[cut]) ? std::nullopt : id_of(text.substr(0, cut));
        const auto right = left ? id_of(text.substr(cut)) : std::nullopt;
        if (left && right && types_[*left] != kBytePiece && types_[*right] != kBytePiece)
          merges.push_back({*left, *right, id});
      }
    }
    std::ranges::sort(merges, std::greater(), [&](const TokenizerSpec::Bpe::Merge& merge) {
      return std::tuple(scores[merge.result], texts_[merge.left].size(), texts_[merge.right].size(),
                        -merge.result);
    });
    return {};
  }

  // As Phi-3's tokenizer.json has it. GGUF has no place for that option.
  void take_space_after_roles() {
    for (TokenizerSpec::Added& added : spec().added) {
      if (added.content != "<unk>" && added.content != "<s>" && added.content != "<|endoftext|>")
        added.flags |= tokenizing::kTakesSpaceAfter;
    }
  }

  // Converters write ids that name no token, such as -1, for "none".
  std::optional<Token> token_at(std::string_view name, size_t index = 0) const {
    const std::vector<double> ids = list(name).numbers();
    if (index >= ids.size() || !(ids[index] >= 0 && ids[index] < static_cast<double>(texts_.size())))
      return std::nullopt;
    const auto id = static_cast<Token>(ids[index]);
    return types_[id] == kUnusedPiece ? std::nullopt : std::optional(id);
  }

  Status name_tokens(bool scored, bool usually_adds_bos) {
    std::optional<Token> bos = token_at("bos_token_id"), eos = token_at("eos_token_id");
    if (scored && !bos) bos = id_of("<s>");
    if (scored && !eos) eos = id_of("</s>");
    for (const auto& [name, id] : {std::pair{"bos_token", bos},
                                   {"eos_token", eos},
                                   {"unk_token", token_at("unknown_token_id")},
                                   {"pad_token", token_at("padding_token_id")}}) {
      if (id) vocabulary_.named_tokens[name] = texts_[*id];
    }
    LINNET_ASSIGN(const bool adds_bos,
                  member_or(settings_, "tokenizer.ggml.add_bos_token", usually_adds_bos));
    LINNET_ASSIGN(const bool adds_eos, member_or(settings_, "tokenizer.ggml.add_eos_token", false));
    if (adds_bos && bos) spec().before_text = {*bos};
    if (adds_eos && eos) spec().after_text = {*eos};

    std::vector<std::optional<Token>> stated = {eos, token_at("eot_token_id"), token_at("eom_token_id")};
    constexpr size_t kMaxListedEnds = 16;  // Ollama writes this list.
    for (size_t i = 0; i < kMaxListedEnds; ++i) stated.push_back(token_at("eos_token_ids", i));
    std::vector<Token>& ends = vocabulary_.end_tokens;
    for (const std::optional<Token>& id : stated) {
      if (id) ends.push_back(*id);
    }
    std::ranges::sort(ends);
    ends.erase(std::unique(ends.begin(), ends.end()), ends.end());
    return {};
  }

  const GgufHeader& header_;
  Json settings_;
  std::vector<std::string_view> texts_;  // By id, as are the types.
  std::vector<PieceType> types_;
  std::unordered_map<std::string_view, Token> ids_;
  std::map<Token, std::string> space_runs_;  // Owns the texts that are not the file's.
  GgufVocabulary vocabulary_;
};

}  // namespace

Result<GgufVocabulary> gguf_vocabulary(const GgufHeader& header) {
  return VocabularyReader(header).read();
}

}  // namespace linnet
