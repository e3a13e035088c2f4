#pragma once

#include <string_view>
#include <vector>

#include "compiler/import/tokenizer_spec.h"

namespace linnet {

// The look-up tables of tokenizing::Bpe, which describes them. None leads to a control token.
struct BpeTables {
  std::vector<uint32_t> alphabet, alphabet_ids;
  std::vector<uint32_t> fallback;
  std::vector<std::string_view> words;  // Point into the spec.
  std::vector<uint32_t> word_ids;
  std::vector<uint32_t> first_merge, rights, ranks, results;
};

// Leaves out whatever cannot change an encoding. The ids in `spec` must be in range.
BpeTables build_bpe_tables(const TokenizerSpec& spec);

}  // namespace linnet
