// BitNet b1.58: Llama with a norm before each projection back to the stream. Its weights are ternary.

#include "compiler/families/families.h"

namespace linnet {

void describe_bitnet(GraphBuilder& builder) {
  Decoder model(builder, R"({"vocab_size": 128256, "hidden_size": 2560, "intermediate_size": 6912,
      "num_hidden_layers": 30, "num_attention_heads": 20, "num_key_value_heads": 5, "hidden_act": "relu2",
      "rms_norm_eps": 1e-5})");
  Decoder::Attention attention = model.attention(model.add_rope({.default_base = 500000}));
  attention.bias = model.config.flag("attention_bias");
  model.embed();
  model.for_each_layer([&](uint32_t) {
    const BufferId attended = model.attend(attention, model.normed("input_layernorm"));
    model.add_to_stream(model.normed("self_attn.attn_sub_norm", attended),
                        model.attention_out(attention.bias));
    const BufferId hidden =
        model.gated(model.normed("post_attention_layernorm"), model.config.size("intermediate_size"));
    model.add_to_stream(model.normed("mlp.ffn_sub_norm", hidden), model.down());
  });
  model.head();
}

}  // namespace linnet
