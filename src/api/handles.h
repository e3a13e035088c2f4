#pragma once

#include "api/border.h"
#include "engine/model.h"

struct linnet_engine {
  std::shared_ptr<linnet::Engine> engine;
};

struct linnet_model {
  std::shared_ptr<const linnet::Model> model;
  std::string description;
};

namespace linnet {

Result<std::vector<Token>> chat_prompt(const Model& model, const linnet_chat* chat);

}  // namespace linnet
