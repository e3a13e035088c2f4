#pragma once

#include <functional>
#include <vector>

#include "text/tokenizer/pattern.h"
#include "text/tokenizer/section.h"

namespace linnet::tokenizing {

// Cuts normalised text into the words that the model encodes one by one.
class PreTokenizer {
 public:
  class Splitter;

  static Result<PreTokenizer> read(SectionReader& reader);

 private:
  struct Step : PreTokenizerStep {
    Pattern pattern;
  };

  std::vector<Step> steps_;
};

// One thread's working memory. Each fragment goes through all later steps before the next is looked at.
class PreTokenizer::Splitter {
 public:
  struct Fragment {
    std::string_view text;
    size_t from_start;  // How many leading bytes stem from the first character of the whole input.
  };
  using WordSink = std::function<Status(std::string_view)>;

  // Borrows `pre_tokenizer`.
  Splitter(const PreTokenizer& pre_tokenizer, WordSink sink)
      : steps_(pre_tokenizer.steps_), sink_(std::move(sink)), scratch_(steps_.size()) {}

  // Hands each word, never an empty one, to the sink.
  Status split(Fragment fragment) { return run_from(0, fragment); }

 private:
  struct Scratch {
    std::vector<Span> matches;
    std::string rewritten;
  };

  Status run_from(size_t step, Fragment fragment);
  Status cut(size_t step, Fragment fragment);
  Status rewrite(size_t step, Fragment fragment);

  const std::vector<Step>& steps_;
  WordSink sink_;
  Searcher searcher_;
  std::vector<Scratch> scratch_;  // One for each step.
};

}  // namespace linnet::tokenizing
