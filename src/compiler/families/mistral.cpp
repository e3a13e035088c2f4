// Mistral: Llama, with attention over a sliding window if the configuration has one.

#include "base/json.h"
#include "compiler/families/graph.h"

namespace linnet {

Result<Graph> mistral_graph(const Json& config, const HasTensor& has_tensor) {
  // Where transformers' defaults differ from Llama's. A null window means none.
  Json whole = {{"intermediate_size", 14336},
                {"num_key_value_heads", 8},
                {"max_position_embeddings", 131072},
                {"sliding_window", 4096}};
  whole.update(config);
  LINNET_ASSIGN(Graph graph, llama_graph(whole, has_tensor));
  if (!find_member(whole, "sliding_window")) return graph;
  LINNET_ASSIGN(const uint32_t window, size_member(whole, "sliding_window", 0, UINT32_MAX));
  for (CacheShape& cache : graph.plan.caches) cache.window = window;
  return graph;
}

}  // namespace linnet
