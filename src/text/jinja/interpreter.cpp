#include "text/jinja/interpreter.h"

#include "text/jinja/access.h"
#include "text/jinja/builtins.h"
#include "text/jinja/loop.h"
#include "text/jinja/printing.h"
#include "text/jinja/scopes.h"

namespace linnet::jinja {
namespace {

enum class Flow { kNext, kBreak, kContinue };

// `name` is a constant of the template, so it outlives the value.
Value named_if_undefined(Value value, const Value& name) {
  if (value.is(Kind::kUndefined) && name.is(Kind::kString)) return Value::undefined(name.text().c_str());
  return value;
}

// The handlers of nodes are kept out of line, so that each level of nesting takes only the stack that it
// needs.
class Interpreter {
 public:
  Interpreter(const Program& program, Budget& budget, const Entries& variables, int64_t now)
      : program_(program), budget_(budget), scopes_(budget) {
    for (const std::string& name : program.names) {
      if (const Value* variable = variables.find(budget, name)) {
        globals_.push_back(*variable);
      } else if (const Builtin* function = find_function(name)) {
        globals_.push_back(budget.method(*function, Value::integer(now)));
      } else {
        globals_.push_back(Value::undefined(name.c_str()));
      }
    }
  }

  Text run() && {
    try {
      execute(program_.body);
    } catch (Failure& failure) {
      failure.locate(at_);
      throw;
    }
    return std::move(output_);
  }

 private:
  Flow execute(const Block& block) {
    for (const Statement* statement : block)
      if (const Flow flow = execute(*statement); flow != Flow::kNext) return flow;
    return Flow::kNext;
  }

  Flow execute(const Statement& node) {
    at_ = node.at;
    budget_.descend();
    switch (node.type) {
      case Statement::kIf: return execute(chosen_branch(node));
      case Statement::kFor: return execute_for(node);
      case Statement::kCapture: return execute_capture(node);
      case Statement::kWith: return execute_with(node);
      case Statement::kBreak: return Flow::kBreak;
      case Statement::kContinue: return Flow::kContinue;
      case Statement::kOutput: print(budget_, output_, evaluate(*node.value)); break;
      case Statement::kSet: assign(*node.target, evaluate(*node.value)); break;
      case Statement::kMacro: assign(*node.target, make_macro(node)); break;
      case Statement::kCall: print(budget_, output_, call(*node.value, &node)); break;
    }
    return Flow::kNext;
  }

  [[gnu::noinline]] const Block& chosen_branch(const Statement& node) {
    for (const Statement::Branch& branch : node.branches)
      if (evaluate(*branch.condition).truthy()) return branch.body;
    return node.otherwise;
  }

  [[gnu::noinline]] Value make_loop(const Statement& node) {
    auto loop = std::make_shared<Loop>();
    loop->source = iterate(budget_, evaluate(*node.value));
    loop->filtered = node.condition != nullptr;
    if (loop->filtered) {
      loop->condition = [this, &node, outer = scopes_.innermost()](const Value& item) {
        const Scopes::Entered scope(scopes_, outer);
        assign(*node.target, item);
        return evaluate(*node.condition).truthy();
      };
    }
    const size_t bytes = loop->filtered ? loop->source.items().size() * sizeof(void*) : 0;
    return budget_.adopt(Kind::kLoop, loop, bytes, depth_of(loop->source));
  }

  [[gnu::noinline]] Flow execute_for(const Statement& node) {
    const Value loop_value = make_loop(node);
    Loop& loop = loop_value.as<Loop>();
    // Jinja runs `else` unless some round reached the end of the body.
    bool finished_a_round = false;
    for (size_t index = 0; const Value* item = loop.item(index); ++index) {
      loop.index = index;
      const Scopes::Entered scope(scopes_);
      scopes_.assign(kLoopSymbol, loop_value);
      assign(*node.target, *item);
      const Flow flow = execute(node.body);
      if (flow == Flow::kBreak) break;
      finished_a_round |= flow == Flow::kNext;
    }
    loop.condition = nullptr;
    if (finished_a_round) return Flow::kNext;
    const Scopes::Entered scope(scopes_);
    return execute(node.otherwise);
  }

