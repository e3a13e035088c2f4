// BERT, as an encoder of whole texts. "pooling" and "normalise" come from sentence-transformers' files.

#include <algorithm>
#include <cmath>

#include "compiler/families/families.h"

namespace linnet {
namespace {

PoolOp bert_pooling(Config& config, BufferId stream) {
  const std::string mode = config.text("pooling");
  if (mode != "mean" && mode != "cls" && mode != "max")
    config.refuse("the pooling \"", mode, "\" is not supported");
  return {stream,
          mode == "cls"   ? Pooling::kFirst
          : mode == "max" ? Pooling::kMax
                          : Pooling::kMean,
          config.flag("normalise")};
}

}  // namespace

void describe_bert(GraphBuilder& builder) {
  Config& config = builder.config;
  config.add_defaults(R"({"vocab_size": 30522, "hidden_size": 768, "intermediate_size": 3072,
      "num_hidden_layers": 12, "num_attention_heads": 12, "hidden_act": "gelu", "max_position_embeddings": 512,
      "type_vocab_size": 2, "layer_norm_eps": 1e-12, "position_embedding_type": "absolute", "pooling": "mean"})");
  config.refuse_if_set("is_decoder");
  if (const std::string kind = config.text("position_embedding_type"); kind != "absolute")
    config.refuse("the position embedding \"", kind, "\" is not supported");
  const uint32_t width = config.size("hidden_size"), inner = config.size("intermediate_size");
  const uint32_t head_size = width / config.size("num_attention_heads", width);
  const uint32_t positions = config.size("max_position_embeddings", kMaxVocabulary);
  Graph& graph = builder.graph;
  graph.layers = config.size("num_hidden_layers", kMaxOps / 8);
  graph.trained_context =
      std::min<uint32_t>({positions, config.size_or("max_seq_length", positions, UINT32_MAX), kSpanTokens});
  graph.usual_weights = "q8";

  const BufferId stream = builder.add_buffer(width);
  const auto norm = [&](const std::string& name) {
    builder.add(NormOp{.in = stream,
                       .out = stream,
                       .group = width,
                       .epsilon = static_cast<float>(config.number("layer_norm_eps")),
                       .gain = builder.add_vector(name + "LayerNorm.weight", width),
                       .bias = builder.add_vector(name + "LayerNorm.bias", width),
                       .centre = true});
  };
  const auto add_and_norm = [&](BufferId in, const std::string& name, Role role) {
    builder.add(
        LinearOp{{in}, {builder.add_projection({name + "dense", role, width, true}, {in})}, {stream}, true});
    norm(name);
  };

  builder.prefix = "model.embeddings.";
  const uint32_t vocabulary = config.size("vocab_size", kMaxVocabulary);
  builder.add(
      EmbedOp{.table = builder.add_table("word_embeddings.weight", vocabulary, width), .out = stream});
  EmbedOp places = {.table = builder.add_table("position_embeddings.weight", positions, width),
                    .out = stream,
                    .accumulate = true,
                    .by_position = true};
  // Every token is of the first type.
  places.bias =
      builder.add_vector({"token_type_embeddings.weight", {config.size("type_vocab_size"), width}}, width);
  builder.add(places);
  norm("");
  for (builder.layer = 0; builder.layer < graph.layers; ++builder.layer) {
    builder.prefix = concat("model.encoder.layer.", builder.layer, '.');
    const auto outs = builder.project({stream}, {{"attention.self.query", Role::kQuery, width, true},
                                                 {"attention.self.key", Role::kKey, width, true},
                                                 {"attention.self.value", Role::kValue, width, true}});
    const BufferId attended = builder.add_buffer(width);
    builder.add(TextAttentionOp{outs[0], outs[1], outs[2], attended, head_size,
                                static_cast<float>(1 / std::sqrt(head_size))});
    add_and_norm(attended, "attention.output.", Role::kAttentionOut);
    const BufferId hidden = builder.project({stream}, {{"intermediate.dense", Role::kUp, inner, true}})[0];
    builder.add(GateOp{config.activation("hidden_act"), hidden, {}, hidden});
    add_and_norm(hidden, "output.", Role::kDown);
  }
  builder.add(bert_pooling(config, stream));
}

}  // namespace linnet
