#pragma once

#include <span>
#include <vector>

#include "text/tokenizer/pattern.h"
#include "text/tokenizer/section.h"

namespace linnet::tokenizing {

// Rewrites text before it is cut into words.
class Normalizer {
 public:
  static Result<Normalizer> create(std::span<const NormalizerStep> steps);
  static Result<Normalizer> read(SectionReader& reader);

  // Gives kLimit if the steps make the text many times longer.
  Result<TracedText> apply(TracedText text) const;

 private:
  struct Step {
    Result<TracedText> apply(const TracedText& input, size_t max_bytes) const;
    Result<TracedText> replace(const TracedText& input, size_t max_bytes) const;

    NormalizerStep::Kind kind;
    std::string text;
    Pattern pattern;
  };

  std::vector<Step> steps_;
};

}  // namespace linnet::tokenizing
