#pragma once

#include "engine/model.h"

namespace linnet {

struct EmbedOptions {
  bool truncates = false;
  std::function<bool(size_t done)> proceed;  // Asked before each batch, with a count of texts. May be empty.
};

struct EmbedResult {
  size_t tokens = 0, truncated_texts = 0;
};

// The floats in one of its vectors; 0 for a model that makes none.
size_t embedding_size(const Plan& plan);

// Writes a vector for each text. Texts share passes over the weights, which changes no vector.
Result<EmbedResult> embed_texts(const Model& model, std::span<const std::string_view> texts,
                                const EmbedOptions& options, float* out);

}  // namespace linnet
