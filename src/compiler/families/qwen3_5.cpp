// Qwen3.5: most layers are a gated delta net, and the rest attention whose result is gated.

#include "compiler/families/families.h"

namespace linnet {
namespace {

void add_delta_net(Decoder& model) {
  GraphBuilder& builder = model.builder;
  Config& config = model.config;
  DeltaOp delta = {.key_heads = config.size("linear_num_key_heads", kMaxQueryHeads),
                   .key_size = config.size("linear_key_head_dim", kMaxHeadSize),
                   .value_size = config.size("linear_value_head_dim", kMaxHeadSize)};
  const uint32_t heads = config.size("linear_num_value_heads", kMaxQueryHeads),
                 width = heads * delta.value_size;
  const auto outs = builder.project(
      model.normed("input_layernorm"),
      {{"linear_attn.in_proj_qkv", Role::kMixerIn, 2 * delta.key_heads * delta.key_size + width},
       {"linear_attn.in_proj_z", Role::kMixerIn, width},
       {"linear_attn.in_proj_a", Role::kControl, heads},
       {"linear_attn.in_proj_b", Role::kControl, heads}});
  delta.mixed = builder.convolve(outs[0], "linear_attn.conv1d", config.size("linear_conv_kernel_dim"), false,
                                 model.activation);
  delta.steps = outs[2];
  delta.strengths = outs[3];
  delta.out = builder.add_buffer(width);
  delta.log_rates = builder.add_vector("linear_attn.A_log", heads);
  delta.step_bias = builder.add_vector("linear_attn.dt_bias", heads);
  builder.add(delta);
  // Unlike the family's other norms, this one's weight is not stored less 1.
  builder.add(NormOp{delta.out, delta.out, delta.value_size, model.epsilon,
                     builder.add_vector("linear_attn.norm.weight", delta.value_size)});
  builder.add(GateOp{Activation::kSilu, outs[1], delta.out, delta.out});
  model.add_to_stream({delta.out}, {"linear_attn.out_proj", Role::kMixerOut, model.width});
}

// Each head's rows of q_proj are its query and then its gate.
void add_gated_attention(Decoder& model, const Decoder::Attention& how) {
  const uint32_t size = how.head_size, width = model.heads * size, kept = how.kv_heads * size;
  const auto outs = model.builder.project(
      model.normed("input_layernorm"),
      {{"self_attn.q_proj", Role::kQuery, width, how.bias, 2 * width, {0, size, 2 * size}},
       {"self_attn.q_proj", Role::kQuery, width, how.bias, 2 * width, {size, size, 2 * size}},
       {"self_attn.k_proj", Role::kKey, kept, how.bias},
       {"self_attn.v_proj", Role::kValue, kept, how.bias}});
  const BufferId attended = model.attend(how, outs[0], outs[2], outs[3]);
  model.builder.add(GateOp{Activation::kSigmoid, outs[1], attended, attended});
  model.add_to_stream({attended}, model.attention_out(how.bias));
}

}  // namespace

void describe_qwen3_5(GraphBuilder& builder) {
  Decoder model(builder, R"({"vocab_size": 248320, "intermediate_size": 12288, "num_attention_heads": 16,
      "num_key_value_heads": 4, "head_dim": 256, "max_position_embeddings": 32768, "partial_rotary_factor": 0.25,
      "linear_conv_kernel_dim": 4, "linear_key_head_dim": 128, "linear_value_head_dim": 128,
      "linear_num_key_heads": 16, "linear_num_value_heads": 32, "full_attention_interval": 4})");
  model.norm_offset = 1;
  // Its rope has three axes, which text moves along together.
  Decoder::Attention attention = model.attention(model.add_rope({.may_be_partial = true}));
  attention.bias = model.config.flag("attention_bias");
  attention.query_norm = "self_attn.q_norm";
  attention.key_norm = "self_attn.k_norm";
  const std::vector<bool> recurs = model.config.layers_of_type(
      "linear_attention", model.layers,
      [&](size_t layer) { return (layer + 1) % model.config.size("full_attention_interval") != 0; });
  model.embed();
  model.for_each_layer([&](uint32_t layer) {
    recurs[layer] ? add_delta_net(model) : add_gated_attention(model, attention);
    model.add_mlp();
  });
  model.head();
}

}  // namespace linnet
