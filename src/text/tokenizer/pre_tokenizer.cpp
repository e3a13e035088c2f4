#include "text/tokenizer/pre_tokenizer.h"

#include "base/utf8.h"
#include "text/tokenizer/characters.h"

namespace linnet::tokenizing {
namespace {

// Each step that rewrites can multiply the length of a text.
constexpr size_t kMaxRewrites = 3;

// Whether a stretch of text stays in one fragment with the stretch before it.
bool joins(PreTokenizerStep::Behavior behavior, bool previous_is_match, bool is_match) {
  switch (behavior) {
    case PreTokenizerStep::kMergedWithPrevious: return is_match && !previous_is_match;
    case PreTokenizerStep::kMergedWithNext: return previous_is_match && !is_match;
    case PreTokenizerStep::kContiguous: return is_match == previous_is_match;
    default: return false;
  }
}

void append_rewritten(std::string& out, const PreTokenizerStep& step, std::string_view text) {
  for (const char byte : text) {
    if (step.kind == PreTokenizerStep::kMapBytes) {
      append_utf8(out, stand_in_for(static_cast<uint8_t>(byte)));
    } else if (byte == ' ') {
      out += step.text;
    } else {
      out += byte;
    }
  }
}

}  // namespace

Result<PreTokenizer> PreTokenizer::read(SectionReader& reader) {
  LINNET_ASSIGN(const uint32_t count, reader.number_up_to(kMaxSteps));
  PreTokenizer pre_tokenizer;
  pre_tokenizer.steps_.resize(count);
  size_t rewrites = 0;
  for (Step& step : pre_tokenizer.steps_) {
    LINNET_ASSIGN(step.kind, reader.choice(Step::kMapBytes));
    LINNET_ASSIGN(step.text, reader.text());
    LINNET_ASSIGN(step.behavior, reader.choice(Step::kContiguous));
    LINNET_ASSIGN(step.invert, reader.choice(true));
    LINNET_ASSIGN(step.prepend, reader.choice(Step::kAlways));
    if (step.kind == Step::kSplit) {
      LINNET_ASSIGN(step.pattern, Pattern::compile(step.text));
    } else if (++rewrites > kMaxRewrites) {
      return fail(ErrorCode::kLimit, "at most ", kMaxRewrites, " steps of a pre-tokenizer may rewrite text");
    }
    if (step.kind == Step::kMarkSpaces &&
        (step.text.empty() || decode_utf8(step.text).length != step.text.size()))
      return malformed("the marker for a space is not one character");
  }
  return pre_tokenizer;
}

Status PreTokenizer::Splitter::run_from(size_t step, Fragment fragment) {
  if (fragment.text.empty()) return {};
  if (step == steps_.size()) return sink_(fragment.text);
  return steps_[step].kind == Step::kSplit ? cut(step, fragment) : rewrite(step, fragment);
}

Status PreTokenizer::Splitter::cut(size_t step, Fragment fragment) {
  const Step& rule = steps_[step];
  std::vector<Span>& matches = scratch_[step].matches;
  LINNET_TRY(searcher_.find_all(rule.pattern, fragment.text, matches));

  Span pending{0, 0};
  bool pending_ends_in_match = false;
  const auto flush = [&]() -> Status {
    if (rule.behavior == Step::kRemoved && pending_ends_in_match) return {};
    const size_t from_start = std::min(fragment.from_start, pending.end);
    return run_from(step + 1, {pending.of(fragment.text), from_start - std::min(from_start, pending.begin)});
  };
  const auto advance_to = [&](size_t end, bool is_match) -> Status {
    if (!joins(rule.behavior, pending_ends_in_match, is_match)) {
      LINNET_TRY(flush());
      pending.begin = pending.end;
    }
    pending.end = end;
    pending_ends_in_match = is_match;
    return {};
  };
  for (const Span match : matches) {
    if (match.begin > pending.end) LINNET_TRY(advance_to(match.begin, rule.invert));
    LINNET_TRY(advance_to(match.end, !rule.invert));
  }
  if (pending.end < fragment.text.size()) LINNET_TRY(advance_to(fragment.text.size(), rule.invert));
  return flush();
}

Status PreTokenizer::Splitter::rewrite(size_t step, Fragment fragment) {
  const Step& rule = steps_[step];
  std::string& out = scratch_[step].rewritten;
  out.clear();
  const bool is_first = fragment.from_start > 0;
  const bool wants_marker = rule.kind == Step::kMarkSpaces &&
                            (rule.prepend == Step::kAlways || (rule.prepend == Step::kFirst && is_first));
  if (wants_marker && !fragment.text.starts_with(' ') && !fragment.text.starts_with(rule.text))
    out = rule.text;
  append_rewritten(out, rule, fragment.text.substr(0, fragment.from_start));
  const size_t from_start = is_first ? out.size() : 0;
  append_rewritten(out, rule, fragment.text.substr(fragment.from_start));
  return run_from(step + 1, {out, from_start});
}

}  // namespace linnet::tokenizing
