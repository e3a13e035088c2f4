// Gemma 4 without experts. E2B and E4B give each layer an embedding of its own, and their later layers read
// the caches of earlier ones.

#include <cmath>

#include "base/json.h"
#include "compiler/families/families.h"
#include "compiler/families/gemma.h"

namespace linnet {
namespace {

// The full layers' heads may differ from the sliding ones'. Newer files list that for each of them.
void size_full_heads(Config& config, const std::vector<bool>& slides, Decoder::Attention& how) {
  const Json* all = find_member(config.json(), "per_layer_config");
  if (!all || all->empty()) return;
  for (const auto& [index, own] : all->items()) {
    const size_t layer = std::strtoul(index.c_str(), nullptr, 10);
    if (layer >= slides.size() || slides[layer] || !own.is_object() || own != all->front())
      return config.refuse(
          R"("per_layer_config" must say the same of each full layer, and nothing of others)");
  }
  for (const auto& [key, ignored] : all->front().items()) {
    if (key != "head_dim" && key != "num_key_value_heads")
      config.refuse('"', key, "\" cannot differ by layer");
  }
  Config own(all->front());
  how.head_size = own.size_or("head_dim", how.head_size, kMaxHeadSize);
  how.kv_heads = own.size_or("num_key_value_heads", how.kv_heads, kMaxQueryHeads);
  config.note(within("per_layer_config", own.status()));
}

// Returns a buffer with `size` values for each layer: (norm(projection(stream)) + table[token]) / sqrt(2).
BufferId add_layer_embeddings(Decoder& model, uint32_t size) {
  GraphBuilder& builder = model.builder;
  if (model.config.size("vocab_size_per_layer_input", kMaxVocabulary) != model.vocabulary)
    model.config.refuse(R"("vocab_size_per_layer_input" must equal "vocab_size")");
  const uint32_t width = model.layers * size;
  const BufferId out =
      builder.project({model.stream}, {{"model.per_layer_model_projection", Role::kOther, width}})[0];
  // The projection is meant to be divided by sqrt(its input's width), which under a norm only moves epsilon.
  builder.add(NormOp{out, out, size, model.epsilon * static_cast<float>(model.width),
                     model.norm_weight("model.per_layer_projection_norm", size, std::sqrt(0.5f))});
  builder.add(
      EmbedOp{.table = builder.add_table("model.embed_tokens_per_layer.weight", model.vocabulary, width),
              .out = out,
              .scale = static_cast<float>(std::sqrt(size / 2.0)),
              .accumulate = true});
  return out;
}

BufferId attend_with_normed_values(Decoder& model, const Decoder::Attention& how, bool keys_are_values) {
  const uint32_t kept = how.kv_heads * how.head_size;
  std::vector<Part> parts = {{"self_attn.q_proj", Role::kQuery, model.heads * how.head_size, how.bias}};
  if (!how.shared_cache) parts.push_back({"self_attn.k_proj", Role::kKey, kept, how.bias});
  if (!how.shared_cache && !keys_are_values)
    parts.push_back({"self_attn.v_proj", Role::kValue, kept, how.bias});
  const auto outs = model.builder.project(model.normed("input_layernorm"), parts);
  if (how.shared_cache) return model.attend(how, outs[0], {}, {});
  const BufferId values = keys_are_values ? model.builder.add_buffer(kept) : outs[2];
  model.builder.add(NormOp{outs.back(), values, how.head_size, model.epsilon});
  return model.attend(how, outs[0], outs[1], values);
}

}  // namespace

void describe_gemma4(GraphBuilder& builder) {
  Decoder model =
      gemma_decoder(builder, R"({"vocab_size": 262144, "num_hidden_layers": 30, "sliding_window": 512,
      "global_head_dim": 512, "vocab_size_per_layer_input": 262144, "hidden_size_per_layer_input": 256,
      "rope_parameters": {"sliding_attention": {}, "full_attention":
          {"rope_type": "proportional", "partial_rotary_factor": 0.25, "rope_theta": 1000000}}})");
  Config& config = model.config;
  config.refuse_if_set("enable_moe_block");
  if (config.has("use_bidirectional_attention") && config.text("use_bidirectional_attention") != "vision")
    config.refuse_if_set("use_bidirectional_attention");
  std::vector<bool> slides = config.layers_of_type("sliding_attention", model.layers,
                                                   [](size_t layer) { return (layer + 1) % 6 != 0; });
  slides.back() = false;
  const bool keys_are_values = config.flag("attention_k_eq_v");
  const uint32_t first_reader = model.layers - config.count("num_kv_shared_layers", model.layers);
  const uint32_t own_size = config.count("hidden_size_per_layer_input");

  Decoder::Attention sliding = model.attention(model.add_rope({.layer_type = "sliding_attention"}));
  sliding.scale = 1;
  sliding.bias = config.flag("attention_bias");
  sliding.query_norm = "self_attn.q_norm";
  sliding.key_norm = "self_attn.k_norm";
  Decoder::Attention full = sliding;
  sliding.window = config.size("sliding_window", UINT32_MAX);
  if (!config.has("per_layer_config")) full.head_size = config.size("global_head_dim", kMaxHeadSize);
  if (keys_are_values)
    full.kv_heads = config.size_or("num_global_key_value_heads", full.kv_heads, model.heads);
  size_full_heads(config, slides, full);
  full.rope = model.add_rope({.head_size = full.head_size});

  model.embed(static_cast<float>(std::sqrt(model.width)));
  const BufferId own = own_size > 0 ? add_layer_embeddings(model, own_size) : 0;
  std::optional<uint32_t> latest_cache[2];  // Of full layers, and of sliding ones.
  model.for_each_layer([&](uint32_t layer) {
    Decoder::Attention how = slides[layer] ? sliding : full;
    std::optional<uint32_t>& latest = latest_cache[slides[layer] ? 1 : 0];
    const bool reads = layer >= first_reader;
    if (reads && !latest) config.refuse("layer ", layer, " has no earlier cache of its kind to share");
    if (reads) how.shared_cache = latest;
    if (!reads) latest = builder.graph.plan.caches.size();
    const uint32_t inner =
        config.size("intermediate_size") * (reads && config.flag("use_double_wide_mlp") ? 2 : 1);
    finish_gemma_layer(model, attend_with_normed_values(model, how, keys_are_values && !slides[layer]),
                       inner);
    if (own_size > 0) {
      const BufferId gate =
          builder.project({model.stream}, {{"per_layer_input_gate", Role::kMixerIn, own_size}})[0];
      builder.add(GateOp{model.activation, gate, own, gate, layer * own_size});
      model.add_to_stream({gate}, {"per_layer_projection", Role::kMixerOut, model.width},
                          "post_per_layer_input_norm");
    }
    std::get<NormOp>(builder.graph.plan.ops.back()).scale = builder.add_vector("layer_scalar", 1);
  });
  add_gemma_head(model);
}

}  // namespace linnet
