#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace linnet {

// Some rows of a stored tensor: `run` of every `period`, from row `first` on. The default is all of them.
struct Slice {
  uint32_t first = 0, run = UINT32_MAX, period = UINT32_MAX;

  size_t stored_row(size_t row) const { return first + row / run * period + row % run; }
  // How many rows from this one on are stored next to each other.
  size_t run_from(size_t row) const { return run - row % run; }
};

// Where one of a graph's tensors comes from.
struct Origin {
  std::string name;             // As a text-only model of the family has it in transformers.
  std::vector<uint64_t> shape;  // As stored.
  Slice slice;                  // Of a vector, it takes elements.
  // The rest are for vectors. A value is (stored + offset) * factor.
  bool transposed = false;
  float offset = 0, factor = 1;

  size_t stored_element(size_t index) const {
    return transposed ? index % shape[0] * shape[1] + index / shape[0] : slice.stored_row(index);
  }
};

// The names under which a checkpoint may keep a tensor. A multimodal one has its text model under a longer
// name, and a bare one under none.
std::vector<std::string> spellings_of(std::string_view name);

}  // namespace linnet
