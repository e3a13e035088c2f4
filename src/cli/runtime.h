#pragma once

// Engines and sessions as the flags ask for them.

#include "base/json_fwd.h"
#include "cli/options.h"
#include "platform/file.h"

namespace linnet::cli {

// The library's warnings go to standard error, and with `verbose` all that it says.
// The budget covers the whole process, with room for tokenising `text`.
Result<EngineHandle> create_engine(const RuntimeOptions& options, bool verbose = false,
                                   std::string_view text = {});
// Where /sys and /proc are read from: LINNET_SYSTEM_ROOT, or "/".
Path system_root();
linnet_schedule schedule_of(const linnet_session* session);
// It points into `options`.
linnet_session_options session_settings(const RuntimeOptions& options);
Result<linnet_memory_use> fit_model(linnet_engine* engine, const Path& path, const RuntimeOptions& options);
Result<SessionHandle> create_session(linnet_model* model, const RuntimeOptions& options);
Json placement_of(linnet_session* session);
std::string backend_of(linnet_session* session);

double prefill_speed(const linnet_generate_result& result);
double decode_speed(const linnet_generate_result& result);
double tokens_per_pass(const linnet_generate_result& result);

}  // namespace linnet::cli
