#pragma once

#include "compiler/calibration/stream.h"

namespace linnet {

// What an operation's matrices are multiplied by, over the calibration text.
class InputStatistics {
 public:
  // `input` is the graph's. The stream must outlive the result, and stay at this operation.
  static Result<InputStatistics> measure(const Source& source, const Input& input, const Stream& stream,
                                         const Kernels& kernels);

  // For each column.
  std::vector<float> mean, mean_square;

  size_t tokens() const { return weights_.size(); }
  // Calls visit(values, weight) for each token. The weights sum to 1.
  void for_each_token(const std::function<void(const float*, float)>& visit) const;

 private:
  InputStatistics(const Input& input, const Stream& stream, const Kernels& kernels)
      : input_(input), stream_(&stream), kernels_(&kernels) {}
  void for_each_input(const std::function<void(const float*)>& visit) const;

  Input input_;
  const Stream* stream_;
  const Kernels* kernels_;
  std::vector<float> gain_, weights_;
};

}  // namespace linnet