  // Blocks and macros all write to the one output, whose limit then bounds them together.
  [[gnu::noinline]] Value take_output(size_t begin) { return budget_.string(output_.cut_tail(begin)); }

  [[gnu::noinline]] Flow execute_capture(const Statement& node) {
    Value result;
    {
      const Scopes::Entered scope(scopes_);
      const size_t begin = output_.size();
      const Flow flow = execute(node.body);
      captured_ = take_output(begin);
      if (flow != Flow::kNext) return flow;
      result = evaluate(*node.value);
    }
    if (node.target) {
      assign(*node.target, result);
    } else {
      print(budget_, output_, result);
    }
    return Flow::kNext;
  }

  [[gnu::noinline]] Flow execute_with(const Statement& node) {
    Values values;
    for (const Statement* assignment : node.assignments) values.push_back(evaluate(*assignment->value));
    const Scopes::Entered scope(scopes_);
    for (size_t i = 0; i < values.size(); ++i) assign(*node.assignments[i]->target, values[i]);
    return execute(node.body);
  }

  [[gnu::noinline]] void assign(const Expression& target, const Value& value) {
    budget_.descend();
    if (target.type == Expression::kVariable) return scopes_.assign(target.symbol, value);
    if (target.type == Expression::kAttribute)
      return budget_.assign_member(evaluate(*target.operands[0]), target.value, value);
    const Value parts = iterate(budget_, value);
    if (parts.items().size() != target.operands.size())
      stop(ErrorCode::kTemplate, "expected ", target.operands.size(), " values to unpack, got ",
           parts.items().size());
    for (size_t i = 0; i < target.operands.size(); ++i) assign(*target.operands[i], parts.items()[i]);
  }

  [[gnu::noinline]] Value evaluate(const Expression& node) {
    budget_.descend();
    switch (node.type) {
      case Expression::kVariable: {
        const Value* assigned = scopes_.find(node.symbol);
        return assigned ? *assigned : globals_[node.symbol];
      }
      case Expression::kList:
      case Expression::kTuple: return make_sequence(node);
      case Expression::kDict: return make_dict(node);
      case Expression::kAttribute:
      case Expression::kItem: return member(node);
      case Expression::kSlice: return slice(node);
      case Expression::kNot:
      case Expression::kNegative:
      case Expression::kPositive: return unary(node);
      case Expression::kChain: return chain(node);
      case Expression::kComparison: return comparison(node);
      case Expression::kConditional: return conditional(node);
      case Expression::kCall: return call(node, nullptr);
      case Expression::kBuiltin: return filter_or_test(node);
      case Expression::kCaptured: return std::move(captured_);
      default: return node.value;
    }
  }

  Value operand(const Expression& node, size_t index) { return evaluate(*node.operands[index]); }

  [[gnu::noinline]] Value make_sequence(const Expression& node) {
    Values items;
    for (const Expression* item : node.operands) items.push_back(evaluate(*item));
    return budget_.sequence(node.type == Expression::kList ? Kind::kList : Kind::kTuple, std::move(items));
  }

  [[gnu::noinline]] Value make_dict(const Expression& node) {
    Entries entries;
    for (size_t i = 0; i < node.operands.size(); i += 2) {
      const Value key = operand(node, i);
      entries.set(budget_, key, operand(node, i + 1));
    }
    return budget_.dict(std::move(entries));
  }

  [[gnu::noinline]] Value member(const Expression& node) {
    const Value object = operand(node, 0);
    if (node.type == Expression::kAttribute) {
      at_ = node.at;
      return named_if_undefined(get_attribute(budget_, object, node.value.view()), node.value);
    }
    const Value key = operand(node, 1);
    at_ = node.at;
    if (node.operands[1]->type != Expression::kConstant) return get_item(budget_, object, key);
    return named_if_undefined(get_item(budget_, object, key), key);
  }

