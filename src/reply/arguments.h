#pragma once

// A call's arguments, between a model's notation and JSON.

#include "grammar/schema/notation.h"
#include "grammar/schema/parameter_kinds.h"

namespace linnet {

// Takes them from the start of spelled text that their grammar allows. Nothing if they are not whole yet.
// `kinds` serves only between tags, and null means that all are strings.
std::optional<std::string> read_arguments(std::string_view& text, const Notation& notation,
                                          const ParameterKinds* kinds);

// In JSON or as keywords. Templates write the other notations themselves.
std::string write_arguments(const Json& arguments, Notation::Kind kind);
// With a space after each comma and colon, as models see JSON in training.
std::string spaced_json(const Json& value);

}  // namespace linnet
