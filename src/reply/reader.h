#pragma once

#include "reply/form.h"
#include "reply/tools.h"
#include "text/text_stream.h"

namespace linnet {

// Sorts a reply's tokens into reasoning, content and calls as they come. The parts are the same however the
// text was cut into tokens. Once it is made, it allocates only for replies that may call tools.
class ReplyReader {
 public:
  // Each is valid UTF-8, and lasts until the next call.
  struct Parts {
    std::string_view reasoning, content;
  };

  // The tokenizer must outlive it.
  explicit ReplyReader(const Tokenizer& tokenizer);

  // The form must outlive the reply. Stops are as TextStream takes them, and are sought in content alone.
  Status start(const ReplyForm& form, std::span<const std::string_view> stops, bool strip_leading_space);
  Parts push(Token token);
  // A call that has become whole. It lasts until the next one.
  std::optional<ToolCall> take_call();
  // What was held back. More calls may then be taken.
  Parts finish();

  bool stopped() const { return content_.stopped(); }
  bool is_reasoning() const { return phase_ == Phase::kReasoning; }
  bool is_within_a_character() const { return reasoning_.is_within_a_character(); }
  size_t calls() const { return calls_; }

 private:
  enum class Phase { kStart, kReasoning, kGap, kContent, kCalls };

  // Each goes as far as the held text allows, and may move to the next phase.
  void read_start();
  void read_reasoning();
  void read_gap();
  void read_content();
  void begin_calls();
  void drop_white_space();
  // Moves the start of the held text, less its control tokens.
  void release(size_t bytes, std::string& to);

  const Tokenizer& tokenizer_;
  const ReplyForm* form_ = nullptr;
  Phase phase_ = Phase::kContent;
  std::string held_;  // Spelled text.
  std::string new_reasoning_, new_content_;
  TextStream reasoning_, content_;
  bool has_released_ = false;  // In this phase.
  bool may_take_call_ = false, is_first_of_list_ = false;
  size_t calls_ = 0;
  std::string name_, arguments_;
};

}  // namespace linnet
