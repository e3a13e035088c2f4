#include "backends/accelerator.h"

namespace linnet {

Result<std::shared_ptr<Accelerator>> open_onnx(const AcceleratorOptions&) {
  return fail(ErrorCode::kUnsupported,
              "this build lacks it: it takes dynamic linking, and ONNX Runtime's C header");
}

}  // namespace linnet
