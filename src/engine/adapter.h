#pragma once

#include "engine/model.h"

namespace linnet {

// A LoRA adapter's file, bound to one model and counted against its engine's budget. Immutable.
class Adapter {
 public:
  // Takes a container from open_directory(), and checks the rest of it once the budget has room.
  static Result<std::shared_ptr<const Adapter>> load(std::shared_ptr<const Model> model, Container container);
  Adapter(std::shared_ptr<const Model> model, Container container, Budget::Claim claim)
      : model_(std::move(model)), container_(std::move(container)), claim_(std::move(claim)) {}

  const Model& model() const { return *model_; }
  const Container& container() const { return container_; }
  const BoundAdapter& bound() const { return bound_; }

 private:
  std::shared_ptr<const Model> model_;
  Container container_;
  Budget::Claim claim_;
  BoundAdapter bound_;  // Points into container_.
};

}  // namespace linnet
