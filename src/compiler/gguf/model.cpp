#include "compiler/gguf/model.h"

namespace linnet {

bool is_gguf_source(const Path& path) {
  return path.extension() == ".gguf";
}

Result<Source> open_gguf_model(const Path& path) {
  return fail(ErrorCode::kUnsupported, path.string(), " is a GGUF file, which is not supported");
}

}  // namespace linnet
