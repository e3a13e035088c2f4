#pragma once

#include <map>
#include <set>

#include "engine/offload/accelerators.h"

namespace linnet {

class Model;

// One operation's weights on an accelerator, for as long as some session of the model uses them.
struct LoadedOp {
  std::shared_ptr<const Model> model;
  Budget::Claim claim;
  std::unique_ptr<Accelerator::Weights> weights;
  // The probes that pieces which start here have passed. It needs Accelerators::begin_loading().
  std::set<std::string> passed;
};

using LoadedOps = std::map<std::pair<Processor, size_t>, std::weak_ptr<LoadedOp>>;

}  // namespace linnet
