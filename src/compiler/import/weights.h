#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace linnet {

// A model's tensors, with the names, shapes and values that transformers gives them, whatever holds them.
// All methods are thread-safe.
class Weights {
 public:
  virtual ~Weights() = default;

  // Outermost dimension first. Null if there is no such tensor.
  virtual const std::vector<uint64_t>* shape(std::string_view name) const = 0;
  // In row-major order. NaN or infinity gives kNumerical.
  virtual Status read(std::string_view name, uint64_t first_element, std::span<float> into) const = 0;

  // One row of a matrix that is stored quantised, in ggml's blocks. The bytes last as long as this object.
  struct Blocks {
    uint32_t type;  // ggml's number for it.
    std::span<const uint8_t> bytes;
  };
  // Nothing if the row cannot be had in that form.
  virtual std::optional<Blocks> blocks(std::string_view /*name*/, uint64_t /*row*/) const {
    return std::nullopt;
  }
};

}  // namespace linnet
