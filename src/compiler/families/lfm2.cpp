// LFM2: most layers are a short convolution between two gates.

#include <algorithm>

#include "compiler/families/families.h"

namespace linnet {
namespace {

uint32_t lfm2_inner_size(Config& config) {
  config.rename("block_ff_dim", "intermediate_size");
  uint32_t size = config.size("intermediate_size");
  if (!config.flag("block_auto_adjust_ff_dim")) return size;
  size = 2 * size / 3;
  if (!config.has("block_ffn_dim_multiplier")) return size;
  const double scaled =
      std::clamp<double>(config.number("block_ffn_dim_multiplier") * size, 0, UINT32_MAX / 2);
  return round_up(static_cast<uint32_t>(scaled), config.size("block_multiple_of"));
}

void add_short_convolution(Decoder& model) {
  GraphBuilder& builder = model.builder;
  const bool bias = model.config.flag("conv_bias");
  const auto third = [&](uint32_t index) {
    return Part{"conv.in_proj", Role::kMixerIn,  model.width,
                bias,           3 * model.width, {index * model.width, model.width}};
  };
  const auto outs = builder.project(model.normed("operator_norm"), {third(0), third(1), third(2)});
  builder.add(GateOp{Activation::kNone, outs[0], outs[2], outs[0]});
  const BufferId mixed =
      builder.convolve(outs[0], "conv.conv", model.config.size("conv_L_cache"), bias, Activation::kNone);
  builder.add(GateOp{Activation::kNone, outs[1], mixed, mixed});
  model.add_to_stream({mixed}, {"conv.out_proj", Role::kMixerOut, model.width, bias});
}

}  // namespace

void describe_lfm2(GraphBuilder& builder) {
  Config& config = builder.config;
  config.add_defaults(R"({"norm_eps": 1e-5})");
  config.rename("norm_eps", "rms_norm_eps");
  config.rename("tie_embedding", "tie_word_embeddings");
  Decoder model(builder, R"({"vocab_size": 65536, "hidden_size": 2560, "intermediate_size": 12288,
      "num_key_value_heads": 8, "max_position_embeddings": 128000, "tie_word_embeddings": true, "conv_L_cache": 3,
      "block_multiple_of": 256, "block_ffn_dim_multiplier": 1, "block_auto_adjust_ff_dim": true})");
  Decoder::Attention attention = model.attention(model.add_rope({.default_base = 1e6}));
  attention.query_norm = "self_attn.q_layernorm";
  attention.key_norm = "self_attn.k_layernorm";
  const std::vector<uint32_t> attending = config.numbers("full_attn_idxs");
  const std::vector<bool> convolves = config.layers_of_type("conv", model.layers, [&](size_t layer) {
    return config.has("full_attn_idxs") && std::ranges::count(attending, layer) == 0;
  });
  const uint32_t inner = lfm2_inner_size(config);
  model.embed();
  model.for_each_layer([&](uint32_t layer) {
    if (convolves[layer]) {
      add_short_convolution(model);
    } else {
      model.add_to_stream({model.attend(attention, model.normed("operator_norm"))},
                          {"self_attn.out_proj", Role::kAttentionOut, model.width});
    }
    const BufferId hidden = model.gated(model.normed("ffn_norm"), {"feed_forward.w1", Role::kGate, inner},
                                        {"feed_forward.w3", Role::kUp, inner});
    model.add_to_stream({hidden}, {"feed_forward.w2", Role::kDown, model.width});
  });
  model.head("embedding_norm");
}

}  // namespace linnet
