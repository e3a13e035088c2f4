#include "text/tokenizer/normalizer.h"

#include "text/tokenizer/characters.h"
#include "text/tokenizer/unicode_forms.h"

namespace linnet::tokenizing {
namespace {

// NFKD alone can make a text 11 times as long.
constexpr size_t kMaxGrowth = 16;
constexpr size_t kGrowthAllowance = 256;

Error grew_past(size_t max_bytes) {
  return fail(ErrorCode::kLimit, "normalising makes a text longer than ", max_bytes, " bytes");
}

}  // namespace

Result<Normalizer> Normalizer::create(std::span<const NormalizerStep> steps) {
  Normalizer normalizer;
  for (const NormalizerStep& step : steps) {
    Pattern pattern;
    if (step.kind == NormalizerStep::kReplace) {
      LINNET_ASSIGN(pattern, Pattern::compile(step.pattern));
    }
    normalizer.steps_.push_back({step.kind, step.text, std::move(pattern)});
  }
  return normalizer;
}

Result<Normalizer> Normalizer::read(SectionReader& reader) {
  LINNET_ASSIGN(const uint32_t count, reader.number_up_to(kMaxSteps));
  std::vector<NormalizerStep> steps(count);
  for (NormalizerStep& step : steps) {
    LINNET_ASSIGN(step.kind, reader.choice(NormalizerStep::kReplace));
    LINNET_ASSIGN(step.text, reader.text());
    LINNET_ASSIGN(step.pattern, reader.text());
  }
  return create(steps);
}

Result<TracedText> Normalizer::apply(TracedText text) const {
  const size_t max_bytes = text.bytes.size() * kMaxGrowth + kGrowthAllowance;
  for (const Step& step : steps_) {
    if (text.bytes.empty()) break;
    LINNET_ASSIGN(text, step.apply(text, max_bytes));
    if (text.bytes.size() > max_bytes) return grew_past(max_bytes);
  }
  return text;
}

Result<TracedText> Normalizer::Step::apply(const TracedText& input, size_t max_bytes) const {
  const size_t size = input.bytes.size();
  switch (kind) {
    case NormalizerStep::kNfc: return to_normal_form(input, {.compatibility = false, .composed = true});
    case NormalizerStep::kNfd: return to_normal_form(input, {.compatibility = false, .composed = false});
    case NormalizerStep::kNfkc: return to_normal_form(input, {.compatibility = true, .composed = true});
    case NormalizerStep::kNfkd: return to_normal_form(input, {.compatibility = true, .composed = false});
    case NormalizerStep::kLowercase: return to_lowercase(input);
    case NormalizerStep::kStripLeft: return input.slice({leading_space(input.bytes), size});
    case NormalizerStep::kStripRight: return input.slice({0, size - trailing_space(input.bytes)});
    case NormalizerStep::kReplace: return replace(input, max_bytes);
    case NormalizerStep::kPrepend: break;
  }
  TracedText output;
  output.append(text, input.origins[0]);
  output.append(input, {0, size});
  return output;
}

Result<TracedText> Normalizer::Step::replace(const TracedText& input, size_t max_bytes) const {
  std::vector<Span> matches;
  LINNET_TRY(Searcher().find_all(pattern, input.bytes, matches));
  TracedText output;
  size_t copied = 0;
  for (const Span match : matches) {
    output.append(input, {copied, match.begin});
    // The reference places a replacement where the last byte that it replaces was.
    const ByteOrigin last = input.origins[match.end > 0 ? match.end - 1 : 0];
    output.append(text, last | (input.origin_of(match) & kLiteral));
    if (output.bytes.size() > max_bytes) return grew_past(max_bytes);
    copied = match.end;
  }
  output.append(input, {copied, input.bytes.size()});
  return output;
}

}  // namespace linnet::tokenizing
