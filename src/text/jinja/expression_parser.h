#pragma once

#include <array>
#include <map>
#include <optional>

#include "text/jinja/lexer.h"
#include "text/jinja/syntax.h"

namespace linnet::jinja {

// Reads lexemes and builds expressions in `program`. The statement parser is built on it.
class ExpressionParser {
 protected:
  ExpressionParser(std::vector<Lexeme> lexemes, Program& program);

  const Lexeme& peek(size_t ahead = 0) const {
    return lexemes_[std::min(next_ + ahead, lexemes_.size() - 1)];
  }
  // `word` is a name or a sign.
  bool sees(std::string_view word, size_t ahead = 0) const;
  bool accept(std::string_view word);
  void expect(std::string_view word);
  const Lexeme& expect(Lexeme::Type type, std::string_view description);
  [[noreturn]] void unexpected(std::string_view wanted) const;

  Expression& make(Expression::Type type, std::initializer_list<const Expression*> operands = {});
  const Expression* constant(Value value);
  const Expression* variable();
  const Expression* attribute_of(const Expression* object);
  const Expression* expression();
  // An expression, or a tuple without brackets. Tags that go on with `if` allow no conditional.
  const Expression* expression_list(bool allow_conditional = true);
  // Starts at the filter's name.
  const Expression* filter(const Expression* subject);

  // As in Jinja, an unknown filter or test in a conditional part fails only if it is reached.
  std::vector<const Expression*> unknown_builtins_;
  std::array<size_t, kKwargsSymbol + 1> special_name_uses_{};
  StackGuard stack_;

 private:
  const Expression* operation(int level);
  std::optional<Operator> accept_operator(int level);
  const Expression* unary(bool with_filters);
  const Expression* primary();
  const Expression* number();
  const Expression* strings();
  const Expression* parenthesized();
  const Expression* collection(Expression::Type type, std::string_view closer);
  const Expression* postfixes(const Expression* object);
  const Expression* subscript(const Expression* object);
  const Expression* test(const Expression* subject);
  Expression& builtin(const Expression* subject, std::string_view role,
                      const Builtin* (*look_up)(std::string_view));
  const Expression* arguments(Expression& call);
  const Expression* argument();

  std::vector<Lexeme> lexemes_;
  size_t next_ = 0;
  Program& program_;
  std::map<std::string, Symbol> symbols_;
};

}  // namespace linnet::jinja
