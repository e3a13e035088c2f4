#pragma once

#include "base/json_fwd.h"
#include "format/directory.h"
#include "platform/file.h"

namespace linnet {

// All that a source folder says about text.
struct TextFiles {
  std::vector<uint8_t> tokenizer;  // The container's section.
  TextSettings settings;           // All but the context's length.
  std::string licence;             // From the model card.
};

Result<TextFiles> import_text_files(const Path& folder, const Json& config);
// From the keys of generation_config.json.
Result<SamplingDefaults> sampling_defaults_of(const Json& generation);

}  // namespace linnet
