// Mistral: Llama, with attention over a sliding window unless that is null.

#include "compiler/families/families.h"

namespace linnet {

void describe_mistral(GraphBuilder& builder) {
  builder.config.add_defaults(R"({"intermediate_size": 14336, "num_key_value_heads": 8,
                                  "max_position_embeddings": 131072, "sliding_window": 4096})");
  describe_llama(builder);
  for (CacheShape& cache : builder.graph.plan.caches)
    cache.window = builder.config.optional_size("sliding_window");
}

}  // namespace linnet
