// SmolLM3: Llama, with no rope in some layers.

#include "compiler/families/families.h"

namespace linnet {

void describe_smollm3(GraphBuilder& builder) {
  Decoder model(builder, R"({"vocab_size": 128256, "hidden_size": 2048, "num_hidden_layers": 36,
      "num_attention_heads": 16, "num_key_value_heads": 4, "max_position_embeddings": 32768,
      "tie_word_embeddings": true, "no_rope_layer_interval": 4})");
  Config& config = model.config;
  model.mlp_bias = config.flag("mlp_bias");
  Decoder::Attention attention = model.attention(model.add_rope({.default_base = 2e6}));
  attention.bias = config.flag("attention_bias");
  builder.graph.plan.ropes.emplace_back();  // Rope 1 turns nothing.
  // In spite of its name, the list has 1 for a layer with rope.
  std::vector<uint32_t> turns = config.numbers("no_rope_layers");
  if (config.has("no_rope_layers") && turns.size() < model.layers)
    config.refuse("\"no_rope_layers\" must list ", model.layers, " layers");
  while (turns.size() < model.layers)
    turns.push_back((turns.size() + 1) % config.size("no_rope_layer_interval"));
  const auto window =
      config.flag("use_sliding_window") ? config.optional_size("sliding_window") : std::nullopt;
  const std::vector<bool> slides = config.layers_of_type("sliding_attention", model.layers,
                                                         [&](size_t layer) { return turns[layer] == 0; });
  model.embed();
  model.for_each_layer([&](uint32_t layer) {
    attention.rope = turns[layer] != 0 ? 0 : 1;
    attention.window = slides[layer] ? window : std::nullopt;
    model.add_attention(attention, attention.bias);
    model.add_mlp();
  });
  model.head();
}

}  // namespace linnet
