#pragma once

// A session's tokens and cache pages, as they are in memory. docs/format.md is the specification.

#include "engine/evaluator.h"

namespace linnet {

inline constexpr uint32_t kSessionFormatVersion = 1;
inline constexpr size_t kMaxNoteBytes = size_t{64} << 20;

// `note` is the host's own: its messages, say.
Status save_session(Evaluator& evaluator, const Path& path, std::string_view note);

// Returns the note. A file that is refused leaves the evaluator as it was.
Result<std::string> restore_session(Evaluator& evaluator, const Path& path);

}  // namespace linnet
