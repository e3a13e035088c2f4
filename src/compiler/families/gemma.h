#pragma once

#include "compiler/families/decoder.h"

namespace linnet {

// What Gemma 2, 3 and 4 share.
Decoder gemma_decoder(GraphBuilder& builder, std::string_view defaults);
// All of a layer that comes after its attention.
void finish_gemma_layer(Decoder& model, BufferId attended, uint32_t inner);
void add_gemma_head(Decoder& model);

}  // namespace linnet
