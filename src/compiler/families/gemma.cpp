// Gemma 2 and 3: norms before and after each block, and windows in most layers.

#include "compiler/families/gemma.h"

#include <cmath>

#include "base/json.h"
#include "compiler/families/families.h"

namespace linnet {
namespace {

// One layer in `period` sees the whole context.
void add_gemma_layers(Decoder& model, Decoder::Attention full, uint32_t sliding_rope, uint32_t period) {
  Config& config = model.config;
  config.refuse_if_set("use_bidirectional_attention");
  model.norm_offset = 1;
  full.bias = config.flag("attention_bias");
  full.scale = static_cast<float>(1 / std::sqrt(config.size("query_pre_attn_scalar")));
  Decoder::Attention sliding = full;
  sliding.rope = sliding_rope;
  sliding.window = config.optional_size("sliding_window");
  const std::vector<bool> slides = config.layers_of_type(
      "sliding_attention", model.layers, [&](size_t layer) { return (layer + 1) % period != 0; });
  model.embed(static_cast<float>(std::sqrt(model.width)));
  model.for_each_layer([&](uint32_t layer) {
    const BufferId attended = model.attend(slides[layer] ? sliding : full, model.normed("input_layernorm"));
    finish_gemma_layer(model, attended, config.size("intermediate_size"));
  });
  add_gemma_head(model);
}

}  // namespace

Decoder gemma_decoder(GraphBuilder& builder, std::string_view defaults) {
  builder.config.add_defaults(defaults);
  builder.config.add_defaults(R"({"hidden_activation": "gelu_pytorch_tanh"})");
  builder.config.rename("hidden_activation", "hidden_act");
  return {builder, R"({"hidden_size": 2304, "intermediate_size": 9216, "num_hidden_layers": 26,
      "num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 256, "max_position_embeddings": 131072,
      "tie_word_embeddings": true, "query_pre_attn_scalar": 256, "sliding_window": 4096})"};
}

void finish_gemma_layer(Decoder& model, BufferId attended, uint32_t inner) {
  model.add_to_stream({attended}, model.attention_out(model.config.flag("attention_bias")),
                      "post_attention_layernorm");
  model.add_to_stream({model.gated(model.normed("pre_feedforward_layernorm"), inner)}, model.down(),
                      "post_feedforward_layernorm");
}

void add_gemma_head(Decoder& model) {
  model.head();
  std::get<HeadOp>(model.builder.graph.plan.ops.back()).cap =
      model.config.optional_number("final_logit_softcapping");
}

void describe_gemma2(GraphBuilder& builder) {
  Decoder model = gemma_decoder(builder, R"({"vocab_size": 256000, "max_position_embeddings": 8192,
                                             "final_logit_softcapping": 30, "attn_logit_softcapping": 50})");
  Decoder::Attention attention = model.attention();
  attention.cap = model.config.optional_number("attn_logit_softcapping");
  add_gemma_layers(model, attention, attention.rope, 2);
}

void describe_gemma3(GraphBuilder& builder) {
  Decoder model = gemma_decoder(
      builder, R"({"vocab_size": 262208, "sliding_window_pattern": 6, "rope_local_base_freq": 10000})");
  Config& config = model.config;
  Decoder::Attention attention = model.attention(model.add_rope({.default_base = 1e6}));
  attention.query_norm = "self_attn.q_norm";
  attention.key_norm = "self_attn.k_norm";
  // The older keys are for the full layers alone.
  config.set("rope_scaling", nullptr);
  config.rename("rope_local_base_freq", "rope_theta");
  add_gemma_layers(model, attention, model.add_rope({.layer_type = "sliding_attention"}),
                   config.size("sliding_window_pattern"));
}

}  // namespace linnet
