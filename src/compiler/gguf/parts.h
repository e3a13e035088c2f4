#pragma once

#include "compiler/gguf/header.h"
#include "platform/mapping.h"

namespace linnet {

// All the files of a model whose name ends as in -00001-of-00003.gguf, or else only `path`.
std::vector<Path> gguf_part_paths(const Path& path);

// A GGUF file, or all the parts of a split one, mapped.
struct GgufParts {
  // `path` may be any of the parts. Errors name the file.
  static Result<GgufParts> open(const Path& path);
  // Gives back the memory of what has been read. The bytes stay readable.
  void unload() const;

  std::vector<Mapping> mappings;
  GgufHeader header;  // The first part's metadata, and the tensors of all.
};

}  // namespace linnet
