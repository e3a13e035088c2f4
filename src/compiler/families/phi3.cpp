// Phi-3, Phi-3.5 and Phi-4-mini: Llama with its projections stored together, and often LongRoPE.

#include "compiler/families/families.h"

namespace linnet {

void describe_phi3(GraphBuilder& builder) {
  Decoder model(builder, R"({"vocab_size": 32064, "hidden_size": 3072, "intermediate_size": 8192,
      "max_position_embeddings": 4096, "original_max_position_embeddings": 4096, "rms_norm_eps": 1e-5})");
  Decoder::Attention attention =
      model.attention(model.add_rope({.may_be_partial = true, .scaling_is_longrope = true}));
  attention.window = model.config.optional_size("sliding_window");
  const uint32_t queries = model.heads * model.head_size, kept = attention.kv_heads * model.head_size;
  const uint32_t inner = model.config.size("intermediate_size");
  const auto qkv = [&](Role role, uint32_t first, uint32_t rows) {
    return Part{"self_attn.qkv_proj", role, rows, false, queries + 2 * kept, {first, rows}};
  };
  const auto gate_up = [&](Role role, uint32_t first) {
    return Part{"mlp.gate_up_proj", role, inner, false, 2 * inner, {first, inner}};
  };
  model.embed();
  model.for_each_layer([&](uint32_t) {
    const auto outs = builder.project(model.normed("input_layernorm"),
                                      {qkv(Role::kQuery, 0, queries), qkv(Role::kKey, queries, kept),
                                       qkv(Role::kValue, queries + kept, kept)});
    model.add_to_stream({model.attend(attention, outs[0], outs[1], outs[2])}, model.attention_out(false));
    const Input input = model.normed("post_attention_layernorm");
    model.add_to_stream({model.gated(input, gate_up(Role::kGate, 0), gate_up(Role::kUp, inner))},
                        model.down());
  });
  model.head();
}

}  // namespace linnet
