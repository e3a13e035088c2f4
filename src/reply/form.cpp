#include "reply/form.h"

#include "base/json.h"
#include "grammar/positions.h"
#include "grammar/schema/compiler.h"
#include "reply/pattern.h"
#include "reply/tools.h"

namespace linnet {
namespace {

Result<Dfa> dfa_of_mark(std::string_view mark) {
  Expression expression;
  return add_pattern(expression, "~").text(mark).finish();
}

Expression& add_any_pattern(Expression& expression, std::span<const std::string> patterns) {
  expression.open().any_of({});
  for (const std::string& pattern : patterns) add_pattern(expression.otherwise(), pattern);
  return expression.close();
}

std::string about_tool(const Json& tool) {
  return concat("the tool \"", name_of_tool(tool), '"');
}

}  // namespace

Result<ReplyForm> ReplyForm::create(const Request& request) {
  ReplyForm form;
  form.request_ = request;
  if (request.reasoning != ReasoningStart::kNever) {
    LINNET_ASSIGN(form.reasoning_start_, dfa_of_mark(request.marks->open));
    LINNET_ASSIGN(form.reasoning_end_, dfa_of_mark(request.marks->close));
  }
  if (!request.tools) return form;
  Expression first_call;
  LINNET_ASSIGN(form.first_call_, form.add_first_call(add_pattern(first_call, "~")).finish());
  if (request.syntax->notation.kind != Notation::kTags) return form;
  for (const Json& tool : *request.tools) {
    LINNET_ASSIGN(ParameterKinds kinds,
                  within(about_tool(tool), ParameterKinds::of(parameters_of_tool(tool))));
    form.kinds_.emplace(name_of_tool(tool), std::move(kinds));
  }
  return form;
}

const ParameterKinds* ReplyForm::kinds_for(std::string_view tool) const {
  const auto found = kinds_.find(tool);
  return found == kinds_.end() ? nullptr : &found->second;
}

bool ReplyForm::has_own_grammar() const {
  return request_.tools || (request_.content && request_.reasoning != ReasoningStart::kNever);
}

std::string ReplyForm::key() const {
  return dump_json({static_cast<int>(request_.reasoning), request_.must_call, request_.one_call,
                    request_.is_lenient, request_.tools ? *request_.tools : Json()}) +
         (request_.content ? request_.content->key() : "");
}

Expression& ReplyForm::add_first_call(Expression& expression) const {
  const CallSyntax& syntax = *request_.syntax;
  add_any_pattern(add_pattern(expression, syntax.open), syntax.before_name).open().any_of({});
  for (const Json& tool : *request_.tools) expression.otherwise().text(name_of_tool(tool));
  return expression.close().text(std::string(1, syntax.name_ender()));
}

Result<RuleId> ReplyForm::add_calls(Rules& rules, std::vector<std::string>& ignored) const {
  const CallSyntax& syntax = *request_.syntax;
  Expression gap;
  const RuleId after_name = rules.add(add_pattern(gap, syntax.after_name));
  Expression call;
  add_any_pattern(call, syntax.before_name).open().any_of({});
  for (const Json& tool : *request_.tools) {
    const size_t first_ignored = ignored.size();
    LINNET_ASSIGN(const RuleId arguments,
                  within(about_tool(tool), add_arguments(rules, parameters_of_tool(tool), syntax.notation,
                                                         request_.is_lenient ? &ignored : nullptr)));
    for (std::string& one : std::span(ignored).subspan(first_ignored)) one += " of " + about_tool(tool);
    rules.require(arguments, "the parameters of " + about_tool(tool));
    call.otherwise().text(name_of_tool(tool)).call(after_name).call(arguments);
  }
  const RuleId one_call = rules.add(add_pattern(call.close(), syntax.after_arguments));
  Expression calls;
  add_pattern(calls, syntax.open).call(one_call);
  if (!takes_several()) return rules.add(add_pattern(calls, syntax.close));
  add_pattern(calls.open(), *syntax.between).call(one_call).close().repeat(0, kUnbounded);
  // White space must not commit the model to another call.
  return rules.add(add_pattern(calls, syntax.close.empty() ? "~" : syntax.close));
}

Result<RuleId> ReplyForm::add_answer(Rules& rules, const Vocabulary& vocabulary,
                                     std::vector<std::string>& ignored) const {
  if (!request_.tools) return add_source(rules, *request_.content, vocabulary, ignored);
  LINNET_ASSIGN(const RuleId calls, add_calls(rules, ignored));
  if (request_.must_call) return calls;
  if (request_.content) {
    LINNET_ASSIGN(const RuleId content, add_source(rules, *request_.content, vocabulary, ignored));
    return rules.add(Expression().call(content).otherwise().call(calls));
  }
  Expression not_prose;
  add_first_call(not_prose.anything());
  if (request_.reasoning == ReasoningStart::kPossible)
    add_pattern(not_prose.otherwise(), "~").text(request_.marks->open);
  LINNET_ASSIGN(Dfa ended, not_prose.finish());
  const RuleId prose = rules.add(short_of_a_match(std::move(ended)));
  Expression answer;
  answer.call(prose).open().call(calls);
  if (takes_several()) answer.call(prose);
  return rules.add(answer.close().repeat(0, takes_several() ? kUnbounded : 1));
}

bool ReplyForm::are_calls(std::string_view text) const {
  Rules rules;
  std::vector<std::string> ignored;
  const Result<RuleId> calls = add_calls(rules, ignored);
  const Result<Automaton> automaton = calls.ok() ? Automaton::build(std::move(rules), *calls) : calls.error();
  if (!automaton.ok()) return false;
  Positions positions(*automaton);
  Position at = positions.start();
  for (const char byte : text) {
    if (byte == kControlEnd) continue;
    const Position next = positions.step(at, static_cast<uint8_t>(byte));
    at = positions.is_full() ? positions.step(positions.clear_except(at), static_cast<uint8_t>(byte)) : next;
  }
  return positions.can_end(at);
}

Result<Automaton> ReplyForm::compile(const Vocabulary& vocabulary, std::vector<std::string>& ignored) const {
  Rules rules;
  LINNET_ASSIGN(const RuleId answer, add_answer(rules, vocabulary, ignored));
  Expression reply;
  if (request_.reasoning != ReasoningStart::kNever) {
    const ReasoningMarks& marks = *request_.marks;
    Expression thoughts;
    LINNET_ASSIGN(Dfa closed, thoughts.anything().text(marks.close).finish());
    reply.open();
    const bool is_free = !request_.content && !request_.must_call;
    if (request_.reasoning == ReasoningStart::kPossible)
      add_pattern(reply, is_free ? "~" : "").text(marks.open);
    reply.call(rules.add(up_to_first_match(std::move(closed))));
    if (!is_free) reply.text(marks.gap);
    reply.close().repeat(request_.reasoning == ReasoningStart::kPossible ? 0 : 1, 1);
  }
  const RuleId root = rules.add(reply.call(answer));
  return within(request_.tools ? "the tools" : "the grammar", Automaton::build(std::move(rules), root));
}

}  // namespace linnet
