#pragma once

#include <onnxruntime_c_api.h>

#include "backends/accelerator.h"
#include "backends/onnx/npu_settings.h"

namespace linnet::onnx {

template <typename T>
using OrtHandle = std::unique_ptr<T, void (*)(T*)>;

// ONNX Runtime with one provider, which must take the whole of a graph. Thread-safe.
class Runtime {
 public:
  static Result<std::unique_ptr<Runtime>> open(const AcceleratorOptions& options);
  Runtime(const OrtApi& api, NpuSettings settings, Path folder);

  const NpuSettings& settings() const { return settings_; }
  const Accelerator::Description& description() const { return description_; }

  // What the provider has compiled is kept in the folder, under the model's identity, the operation and the
  // driver.
  Result<OrtHandle<OrtSession>> compile(const Program& program, const Digest& model, size_t op) const;
  // Each has kGraphRows rows.
  Status run(OrtSession& session, std::span<float> input, std::span<const std::span<float>> outputs) const;

 private:
  // Takes ownership of the status.
  Status checked(OrtStatus* status) const;
  Status find_provider();
  Result<OrtHandle<OrtSessionOptions>> session_options() const;
  // If `compiled` is given, Qualcomm's provider writes its work there.
  Result<OrtHandle<OrtSession>> start_session(Bytes graph, const Path& compiled) const;

  const OrtApi& api_;
  const NpuSettings settings_;
  const Path folder_;
  OrtHandle<OrtEnv> environment_;
  OrtHandle<OrtMemoryInfo> host_memory_;
  const OrtEpDevice* plugged_in_ = nullptr;
  Accelerator::Description description_;
};

}  // namespace linnet::onnx
