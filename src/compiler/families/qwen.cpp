// Qwen2 and Qwen2.5, whose queries, keys and values have biases; and Qwen3, which normalises its heads.

#include "compiler/families/families.h"

namespace linnet {
namespace {

constexpr std::string_view kQwenDefaults =
    R"({"vocab_size": 151936, "intermediate_size": 22016, "num_key_value_heads": 32,
        "max_position_embeddings": 32768, "sliding_window": 4096, "max_window_layers": 28})";

void add_qwen_layers(Decoder& model, Decoder::Attention attention, bool out_bias) {
  Config& config = model.config;
  const auto window =
      config.flag("use_sliding_window") ? config.optional_size("sliding_window") : std::nullopt;
  const std::vector<bool> slides =
      config.layers_of_type("sliding_attention", model.layers,
                            [&](size_t layer) { return layer >= config.count("max_window_layers"); });
  model.embed();
  model.for_each_layer([&](uint32_t layer) {
    attention.window = slides[layer] ? window : std::nullopt;
    model.add_attention(attention, out_bias);
    model.add_mlp();
  });
  model.head();
}

}  // namespace

void describe_qwen2(GraphBuilder& builder) {
  Decoder model(builder, kQwenDefaults);
  Decoder::Attention attention = model.attention();
  attention.bias = true;
  add_qwen_layers(model, attention, false);
}

void describe_qwen3(GraphBuilder& builder) {
  builder.config.add_defaults(R"({"head_dim": 128})");
  Decoder model(builder, kQwenDefaults);
  Decoder::Attention attention = model.attention();
  attention.bias = model.config.flag("attention_bias");
  attention.query_norm = "self_attn.q_norm";
  attention.key_norm = "self_attn.k_norm";
  add_qwen_layers(model, attention, attention.bias);
}

}  // namespace linnet