  [[gnu::noinline]] Value slice(const Expression& node) {
    const Value object = operand(node, 0), start = operand(node, 1), end = operand(node, 2),
                stride = operand(node, 3);
    at_ = node.at;
    return get_slice(budget_, object, start, end, stride);
  }

  [[gnu::noinline]] Value unary(const Expression& node) {
    const Value value = operand(node, 0);
    if (node.type == Expression::kNot) return Value::boolean(!value.truthy());
    return node.type == Expression::kNegative ? negate(value) : negate(negate(value));
  }

  [[gnu::noinline]] Value chain(const Expression& node) {
    Value result = operand(node, 0);
    for (size_t i = 0; i < node.operators.size(); ++i) {
      const Operator op = node.operators[i];
      if ((op == Operator::kOr && result.truthy()) || (op == Operator::kAnd && !result.truthy())) break;
      const Value right = operand(node, i + 1);
      at_ = node.at;
      result = apply_operator(budget_, op, result, right);
    }
    return result;
  }

  [[gnu::noinline]] Value comparison(const Expression& node) {
    Value left = operand(node, 0);
    for (size_t i = 0; i < node.operators.size(); ++i) {
      Value right = operand(node, i + 1);
      at_ = node.at;
      if (!apply_operator(budget_, node.operators[i], left, right).truthy()) return Value::boolean(false);
      left = std::move(right);
    }
    return Value::boolean(true);
  }

  [[gnu::noinline]] Value conditional(const Expression& node) {
    const size_t chosen = operand(node, 0).truthy() ? 1 : 2;
    return chosen < node.operands.size() ? operand(node, chosen) : Value();
  }

  void add_named(Arguments& arguments, const Value& name, const Value& value) {
    if (arguments.named.find(budget_, name.view()))
      stop(ErrorCode::kTemplate, "the argument '", name.view(), "' is given twice");
    arguments.named.set(budget_, name, value);
  }

  [[gnu::noinline]] Arguments arguments_of(const Expression& node) {
    Arguments arguments;
    for (const Expression* argument : std::span(node.operands).subspan(1)) {
      if (argument->type == Expression::kNamed) {
        add_named(arguments, argument->value, operand(*argument, 0));
      } else if (argument->type == Expression::kSpreadNamed) {
        const Value dict = operand(*argument, 0);
        for (const auto& [name, value] : dict.entries()) add_named(arguments, name, value);
      } else if (argument->type == Expression::kSpread) {
        const Value list = iterate(budget_, operand(*argument, 0));
        for (const Value& item : list.items()) arguments.positional.push_back(item);
      } else {
        arguments.positional.push_back(evaluate(*argument));
      }
      if (arguments.positional.size() + arguments.named.size() > kMaxArguments)
        stop(ErrorCode::kLimit, "a call has more than ", kMaxArguments, " arguments");
    }
    at_ = node.at;
    return arguments;
  }

  [[gnu::noinline]] Value filter_or_test(const Expression& node) {
    if (!node.builtin) stop_at(node.at, ErrorCode::kUnsupported, node.value.view());
    const Value subject = operand(node, 0);
    return invoke(budget_, *node.builtin, subject, arguments_of(node));
  }

  [[gnu::noinline]] Value callee_of(const Expression& call_node) {
    const Expression& node = *call_node.operands[0];
    if (node.type != Expression::kAttribute) return evaluate(node);
    const Value object = operand(node, 0);
    at_ = node.at;
    Value method = get_attribute(budget_, object, node.value.view());
    if (method.is(Kind::kUndefined))
      stop(ErrorCode::kTemplate, "the method '", node.value.view(), "' of ", object.type_name(),
           " is not supported");
    return method;
  }

  // `block` is the `call` tag whose body becomes the macro's `caller`, or null.
  [[gnu::noinline]] Value call(const Expression& node, const Statement* block) {
    const Value callee = callee_of(node);
    Arguments arguments = arguments_of(node);
    if (!callee.is(Kind::kCallable)) callee.reject("a function");
    if (block) add_named(arguments, budget_.string("caller"), make_macro(*block));
    const Callable& function = callee.as<Callable>();
    if (function.builtin) return invoke(budget_, *function.builtin, function.self, arguments);
    return call_macro(function, arguments);
  }

