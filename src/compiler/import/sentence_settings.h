#pragma once

#include "base/json_fwd.h"
#include "platform/file.h"

namespace linnet {

// Adds to an encoder's config.json what sentence-transformers keeps in other files of the folder: "pooling",
// "normalise" and "max_seq_length". Any further step, such as a dense layer, is refused by name.
Status add_sentence_settings(const Path& folder, Json& config);

}  // namespace linnet
