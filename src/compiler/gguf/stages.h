#pragma once

// A GGUF file names its tokenizer's stages, where tokenizer.json spells them out. These spell them out again.

#include "base/json_fwd.h"
#include "compiler/import/tokenizer_spec.h"

namespace linnet {

// Each adds its stages to a spec that has its tokens. `settings` is the file's metadata. The first returns
// whether a text begins with BOS if the file does not say.
Result<bool> add_byte_level_stages(const Json& settings, TokenizerSpec& spec);
Status add_sentencepiece_stages(const Json& settings, bool usually_prefixes, TokenizerSpec& spec);
Status add_word_piece_stages(const Json& settings, TokenizerSpec& spec);

}  // namespace linnet
