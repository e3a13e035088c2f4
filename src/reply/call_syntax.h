#pragma once

#include <span>
#include <vector>

#include "grammar/schema/notation.h"
#include "text/tokenizer.h"

#include "base/json_fwd.h"

namespace linnet {

// How a model writes tool calls: `open`, calls with `between` among them, and `close`. Each is a pattern.
struct CallSyntax {
  std::string open;
  // A call is before_name, the name, after_name, the arguments and after_arguments.
  std::vector<std::string> before_name;  // Any of them; the first is the one to write.
  std::string after_name;
  Notation notation;
  std::string after_arguments;
  std::optional<std::string> between;  // Absent if a reply has at most one call.
  std::string close;
  // A token whose presence shows that the model knows this syntax, even if its template does not.
  std::string_view telltale;

  // Those that templates and vocabularies are searched for. The last is for any other model.
  static std::vector<CallSyntax> all(const Tokenizer& tokenizer);

  // What shows that a name has ended: a byte, or a control token's start.
  char name_ender() const;
  // Takes all that comes before a call's arguments, and returns its name. Nothing if that is not whole.
  std::optional<std::string_view> take_name(std::string_view& text, bool is_first) const;
  // Spelled text for a list of {"function": {"name", "arguments"}}.
  std::string write(const Json& calls) const;
};

}  // namespace linnet
