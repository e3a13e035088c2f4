#pragma once

// A GGUF file names its tokenizer's stages, where tokenizer.json spells them out. These spell them out again.

#include "base/json_fwd.h"
#include "compiler/import/tokenizer_spec.h"

namespace linnet {

// Each adds its stages to a spec that has its tokens, as import_tokenizer_stages does, and returns whether a
// text begins with BOS if the file does not say. `settings` is the file's metadata.
Result<bool> add_byte_level_stages(const Json& settings, TokenizerSpec& spec);
Result<bool> add_sentencepiece_stages(const Json& settings, bool usually_prefixes, TokenizerSpec& spec);

}  // namespace linnet
