#pragma once

#include "base/json_fwd.h"
#include "base/result.h"
#include "compiler/import/tokenizer_spec.h"

namespace linnet {

// Reads Hugging Face's tokenizer.json, and the added tokens in tokenizer_config.json, which may be an empty
// object. Whatever docs/tokenizer.md does not list is refused by name, as kUnsupported.
Result<TokenizerSpec> import_tokenizer(const Json& tokenizer_json, const Json& tokenizer_config);

}  // namespace linnet
