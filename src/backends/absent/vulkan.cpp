#include "backends/accelerator.h"

namespace linnet {

Result<std::shared_ptr<Accelerator>> open_vulkan(const AcceleratorOptions&) {
  return fail(ErrorCode::kUnsupported,
              "this build lacks it: it takes dynamic linking, and glslc and Vulkan's headers");
}

}  // namespace linnet
