#include "compiler/calibration/samples.h"

#include <algorithm>

#include "base/json.h"
#include "base/utf8.h"
#include "engine/model.h"

namespace linnet {
namespace {

constexpr size_t kMaxCalibrationFileBytes = size_t{64} << 20;
// Far more than the longest calibration takes. The rest of a plain text is not worth tokenising.
constexpr size_t kUsefulTextBytes = size_t{1} << 20;

class SampleReader {
 public:
  SampleReader(const Source& source, Tokenizer tokenizer)
      : tokenizer_(std::move(tokenizer)), template_(chat_template_of(source.text().settings)) {}

  Result<Sample> read(const Json& record) const {
    const Json* messages = find_member(record, "messages");
    if (!messages && !find_member(record, "text")) {
      return fail(ErrorCode::kMalformed, R"(expected {"text": ...} or {"messages": [...]} on each line)");
    }
    if (!messages) {
      LINNET_ASSIGN(const std::string text, member<std::string>(record, "text"));
      return tokenizer_.encode(text, {.add_special = true});
    }
    if (template_.ok()) {
      const auto rendered =
          template_->render({.messages = messages, .add_generation_prompt = false, .now = kFixedTime});
      if (rendered.ok()) return tokenizer_.encode(*rendered);
    }
    // A base model has no template, and some templates refuse a system turn. The words still serve.
    std::string transcript;
    for (const Json& message : *messages) {
      LINNET_ASSIGN(const std::string role, member<std::string>(message, "role"));
      LINNET_ASSIGN(const std::string content, member<std::string>(message, "content"));
      transcript += concat(role, ": ", content, "\n\n");
    }
    return tokenizer_.encode(transcript, {.add_special = true});
  }

 private:
  // Templates print the date, which must not change the compiled file. It is noon UTC, on 15 January 2025.
  static constexpr int64_t kFixedTime = 1'736'942'400;

  Tokenizer tokenizer_;
  Result<ChatTemplate> template_;
};

}  // namespace

std::string_view built_in_calibration() {
  return
#include "calibration.jsonl.inc"
      ;
}

std::string_view built_in_held_out() {
  return
#include "held_out.jsonl.inc"
      ;
}

Result<std::string> read_calibration_file(const Path& path) {
  LINNET_ASSIGN(const std::string saved, read_text_file(path, kMaxCalibrationFileBytes));
  std::string text = with_unix_line_ends(saved);
  const size_t start = text.find_first_not_of(" \t\n");
  if (start == std::string::npos) return fail(ErrorCode::kInvalidArgument, path.string(), " is empty");
  const std::string_view rest = std::string_view(text).substr(start);
  const Result<Json> first_line = parse_json(rest.substr(0, rest.find('\n')));
  if (first_line.ok() && first_line->is_object()) return text;
  if (const Result<Json> whole = parse_json(rest); whole.ok() && whole->is_structured()) {
    return fail(
        ErrorCode::kMalformed, path.string(),
        R"( is one JSON document. Give plain text, or {"text": ...} or {"messages": [...]} on each line)");
  }
  if (path.extension() == ".jsonl" || path.extension() == ".json") return text;
  return dump_json({{"text", rest.substr(0, valid_utf8_prefix(rest.substr(0, kUsefulTextBytes)))}});
}

Result<std::vector<Sample>> tokenize_samples(const Source& source, std::string_view lines, size_t tokens) {
  LINNET_ASSIGN(Tokenizer tokenizer, Tokenizer::load(source.text().tokenizer));
  const SampleReader reader(source, std::move(tokenizer));
  const size_t longest = std::min<size_t>(kMaxSampleTokens, source.graph().trained_context);
  std::vector<Sample> samples;
  for (size_t number = 1; !lines.empty() && tokens > 0; ++number) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    lines.remove_prefix(std::min(lines.size(), line.size() + 1));
    if (line.find_first_not_of(" \t") == std::string_view::npos) continue;
    LINNET_ASSIGN(const Json record, within(concat("line ", number), parse_json(line)));
    LINNET_ASSIGN(Sample whole, within(concat("line ", number), reader.read(record)));
    std::erase_if(whole,
                  [&](Token token) { return static_cast<size_t>(token) >= source.plan().vocabulary(); });
    for (size_t first = 0; first < whole.size() && tokens > 0; first += longest) {
      const size_t count = std::min({longest, whole.size() - first, tokens});
      samples.emplace_back(whole.begin() + first, whole.begin() + first + count);
      tokens -= count;
    }
  }
  if (samples.empty()) return fail(ErrorCode::kInvalidArgument, "the calibration text has no tokens");
  return samples;
}

}  // namespace linnet
