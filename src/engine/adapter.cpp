#include "engine/adapter.h"

namespace linnet {

Result<std::shared_ptr<const Adapter>> Adapter::load(std::shared_ptr<const Model> model,
                                                     Container container) {
  constexpr uint64_t kBytesPerPair = 2048;  // Of the directory, as it is parsed and kept.
  if (!container.is_adapter())
    return fail(ErrorCode::kInvalidArgument, "this is a model, not a LoRA adapter");
  if (model->plan().is_encoder())
    return fail(ErrorCode::kUnsupported,
                "an embedding model takes an adapter only by merging, as it is compiled");
  Engine& engine = model->engine();
  LINNET_ASSIGN(Budget::Claim claim,
                claim_memory(engine, container.bytes().size() + kBytesPerPair * container.adapter().size(),
                             "the adapter needs"));
  LINNET_TRY(container.verify_rest(engine.pool()));
  auto adapter = std::make_shared<Adapter>(std::move(model), std::move(container), std::move(claim));
  const Container& file = adapter->container_;
  LINNET_ASSIGN(adapter->bound_,
                BoundAdapter::bind(file.adapter(), file.bytes().data(), adapter->model_->plan()));
  return std::shared_ptr<const Adapter>(std::move(adapter));
}

}  // namespace linnet
