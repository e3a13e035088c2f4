#pragma once

#include <map>
#include <string>

#include "compiler/import/weights.h"
#include "platform/file.h"

namespace linnet {

// The safetensors weights in a Hugging Face folder, single or sharded. Only the headers are held in memory.
class Checkpoint final : public Weights {
 public:
  // As in transformers, model.safetensors wins over model.safetensors.index.json.
  static Result<Checkpoint> open(const Path& folder);

  // One file, under any name.
  static Result<Checkpoint> open_file(const Path& path);

  // Sorted.
  std::vector<std::string> names() const;
  const std::vector<uint64_t>* shape(std::string_view name) const override;
  // From a BF16, F16 or F32 tensor.
  Status read(std::string_view name, uint64_t first_element, std::span<float> into) const override;
  bool holds_bytes(std::string_view name) const;
  // From a tensor that holds_bytes.
  Status read_bytes(std::string_view name, uint64_t first, std::span<uint8_t> into) const;

 private:
  struct Tensor {
    std::string dtype;
    std::vector<uint64_t> shape;
    uint64_t elements = 0;
    size_t file = 0;      // Into files_.
    uint64_t offset = 0;  // From the start of that file.
    uint64_t bytes = 0;
  };
  using Tensors = std::map<std::string, Tensor, std::less<>>;

  Checkpoint() = default;
  // Appends to files_, and returns all that the file's header lists.
  Result<Tensors> add_file(const Path& path);
  Status add_shards(const Path& index_path);

  std::vector<File> files_;
  Tensors tensors_;
};

}  // namespace linnet
