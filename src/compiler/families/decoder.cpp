#include "compiler/families/decoder.h"

#include <cmath>

namespace linnet {

Decoder::Decoder(GraphBuilder& graph_builder, std::string_view defaults)
    : builder(graph_builder), config(graph_builder.config) {
  config.add_defaults(defaults);
  config.add_defaults(R"({"vocab_size": 32000, "hidden_size": 4096, "intermediate_size": 11008,
                          "num_hidden_layers": 32, "num_attention_heads": 32, "max_position_embeddings": 2048,
                          "rms_norm_eps": 1e-6, "hidden_act": "silu"})");
  vocabulary = config.size("vocab_size", kMaxVocabulary);
  width = config.size("hidden_size");
  layers = builder.graph.layers = config.size("num_hidden_layers", kMaxOps / 8);
  heads = config.size("num_attention_heads");
  head_size = config.size_or("head_dim", width / heads, kMaxHeadSize);
  epsilon = static_cast<float>(config.number("rms_norm_eps"));
  activation = config.activation("hidden_act");
  builder.graph.trained_context = config.size("max_position_embeddings", UINT32_MAX);
  stream = builder.add_buffer(width);
}

void Decoder::embed(float scale) {
  // A tied pair may be stored under either of its names.
  constexpr const char* kEmbedding = "model.embed_tokens.weight";
  const bool tied = config.flag("tie_word_embeddings"), has_head = builder.has_tensor("lm_head.weight");
  const bool head_only = tied && has_head && !builder.has_tensor(kEmbedding);
  owns_head_ = !tied || (has_head && !head_only);
  embedding_ = builder.add_table(head_only ? "lm_head.weight" : kEmbedding, vocabulary, width);
  builder.add(EmbedOp{.table = embedding_, .out = stream, .scale = scale});
}

void Decoder::for_each_layer(const std::function<void(uint32_t)>& describe) {
  for (uint32_t layer = 0; layer < layers; ++layer) {
    builder.layer = layer;
    builder.prefix = concat("model.layers.", layer, '.');
    describe(layer);
  }
  builder.prefix.clear();
}

void Decoder::head(std::string_view norm) {
  const Input input = normed(concat("model.", norm));
  builder.add(
      HeadOp{.input = input,
             .table = owns_head_ ? builder.add_table("lm_head.weight", vocabulary, width) : embedding_});
}

uint32_t Decoder::add_rope(RopeContext context) {
  if (context.head_size == 0) context.head_size = head_size;
  context.positions = builder.graph.trained_context;
  const Result<RopeSettings> settings = import_rope(config.json(), context);
  Plan& plan = builder.graph.plan;
  plan.ropes.emplace_back();
  if (settings.ok()) {
    plan.ropes.back() = settings->rope;
    if (settings->long_after) plan.long_after = settings->long_after;
    builder.graph.context_is_limit |= settings->context_is_limit;
  } else {
    config.note(settings.error());
  }
  return plan.ropes.size() - 1;
}

Decoder::Attention Decoder::attention(std::optional<uint32_t> rope) {
  return {.head_size = head_size,
          .kv_heads = config.size_or("num_key_value_heads", heads, heads),
          .rope = rope ? *rope : add_rope(),
          .scale = static_cast<float>(1 / std::sqrt(head_size))};
}

TensorId Decoder::norm_weight(std::string_view name, uint32_t length, float factor) {
  return builder.add_vector(
      {.name = concat(name, ".weight"), .shape = {length}, .offset = norm_offset, .factor = factor}, length);
}

Input Decoder::normed(std::string_view name, BufferId buffer) {
  return {buffer, epsilon, norm_weight(name, builder.width(buffer))};
}

void Decoder::norm_heads(BufferId buffer, uint32_t size, const char* name) {
  builder.add(
      NormOp{buffer, buffer, size, epsilon, name ? std::optional(norm_weight(name, size)) : std::nullopt});
}

BufferId Decoder::attend(const Attention& how, BufferId queries, std::optional<BufferId> keys,
                         std::optional<BufferId> values) {
  if (how.query_norm) norm_heads(queries, how.head_size, how.query_norm);
  if (how.key_norm && keys) norm_heads(*keys, how.head_size, how.key_norm);
  std::vector<CacheShape>& caches = builder.graph.plan.caches;
  if (keys) caches.push_back({how.kv_heads, how.head_size, how.window});
  const BufferId out = builder.add_buffer(builder.width(queries));
  builder.add(AttentionOp{queries, keys, values, out, how.shared_cache.value_or(caches.size() - 1), how.rope,
                          how.scale, how.cap});
  return out;
}

BufferId Decoder::attend(const Attention& how, const Input& input) {
  const uint32_t kept = how.kv_heads * how.head_size;
  const auto outs =
      builder.project(input, {{"self_attn.q_proj", Role::kQuery, heads * how.head_size, how.bias},
                              {"self_attn.k_proj", Role::kKey, kept, how.bias},
                              {"self_attn.v_proj", Role::kValue, kept, how.bias}});
  return attend(how, outs[0], outs[1], outs[2]);
}

BufferId Decoder::gated(const Input& input, const Part& gate, const Part& up) {
  const GatedOp op = {input, builder.add_projection(gate, input), builder.add_projection(up, input),
                      builder.add_buffer(gate.rows), activation};
  builder.add(op);
  return op.out;
}

BufferId Decoder::gated(const Input& input, uint32_t rows) {
  return gated(input, {"mlp.gate_proj", Role::kGate, rows, mlp_bias},
               {"mlp.up_proj", Role::kUp, rows, mlp_bias});
}

void Decoder::add_to_stream(const Input& input, const Part& part, const char* norm) {
  if (!norm) return builder.add(LinearOp{input, {builder.add_projection(part, input)}, {stream}, true});
  const BufferId projected = builder.project(input, {part})[0];
  builder.add(NormOp{.in = projected,
                     .out = stream,
                     .group = width,
                     .epsilon = epsilon,
                     .gain = norm_weight(norm, width),
                     .accumulate = true});
}

void Decoder::add_attention(const Attention& how, bool out_bias) {
  add_to_stream({attend(how, normed("input_layernorm"))}, attention_out(out_bias));
}

void Decoder::add_mlp() {
  add_to_stream({gated(normed("post_attention_layernorm"), config.size("intermediate_size"))}, down());
}

}  // namespace linnet