  [[gnu::noinline]] Value make_macro(const Statement& node) {
    auto macro = std::make_shared<Callable>();
    macro->macro = &node;
    macro->scope = scopes_.innermost();
    macro->scope_serial = scopes_.serial(macro->scope);
    return budget_.adopt(Kind::kCallable, std::move(macro), 0, 0);
  }

  Value call_macro(const Callable& function, const Arguments& arguments) {
    if (scopes_.serial(function.scope) != function.scope_serial)
      stop(ErrorCode::kUnsupported,
           "calling a macro after the block that defined it has ended is not supported");
    if (++macro_depth_ > kMaxMacroDepth)
      stop(ErrorCode::kLimit, "macros nest more than ", kMaxMacroDepth, " deep");
    const Scopes::Entered scope(scopes_, function.scope);
    bind_parameters(*function.macro, arguments);
    const size_t begin = output_.size();
    execute(function.macro->body);
    --macro_depth_;
    return take_output(begin);
  }

  [[gnu::noinline]] void bind_parameters(const Statement& macro, const Arguments& arguments) {
    const Values& positional = arguments.positional;
    std::vector<const Parameter*> defaulted;
    for (size_t i = 0; i < macro.parameters.size(); ++i) {
      const Parameter& parameter = macro.parameters[i];
      const std::string& name = program_.names[parameter.symbol];
      const Value* given = i < positional.size() ? &positional[i] : arguments.named.find(budget_, name);
      budget_.step();
      scopes_.assign(parameter.symbol, given ? *given : Value::undefined(name.c_str()));
      if (!given && parameter.fallback) defaulted.push_back(&parameter);
    }
    bind_extra_arguments(macro, arguments);
    for (const Parameter* parameter : defaulted)
      scopes_.assign(parameter->symbol, evaluate(*parameter->fallback));
  }

  void bind_extra_arguments(const Statement& macro, const Arguments& arguments) {
    const size_t by_position = std::min(arguments.positional.size(), macro.parameters.size());
    const auto extra = std::span(arguments.positional).subspan(by_position);
    if (macro.takes_varargs) {
      scopes_.assign(kVarargsSymbol, budget_.sequence(Kind::kTuple, Values(extra.begin(), extra.end())));
    } else if (!extra.empty()) {
      stop(ErrorCode::kTemplate, "a macro takes at most ", macro.parameters.size(), " arguments");
    }
    if (macro.takes_caller) scopes_.assign(kCallerSymbol, Value::undefined("caller"));
    Entries unclaimed;
    for (const auto& [name, value] : arguments.named) {
      bool claimed = false;
      for (const Parameter& parameter : std::span(macro.parameters).subspan(by_position)) {
        budget_.copied(name.view().size());
        claimed |= program_.names[parameter.symbol] == name.view();
      }
      if (claimed) continue;
      if (macro.takes_caller && name.view() == "caller") {
        scopes_.assign(kCallerSymbol, value);
      } else if (macro.takes_kwargs) {
        unclaimed.set(budget_, name, value);
      } else {
        stop(ErrorCode::kTemplate, "a macro got an unexpected argument '", name.view(), "'");
      }
    }
    if (macro.takes_kwargs) scopes_.assign(kKwargsSymbol, budget_.dict(std::move(unclaimed)));
  }

  const Program& program_;
  Budget& budget_;
  Scopes scopes_;
  Values globals_;  // By symbol.
  Text output_;
  Value captured_;  // Passed from a block to its first filter.
  size_t macro_depth_ = 0;
  Position at_;  // Of the operation in progress, for errors.
};

}  // namespace

Text run_program(const Program& program, Budget& budget, const Entries& variables, int64_t now) {
  return Interpreter(program, budget, variables, now).run();
}

}  // namespace linnet::jinja
