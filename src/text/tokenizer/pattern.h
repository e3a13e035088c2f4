#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "text/tokenizer/traced_text.h"

namespace linnet::tokenizing {

// A compiled regular expression over UTF-8, in PCRE2's syntax without back references. Immutable.
class Pattern {
 public:
  Pattern() = default;  // Holds nothing, and must not be searched for.
  static Result<Pattern> compile(std::string_view source);

 private:
  friend class Searcher;
  struct Code;
  std::shared_ptr<const Code> code_;
};

// One thread's working memory for searches. It uses no stack to speak of, and gives up with kLimit
// rather than do more than a fixed amount of work for each byte searched.
class Searcher {
 public:
  Searcher();
  ~Searcher();

  // Replaces `matches` with those in `text`, which must be valid UTF-8. They are in order and disjoint.
  // An empty match counts unless it touches the match before it.
  Status find_all(const Pattern& pattern, std::string_view text, std::vector<Span>& matches);

 private:
  struct State;
  std::unique_ptr<State> state_;  // Made at the first search.
};

}  // namespace linnet::tokenizing
