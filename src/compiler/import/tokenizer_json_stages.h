#pragma once

#include "base/json_fwd.h"
#include "compiler/import/tokenizer_spec.h"

namespace linnet {

// Reads the stages around the model in tokenizer.json: normalizer, pre_tokenizer, post_processor and
// decoder. Each token's piece must hold its spelling; those of text tokens are decoded in place.
Status import_tokenizer_stages(const Json& tokenizer_json, TokenizerSpec& spec);

}  // namespace linnet
