#pragma once

#include "api/border.h"
#include "engine/adapter.h"
#include "engine/fit.h"

struct linnet_engine {
  std::shared_ptr<linnet::Engine> engine;
  mutable std::once_flag is_described, backends_are_listed;
  mutable std::string description, backends;
};

struct linnet_model {
  std::shared_ptr<const linnet::Model> model;
  std::string description;
};

struct linnet_adapter {
  std::shared_ptr<const linnet::Adapter> adapter;
};

struct linnet_grammar {
  std::shared_ptr<const linnet::Model> model;
  std::shared_ptr<const linnet::Grammar> grammar;
  linnet::GrammarSource source;  // A chat may make it part of a larger one.
};

namespace linnet {

Result<SessionOptions> session_options_of(const linnet_session_options* options);
linnet_memory_use memory_use_of(const Engine& engine, const Plan& plan, const Fit& fit);
// linnet_fit, for a model that need not exist yet.
Status fit_unloaded(linnet_engine* engine, const Program& program, const TextSettings& text,
                    uint64_t file_bytes, const linnet_session_options* options, linnet_memory_use* use);

}  // namespace linnet
