#include "text/jinja/expression_parser.h"

#include "text/jinja/builtins.h"
#include "text/jinja/numbers.h"

namespace linnet::jinja {
namespace {

// From the loosest binding to the tightest.
enum Level : int {
  kOrLevel,
  kAndLevel,
  kComparisonLevel,
  kSumLevel,
  kTildeLevel,
  kProductLevel,
  kPowerLevel
};

struct Spelling {
  std::string_view word;
  Operator op;
  Level level;
};

constexpr Spelling kOperators[] = {
    {"or", Operator::kOr, kOrLevel},
    {"and", Operator::kAnd, kAndLevel},
    {"==", Operator::kEqual, kComparisonLevel},
    {"!=", Operator::kNotEqual, kComparisonLevel},
    {"<", Operator::kLess, kComparisonLevel},
    {"<=", Operator::kLessOrEqual, kComparisonLevel},
    {">", Operator::kGreater, kComparisonLevel},
    {">=", Operator::kGreaterOrEqual, kComparisonLevel},
    {"in", Operator::kIn, kComparisonLevel},
    {"+", Operator::kAdd, kSumLevel},
    {"-", Operator::kSubtract, kSumLevel},
    {"~", Operator::kConcatenate, kTildeLevel},
    {"*", Operator::kMultiply, kProductLevel},
    {"/", Operator::kDivide, kProductLevel},
    {"//", Operator::kFloorDivide, kProductLevel},
    {"%", Operator::kModulo, kProductLevel},
    {"**", Operator::kPower, kPowerLevel},
};

}  // namespace

ExpressionParser::ExpressionParser(std::vector<Lexeme> lexemes, Program& program)
    : lexemes_(std::move(lexemes)), program_(program) {
  for (const std::string& name : program.names) symbols_.emplace(name, static_cast<Symbol>(symbols_.size()));
}

bool ExpressionParser::sees(std::string_view word, size_t ahead) const {
  const Lexeme& lexeme = peek(ahead);
  return (lexeme.type == Lexeme::kName || lexeme.type == Lexeme::kSign) && lexeme.text == word;
}

bool ExpressionParser::accept(std::string_view word) {
  if (!sees(word)) return false;
  ++next_;
  return true;
}

void ExpressionParser::expect(std::string_view word) {
  if (!accept(word)) unexpected(concat("'", word, "'"));
}

const Lexeme& ExpressionParser::expect(Lexeme::Type type, std::string_view description) {
  if (peek().type != type) unexpected(description);
  return lexemes_[next_++];
}

void ExpressionParser::unexpected(std::string_view wanted) const {
  const Lexeme& found = peek();
  stop_at(found.at, ErrorCode::kMalformed, "expected ", wanted, ", got ",
          found.type == Lexeme::kEnd ? "the end of the template" : concat("'", found.text, "'"));
}

Expression& ExpressionParser::make(Expression::Type type, std::initializer_list<const Expression*> operands) {
  Expression& node = program_.expressions.emplace_back();
  node.type = type;
  node.at = peek().at;
  node.operands = operands;
  return node;
}

const Expression* ExpressionParser::constant(Value value) {
  Expression& node = make(Expression::kConstant);
  node.value = std::move(value);
  return &node;
}

const Expression* ExpressionParser::variable() {
  Expression& node = make(Expression::kVariable);
  const std::string& name = expect(Lexeme::kName, "a name").text;
  const auto [entry, is_new] = symbols_.emplace(name, static_cast<Symbol>(symbols_.size()));
  if (is_new) program_.names.push_back(name);
  node.symbol = entry->second;
  if (node.symbol < special_name_uses_.size()) ++special_name_uses_[node.symbol];
  return &node;
}

const Expression* ExpressionParser::attribute_of(const Expression* object) {
  Expression& node = make(Expression::kAttribute, {object});
  node.value = Value::constant(expect(Lexeme::kName, "an attribute's name").text);
  return &node;
}

const Expression* ExpressionParser::expression() {
  const size_t unknown_before = unknown_builtins_.size();
  const Expression* result = operation(kOrLevel);
  while (accept("if")) {
    Expression& node = make(Expression::kConditional, {operation(kOrLevel), result});
    if (accept("else")) node.operands.push_back(expression());
    unknown_builtins_.resize(unknown_before);
    result = &node;
  }
  return result;
}

const Expression* ExpressionParser::expression_list(bool allow_conditional) {
  const auto item = [&] { return allow_conditional ? expression() : operation(kOrLevel); };
  const Expression* first = item();
  if (!sees(",")) return first;
  Expression& tuple = make(Expression::kTuple, {first});
  while (accept(",") && !sees(")") && peek().type != Lexeme::kTagEnd && peek().type != Lexeme::kOutputEnd)
    tuple.operands.push_back(item());
  return &tuple;
}

std::optional<Operator> ExpressionParser::accept_operator(int level) {
  if (level == kComparisonLevel && sees("not") && sees("in", 1)) {
    next_ += 2;
    return Operator::kNotIn;
  }
  for (const Spelling& spelling : kOperators)
    if (spelling.level == level && accept(spelling.word)) return spelling.op;
  return std::nullopt;
}

const Expression* ExpressionParser::operation(int level) {
  stack_.check();
  if (level > kPowerLevel) return unary(true);
  if (level == kComparisonLevel && accept("not")) return &make(Expression::kNot, {operation(level)});
  const Position start = peek().at;
  const Expression* first = operation(level + 1);
  std::optional<Operator> op = accept_operator(level);
  if (!op) return first;
  Expression& chain = make(level == kComparisonLevel ? Expression::kComparison : Expression::kChain, {first});
  chain.at = start;
  for (; op; op = accept_operator(level)) {
    chain.operators.push_back(*op);
    chain.operands.push_back(operation(level + 1));
  }
  return &chain;
}

const Expression* ExpressionParser::unary(bool with_filters) {
  stack_.check();
  const Expression* node = nullptr;
  if (accept("-")) {
    node = &make(Expression::kNegative, {unary(false)});
  } else if (accept("+")) {
    node = &make(Expression::kPositive, {unary(false)});
  } else {
    node = postfixes(primary());
  }
  while (with_filters) {
    if (accept("|")) {
      node = filter(node);
    } else if (accept("is")) {
      node = test(node);
    } else if (sees("(")) {
      node = arguments(make(Expression::kCall, {node}));
    } else {
      break;
    }
  }
  return node;
}

const Expression* ExpressionParser::primary() {
  if (accept("true") || accept("True")) return constant(Value::boolean(true));
  if (accept("false") || accept("False")) return constant(Value::boolean(false));
  if (accept("none") || accept("None")) return constant(Value::none());
  if (accept("(")) return parenthesized();
  if (accept("[")) return collection(Expression::kList, "]");
  if (accept("{")) return collection(Expression::kDict, "}");
  switch (peek().type) {
    case Lexeme::kName: return variable();
    case Lexeme::kNumber: return number();
    case Lexeme::kString: return strings();
    default: unexpected("an expression");
  }
}

const Expression* ExpressionParser::number() {
  const std::string& text = peek().text;
  const int prefix = text.size() > 1 ? text[1] | 0x20 : 0;
  const int base = prefix == 'x' ? 16 : prefix == 'o' ? 8 : prefix == 'b' ? 2 : 10;
  Value value;
  if (const auto integer = parse_integer(text, base)) {
    value = Value::integer(*integer);
  } else if (const auto real = parse_real(text)) {
    value = Value::real(*real);
  } else {
    unexpected("a number");
  }
  ++next_;
  return constant(std::move(value));
}

const Expression* ExpressionParser::strings() {
  std::string text;
  while (peek().type == Lexeme::kString) text += lexemes_[next_++].text;
  return constant(Value::constant(text));
}

const Expression* ExpressionParser::parenthesized() {
  const Expression* inside = sees(")") ? &make(Expression::kTuple) : expression_list();
  expect(")");
  return inside;
}

const Expression* ExpressionParser::collection(Expression::Type type, std::string_view closer) {
  Expression& node = make(type);
  while (!sees(closer)) {
    node.operands.push_back(expression());
    if (type == Expression::kDict) {
      expect(":");
      node.operands.push_back(expression());
    }
    if (!accept(",")) break;
  }
  expect(closer);
  return &node;
}

const Expression* ExpressionParser::postfixes(const Expression* object) {
  while (true) {
    if (accept(".")) {
      object = peek().type == Lexeme::kNumber ? &make(Expression::kItem, {object, number()})
                                              : attribute_of(object);
    } else if (accept("[")) {
      object = subscript(object);
    } else if (sees("(")) {
      object = arguments(make(Expression::kCall, {object}));
    } else {
      return object;
    }
  }
}

const Expression* ExpressionParser::subscript(const Expression* object) {
  const auto bound = [&] { return sees(":") || sees("]") ? constant(Value::none()) : expression(); };
  Expression& node = make(Expression::kItem, {object});
  node.operands.push_back(sees(":") ? bound() : expression());
  if (accept(":")) {
    node.type = Expression::kSlice;
    node.operands.push_back(bound());
    node.operands.push_back(accept(":") ? bound() : constant(Value::none()));
  }
  expect("]");
  return &node;
}

Expression& ExpressionParser::builtin(const Expression* subject, std::string_view role,
                                      const Builtin* (*look_up)(std::string_view)) {
  Expression& node = make(Expression::kBuiltin, {subject});
  const std::string& name = expect(Lexeme::kName, concat("the name of a ", role)).text;
  node.builtin = look_up(name);
  if (!node.builtin) {
    node.value = Value::constant(concat("the ", role, " '", name, "' is not supported"));
    unknown_builtins_.push_back(&node);
  }
  return node;
}

const Expression* ExpressionParser::filter(const Expression* subject) {
  Expression& node = builtin(subject, "filter", find_filter);
  return sees("(") ? arguments(node) : &node;
}

const Expression* ExpressionParser::test(const Expression* subject) {
  const bool negated = accept("not");
  Expression& node = builtin(subject, "test", find_test);
  const Lexeme::Type next = peek().type;
  if (sees("(")) {
    arguments(node);
  } else if (next == Lexeme::kString || next == Lexeme::kNumber || sees("[") || sees("{") ||
             (next == Lexeme::kName && !sees("else") && !sees("or") && !sees("and"))) {
    node.operands.push_back(postfixes(primary()));
  }
  return negated ? &make(Expression::kNot, {&node}) : &node;
}

const Expression* ExpressionParser::arguments(Expression& call) {
  expect("(");
  while (!sees(")")) {
    call.operands.push_back(argument());
    if (!accept(",")) break;
  }
  expect(")");
  return &call;
}

const Expression* ExpressionParser::argument() {
  if (accept("*")) return &make(Expression::kSpread, {expression()});
  if (accept("**")) return &make(Expression::kSpreadNamed, {expression()});
  if (peek().type != Lexeme::kName || !sees("=", 1)) return expression();
  Expression& node = make(Expression::kNamed);
  node.value = Value::constant(peek().text);
  next_ += 2;
  node.operands.push_back(expression());
  return &node;
}

}  // namespace linnet::jinja
