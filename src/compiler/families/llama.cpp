// Llama 1 to 3, SmolLM and SmolLM2, TinyLlama. Keys that are left out take transformers' defaults.

#include <cmath>

#include "base/json.h"
#include "compiler/families/graph.h"
#include "compiler/import/rope.h"
#include "format/plan_check.h"

namespace linnet {

Result<Graph> llama_graph(const Json& config, const HasTensor& has_tensor) {
  LINNET_ASSIGN(const uint32_t vocabulary, size_member(config, "vocab_size", 32000, kMaxVocabulary));
  LINNET_ASSIGN(const uint32_t width, size_member(config, "hidden_size", 4096, kMaxColumns));
  LINNET_ASSIGN(const uint32_t inner, size_member(config, "intermediate_size", 11008, kMaxColumns));
  LINNET_ASSIGN(const uint32_t layers, size_member(config, "num_hidden_layers", 32, kMaxOps / 8));
  LINNET_ASSIGN(const uint32_t heads, size_member(config, "num_attention_heads", 32, kMaxColumns));
  LINNET_ASSIGN(const uint32_t kv_heads, size_member(config, "num_key_value_heads", heads, heads));
  LINNET_ASSIGN(const uint32_t head_size, size_member(config, "head_dim", width / heads, kMaxHeadSize));
  LINNET_ASSIGN(const uint32_t positions, size_member(config, "max_position_embeddings", 2048, UINT32_MAX));
  LINNET_ASSIGN(const float epsilon, member_or(config, "rms_norm_eps", 1e-6f));
  LINNET_ASSIGN(const bool attention_bias, member_or(config, "attention_bias", false));
  LINNET_ASSIGN(const bool mlp_bias, member_or(config, "mlp_bias", false));
  LINNET_ASSIGN(const bool tied, member_or(config, "tie_word_embeddings", false));
  LINNET_ASSIGN(const auto activation, member_or<std::string>(config, "hidden_act", "silu"));
  if (activation != "silu" && activation != "swish") {
    return fail(ErrorCode::kUnsupported, "the activation \"", activation, "\" is not supported");
  }
  LINNET_ASSIGN(const RopeSettings rope,
                import_rope(config, {.head_size = head_size, .positions = positions}));

  Graph graph = {.trained_context = positions, .context_is_limit = rope.context_is_limit};
  graph.plan.ropes = {rope.rope};
  graph.plan.long_after = rope.long_after;
  std::vector<Op>& ops = graph.plan.ops;
  const BufferId stream = graph.add_buffer(width);
  const auto normed = [&](const std::string& name) {
    return Input{stream, epsilon, graph.add_vector(name + ".weight", width)};
  };
  const auto table = [&](const char* name) {
    return Table{graph.add_tensor(name, WeightType::kRowsF32, vocabulary, width, {})};
  };

  // A tied pair may be stored under either of its names.
  constexpr const char* kEmbedding = "model.embed_tokens.weight";
  constexpr const char* kHead = "lm_head.weight";
  const bool head_only = tied && has_tensor(kHead) && !has_tensor(kEmbedding);
  const Table embedding = table(head_only ? kHead : kEmbedding);
  ops.emplace_back(EmbedOp{.table = embedding, .out = stream});
  for (uint32_t layer = 0; layer < layers; ++layer) {
    const std::string at = concat("model.layers.", layer, '.');
    const auto attention = [&](const char* name, uint32_t rows, uint32_t columns, Role role) {
      return graph.add_projection(concat(at, "self_attn.", name), rows, columns, attention_bias,
                                  {role, layer});
    };
    const auto mlp = [&](const char* name, uint32_t rows, uint32_t columns, Role role) {
      return graph.add_projection(concat(at, "mlp.", name), rows, columns, mlp_bias, {role, layer});
    };
    const uint32_t query_width = heads * head_size, kv_width = kv_heads * head_size;
    const BufferId queries = graph.add_buffer(query_width), keys = graph.add_buffer(kv_width);
    const BufferId values = graph.add_buffer(kv_width), attended = graph.add_buffer(query_width);
    const BufferId hidden = graph.add_buffer(inner);
    graph.plan.caches.push_back({kv_heads, head_size});

    ops.emplace_back(LinearOp{normed(at + "input_layernorm"),
                              {attention("q_proj", query_width, width, Role::kQuery),
                               attention("k_proj", kv_width, width, Role::kKey),
                               attention("v_proj", kv_width, width, Role::kValue)},
                              {queries, keys, values}});
    ops.emplace_back(
        AttentionOp{queries, keys, values, attended, layer, 0, static_cast<float>(1 / std::sqrt(head_size))});
    ops.emplace_back(
        LinearOp{{attended}, {attention("o_proj", width, query_width, Role::kAttentionOut)}, {stream}, true});
    ops.emplace_back(GatedOp{normed(at + "post_attention_layernorm"),
                             mlp("gate_proj", inner, width, Role::kGate),
                             mlp("up_proj", inner, width, Role::kUp), hidden});
    ops.emplace_back(LinearOp{{hidden}, {mlp("down_proj", width, inner, Role::kDown)}, {stream}, true});
  }
  const bool own_head = !tied || (has_tensor(kHead) && !head_only);
  ops.emplace_back(HeadOp{normed("model.norm"), own_head ? table(kHead) : embedding});
  return graph;
}

}  // namespace linnet
