// Llama 1 to 3, SmolLM and SmolLM2, TinyLlama.

#include "compiler/families/families.h"

namespace linnet {

void describe_llama(GraphBuilder& builder) {
  Decoder model(builder, "{}");
  model.mlp_bias = model.config.flag("mlp_bias");
  Decoder::Attention attention = model.attention();
  attention.bias = model.config.flag("attention_bias");
  model.embed();
  model.for_each_layer([&](uint32_t) {
    model.add_attention(attention, attention.bias);
    model.add_mlp();
  });
  model.head();
}

}  // namespace linnet
