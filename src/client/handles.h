#pragma once

// The public C API, with owning handles and Result.

#include <memory>

#include "base/result.h"
#include "linnet/linnet.h"

namespace linnet::client {

struct CloseHandle {
  void operator()(linnet_engine* engine) const { linnet_engine_close(engine); }
  void operator()(linnet_model* model) const { linnet_model_close(model); }
  void operator()(linnet_adapter* adapter) const { linnet_adapter_close(adapter); }
  void operator()(linnet_grammar* grammar) const { linnet_grammar_close(grammar); }
  void operator()(linnet_tuning* tuning) const { linnet_tuning_close(tuning); }
  void operator()(linnet_session* session) const { linnet_session_close(session); }
};
using EngineHandle = std::unique_ptr<linnet_engine, CloseHandle>;
using ModelHandle = std::unique_ptr<linnet_model, CloseHandle>;
using AdapterHandle = std::unique_ptr<linnet_adapter, CloseHandle>;
using GrammarHandle = std::unique_ptr<linnet_grammar, CloseHandle>;
using SessionHandle = std::unique_ptr<linnet_session, CloseHandle>;

using Tokens = std::vector<linnet_token>;

// Calls a function of the C API, supplying its last argument.
template <typename Function, typename... Arguments>
Status call(Function function, Arguments... arguments) {
  linnet_error error = {};
  const linnet_status status = function(arguments..., &error);
  if (status == LINNET_OK) return {};
  return Error{static_cast<ErrorCode>(status), error.message};
}

inline linnet_text as_text(std::string_view text) {
  return {text.data(), text.size()};
}
inline std::string_view as_view(linnet_text text) {
  return {text.data, text.length};
}

Result<Tokens> tokenize(const linnet_model* model, std::string_view text, uint32_t flags);
const char* name_of(linnet_heat heat);
const char* name_of(linnet_finish_reason reason);

}  // namespace linnet::client
