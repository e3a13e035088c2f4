#pragma once

#include <deque>
#include <string>

#include "text/jinja/operators.h"
#include "text/jinja/value.h"

// The syntax tree. Nodes point to one another and are owned by the Program, so freeing it never recurses.
namespace linnet::jinja {

// An index into Program::names.
using Symbol = uint32_t;
inline constexpr Symbol kLoopSymbol = 0, kCallerSymbol = 1, kVarargsSymbol = 2, kKwargsSymbol = 3;

struct Expression {
  // The comments list the operands.
  enum Type : uint8_t {
    kConstant,
    kVariable,
    kList,         // items...
    kTuple,        // items...
    kDict,         // key, value, key, value...
    kAttribute,    // object; `value` is the name
    kItem,         // object, key
    kSlice,        // object, start, end, stride
    kNot,          // operand
    kNegative,     // operand
    kPositive,     // operand
    kChain,        // operands..., with `operators` between them, applied from the left
    kComparison,   // the same, but each neighbouring pair is compared
    kConditional,  // condition, then, and perhaps otherwise
    kCall,         // callee, arguments...
    kBuiltin,      // subject, arguments...; a filter or test
    kCaptured,     // The text of the block that a filter is applied to.
    kNamed,        // argument; `value` is the name
    kSpread,       // *argument
    kSpreadNamed,  // **argument
  };

  Type type = kConstant;
  Position at;
  std::vector<const Expression*> operands;
  std::vector<Operator> operators;
  Value value;
  Symbol symbol = 0;
  const Builtin* builtin = nullptr;  // Null if unknown; `value` then holds the error message.
};

using Block = std::vector<const Statement*>;

struct Parameter {
  Symbol symbol;
  const Expression* fallback;  // May be null.
};

struct Statement {
  // A target is a variable, a namespace's attribute, or a tuple of targets.
  enum Type : uint8_t {
    kOutput,   // value
    kIf,       // branches, otherwise
    kFor,      // target, value, perhaps condition, body, otherwise
    kSet,      // target, value
    kCapture,  // body, value (filters around kCaptured); into target, or the output if there is none
    kWith,     // assignments (kSet), body
    kMacro,    // target, parameters, body
    kCall,     // value (a call); parameters and body make its `caller`
    kBreak,
    kContinue,
  };

  struct Branch {
    const Expression* condition;
    Block body;
  };

  Type type = kOutput;
  Position at;
  const Expression* target = nullptr;
  const Expression* value = nullptr;
  const Expression* condition = nullptr;
  Block body, otherwise, assignments;
  std::vector<Branch> branches;
  std::vector<Parameter> parameters;
  // A macro accepts extra arguments only if its body names the variable that receives them.
  bool takes_varargs = false, takes_kwargs = false, takes_caller = false;
};

struct Program {
  Block body;
  std::vector<std::string> names = {"loop", "caller", "varargs", "kwargs"};
  std::deque<Expression> expressions;
  std::deque<Statement> statements;
};

}  // namespace linnet::jinja
