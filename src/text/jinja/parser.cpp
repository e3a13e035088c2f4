#include "text/jinja/parser.h"

#include <algorithm>

#include "text/jinja/expression_parser.h"

namespace linnet::jinja {
namespace {

class Parser : ExpressionParser {
 public:
  Parser(std::string_view source, Program& program)
      : ExpressionParser(lex(source), program), output_(program) {}

  void run() {
    try {
      output_.body = block({});
    } catch (Failure& failure) {
      failure.locate(peek().at);
      throw;
    }
    for (const Expression* unknown : unknown_builtins_)
      stop_at(unknown->at, ErrorCode::kUnsupported, unknown->value.view());
  }

 private:
  Statement& add(Statement::Type type) {
    Statement& node = output_.statements.emplace_back();
    node.type = type;
    node.at = peek().at;
    return node;
  }

  // Stops at the name of the first tag that is one of `closers`, or at the end if there are none.
  Block block(std::initializer_list<std::string_view> closers) {
    stack_.check();
    Block statements;
    while (peek().type != Lexeme::kEnd) {
      if (peek().type != Lexeme::kTagBegin) {
        statements.push_back(&output());
        continue;
      }
      expect(Lexeme::kTagBegin, "a tag");
      if (std::ranges::any_of(closers, [&](std::string_view closer) { return sees(closer); }))
        return statements;
      statements.push_back(&tag());
      expect(Lexeme::kTagEnd, "'%}'");
    }
    if (closers.size() > 0) unexpected(concat("'", *std::rbegin(closers), "'"));
    return statements;
  }

  // The rest of an opening tag, and the block that follows it.
  Block body(std::initializer_list<std::string_view> closers) {
    accept(":");
    expect(Lexeme::kTagEnd, "'%}'");
    return block(closers);
  }

  Block body_through(std::string_view closer) {
    Block statements = body({closer});
    expect(closer);
    return statements;
  }

  Statement& output() {
    Statement& node = add(Statement::kOutput);
    if (peek().type == Lexeme::kData) {
      node.value = constant(Value::constant(expect(Lexeme::kData, "text").text));
    } else {
      expect(Lexeme::kOutputBegin, "'{{'");
      node.value = expression_list();
      expect(Lexeme::kOutputEnd, "'}}'");
    }
    return node;
  }

  Statement& tag() {
    if (accept("if")) return if_tag();
    if (accept("for")) return for_tag();
    if (accept("set")) return set_tag();
    if (accept("macro")) return macro_tag();
    if (accept("call")) return call_tag();
    if (accept("filter")) return filter_tag();
    if (accept("with")) return with_tag();
    if (accept("generation")) return generation_tag();
    if (in_loop_ && accept("break")) return add(Statement::kBreak);
    if (in_loop_ && accept("continue")) return add(Statement::kContinue);
    for (const std::string_view name :
         {"autoescape", "block", "extends", "from", "import", "include", "print"})
      if (sees(name)) stop(ErrorCode::kUnsupported, "the tag '", name, "' is not supported");
    unexpected("a tag that can stand here");
  }

  Statement& if_tag() {
    Statement& node = add(Statement::kIf);
    const size_t unknown_before = unknown_builtins_.size();
    do {
      const Expression* condition = expression_list(false);
      node.branches.push_back({condition, body({"elif", "else", "endif"})});
    } while (accept("elif"));
    if (accept("else")) node.otherwise = body({"endif"});
    expect("endif");
    unknown_builtins_.resize(unknown_before);
    return node;
  }

  Statement& for_tag() {
    Statement& node = add(Statement::kFor);
    node.target = targets(false);
    expect("in");
    node.value = expression_list(false);
    if (accept("if")) node.condition = expression();
    if (sees("recursive")) stop(ErrorCode::kUnsupported, "a 'recursive' loop is not supported");
    const bool was_in_loop = std::exchange(in_loop_, true);
    node.body = body({"else", "endfor"});
    in_loop_ = was_in_loop;
    if (accept("else")) node.otherwise = body({"endfor"});
    expect("endfor");
    return node;
  }

