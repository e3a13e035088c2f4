#pragma once

// The public C API, with owning handles and Result.

#include <memory>

#include "base/result.h"
#include "cli/options.h"
#include "platform/file.h"

namespace linnet::cli {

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

// The library's warnings go to standard error, and with `verbose` all that it says.
// The budget covers the whole process, with room for tokenising `text`.
Result<EngineHandle> create_engine(const RuntimeOptions& options, bool verbose = false,
                                   std::string_view text = {});
// Where /sys and /proc are read from: LINNET_SYSTEM_ROOT, or "/".
Path system_root();
const char* name_of(linnet_heat heat);
linnet_schedule schedule_of(const linnet_session* session);
// It points into `options`.
linnet_session_options session_settings(const RuntimeOptions& options);
Result<linnet_memory_use> fit_model(linnet_engine* engine, const Path& path, const RuntimeOptions& options);
Result<SessionHandle> create_session(linnet_model* model, const RuntimeOptions& options);
Result<Tokens> tokenize(const linnet_model* model, std::string_view text, uint32_t flags);

double prefill_speed(const linnet_generate_result& result);
double decode_speed(const linnet_generate_result& result);
double tokens_per_pass(const linnet_generate_result& result);

}  // namespace linnet::cli
