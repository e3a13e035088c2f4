#pragma once

#include <map>

#include "grammar/schema/parameter_kinds.h"
#include "grammar/source.h"
#include "reply/call_syntax.h"
#include "reply/reasoning.h"

namespace linnet {

// What one reply of a chat may be: perhaps reasoning, then content and calls. Its grammar and its reader
// both come from here, so they agree. It borrows all that the request points to.
//
// Call-shaped text is content until a tool's name has ended. Only from there does the grammar bind it.
class ReplyForm {
 public:
  struct Request {
    const ReasoningMarks* marks = nullptr;  // Not null if the reasoning can start.
    ReasoningStart reasoning = ReasoningStart::kNever;
    const GrammarSource* content = nullptr;  // Null for any text.
    const Json* tools = nullptr;             // Those that it may call, from read_tools(). Null for none.
    const CallSyntax* syntax = nullptr;
    bool must_call = false, one_call = false, is_lenient = false;
  };

  static Result<ReplyForm> create(const Request& request);

  const Request& request() const { return request_; }
  // Whether it needs a grammar other than the content's own.
  bool has_own_grammar() const;
  // Differs wherever that grammar could, for one model.
  std::string key() const;
  Result<Automaton> compile(const Vocabulary& vocabulary, std::vector<std::string>& ignored) const;

  // Each with the white space before it.
  const Dfa& reasoning_start() const { return reasoning_start_; }
  const Dfa& reasoning_end() const { return reasoning_end_; }
  const Dfa& first_call() const { return first_call_; }  // As far as the end of the name.
  // Whether spelled text is calls and nothing else. Content with a grammar can look like them.
  bool are_calls(std::string_view text) const;
  // Null unless arguments come between tags.
  const ParameterKinds* kinds_for(std::string_view tool) const;

 private:
  bool takes_several() const { return request_.syntax->between && !request_.one_call; }
  Expression& add_first_call(Expression& expression) const;
  Result<RuleId> add_calls(Rules& rules, std::vector<std::string>& ignored) const;
  Result<RuleId> add_answer(Rules& rules, const Vocabulary& vocabulary,
                            std::vector<std::string>& ignored) const;

  Request request_;
  Dfa reasoning_start_, reasoning_end_, first_call_;
  std::map<std::string, ParameterKinds, std::less<>> kinds_;
};

}  // namespace linnet
