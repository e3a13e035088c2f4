#pragma once

#include "backends/backend.h"
#include "compiler/calibration/samples.h"
#include "engine/engine.h"

namespace linnet {

// Samples on their way through a model, all at the same operation. Only that operation's weights need be
// in memory, and the runtime's own back end does the work, so a family is described once.
class Stream {
 public:
  // `plan` and `engine` must outlive it.
  static Result<Stream> create(const Plan& plan, std::vector<Sample> samples, Engine& engine);

  const std::vector<Sample>& samples() const { return samples_; }

  // Runs one operation of a program that has the same buffers. `proceed` is asked before each sample.
  Status advance(const Program& program, size_t op, const std::function<Status()>& proceed);

  // Calls visit(row) with the floats of one buffer for each token.
  void for_each_row(BufferId buffer, const std::function<void(const float*)>& visit) const;

 private:
  Stream(const Plan& plan, std::vector<Sample> samples, Engine& engine)
      : plan_(&plan), engine_(&engine), samples_(std::move(samples)) {}
  Batch batch(size_t sample) const;

  const Plan* plan_;
  Engine* engine_;
  std::vector<Sample> samples_;
  std::vector<size_t> first_rows_;  // Of each sample, among all the tokens.
  Mapping arenas_;                  // One for each sample, end to end.
};

}  // namespace linnet