  Statement& set_tag() {
    Statement& node = add(Statement::kSet);
    node.target = targets(true);
    if (accept("=")) {
      node.value = expression_list();
    } else {
      node.type = Statement::kCapture;
      node.value = more_filters(&make(Expression::kCaptured));
      node.body = body_through("endset");
    }
    return node;
  }

  Statement& filter_tag() {
    Statement& node = add(Statement::kCapture);
    node.value = more_filters(filter(&make(Expression::kCaptured)));
    node.body = body_through("endfilter");
    return node;
  }

  Statement& with_tag() {
    Statement& node = add(Statement::kWith);
    while (peek().type != Lexeme::kTagEnd) {
      if (!node.assignments.empty()) expect(",");
      Statement& assignment = add(Statement::kSet);
      assignment.target = targets(false);
      expect("=");
      assignment.value = expression();
      node.assignments.push_back(&assignment);
    }
    node.body = body_through("endwith");
    return node;
  }

  // Marks the assistant's text for training. For a prompt, only its scope matters.
  Statement& generation_tag() {
    Statement& node = add(Statement::kWith);
    function_body(node, "endgeneration");
    return node;
  }

  Statement& macro_tag() {
    Statement& node = add(Statement::kMacro);
    node.target = variable();
    parameters(node);
    function_body(node, "endmacro");
    return node;
  }

  Statement& call_tag() {
    Statement& node = add(Statement::kCall);
    if (sees("(")) parameters(node);
    node.value = expression();
    if (node.value->type != Expression::kCall) stop_at(node.at, ErrorCode::kMalformed, "'call' needs a call");
    function_body(node, "endcall");
    return node;
  }

  void parameters(Statement& macro) {
    expect("(");
    while (!accept(")")) {
      if (!macro.parameters.empty()) expect(",");
      const Symbol symbol = variable()->symbol;
      if (!macro.parameters.empty() && macro.parameters.back().fallback && !sees("="))
        unexpected("a default value");
      macro.parameters.push_back({symbol, accept("=") ? expression() : nullptr});
    }
  }

  void function_body(Statement& function, std::string_view closer) {
    const auto uses_before = special_name_uses_;
    const bool was_in_loop = std::exchange(in_loop_, false);
    function.body = body_through(closer);
    in_loop_ = was_in_loop;
    const auto takes = [&](Symbol symbol) {
      const auto declares = [&](const Parameter& parameter) { return parameter.symbol == symbol; };
      return special_name_uses_[symbol] > uses_before[symbol] &&
             std::ranges::none_of(function.parameters, declares);
    };
    function.takes_varargs = takes(kVarargsSymbol);
    function.takes_kwargs = takes(kKwargsSymbol);
    function.takes_caller = takes(kCallerSymbol);
  }

  const Expression* more_filters(const Expression* subject) {
    while (accept("|")) subject = filter(subject);
    return subject;
  }

  const Expression* targets(bool allow_attributes) {
    stack_.check();
    const Expression* first = target(allow_attributes);
    if (!sees(",")) return first;
    Expression& tuple = make(Expression::kTuple, {first});
    while (accept(",") && !sees(")") && !sees("in")) tuple.operands.push_back(target(allow_attributes));
    return &tuple;
  }

  const Expression* target(bool allow_attributes) {
    if (accept("(")) {
      const Expression* inside = targets(false);
      expect(")");
      return inside;
    }
    for (const std::string_view reserved : {"true", "false", "none", "True", "False", "None"})
      if (sees(reserved)) unexpected("a name to assign to");
    const Expression* name = variable();
    return allow_attributes && accept(".") ? attribute_of(name) : name;
  }

  Program& output_;
  bool in_loop_ = false;
};

}  // namespace

void parse_program(std::string_view source, Program& program) {
  Parser(source, program).run();
}

}  // namespace linnet::jinja
