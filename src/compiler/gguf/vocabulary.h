#pragma once

#include "compiler/gguf/header.h"
#include "compiler/import/tokenizer_spec.h"

namespace linnet {

struct GgufVocabulary {
  TokenizerSpec spec;
  std::vector<Token> end_tokens;                    // Sorted.
  std::map<std::string, std::string> named_tokens;  // Such as "bos_token" and "<s>".
};

// The tokenizer that the file's was converted from. An unknown model or pre-tokenizer is refused by name.
Result<GgufVocabulary> gguf_vocabulary(const GgufHeader& header);

}  // namespace linnet
