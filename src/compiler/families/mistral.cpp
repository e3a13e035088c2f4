// Mistral: Llama, with attention over a sliding window unless that is null, in all layers or those listed.

#include "compiler/families/families.h"

namespace linnet {

void describe_mistral(GraphBuilder& builder) {
  builder.config.add_defaults(R"({"intermediate_size": 14336, "num_key_value_heads": 8,
                                  "max_position_embeddings": 131072, "sliding_window": 4096})");
  describe_llama(builder);
  std::vector<CacheShape>& caches = builder.graph.plan.caches;
  const std::vector<bool> slides =
      builder.config.layers_of_type("sliding_attention", caches.size(), [](size_t) { return true; });
  for (size_t layer = 0; layer < caches.size(); ++layer) {
    if (slides[layer]) caches[layer].window = builder.config.optional_size("sliding_window");
  }
}

}  // namespace linnet
