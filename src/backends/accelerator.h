#pragma once

#include <atomic>

#include "backends/segments.h"
#include "format/signing.h"

namespace linnet {

struct AcceleratorOptions {
  std::string library;         // Empty: the system's.
  std::string settings;        // The back end's own, as a JSON object. May be empty.
  Path folder;                 // For what it compiles. May be empty.
  double timeout_seconds = 0;  // For one piece of a pass.
};

// A GPU or an NPU, with its driver. The host's arena and cache stay the truth, so the CPU can take over after
// any segment. Thread-safe. An error with the code kIo means that the device is gone.
class Accelerator {
 public:
  struct Description {
    std::string device;
    std::string driver;  // Changes whenever a result or its speed might.
    std::vector<std::string> capabilities;
  };

  // One operation's tensors, as the device wants them. Sessions share them.
  class Weights {
   public:
    virtual ~Weights() = default;
    // The memory that they take besides the model's file.
    virtual uint64_t bytes() const = 0;
  };

  struct Task {
    Segment segment;
    bool is_decode = false;                               // It gets at most kSweepTokens rows.
    std::vector<std::shared_ptr<const Weights>> weights;  // For each operation.
  };

  // Runs one sequence's tasks, for one caller at a time. Destroying it waits for the device.
  class Runner {
   public:
    virtual ~Runner() = default;
    // On every row. It leaves the segment's outputs in `batch`, and its keys and values in the cache. `spare`
    // has a copy of the inputs, which it must not change. It returns within the timeout of each piece, with
    // kCancelled if it saw `cancelled` between two, and touches neither batch afterwards.
    virtual Status run(size_t task, const Batch& batch, const Batch& spare,
                       const std::atomic<bool>& cancelled) = 0;
  };

  virtual ~Accelerator() = default;

  virtual const Description& description() const = 0;
  // Why it cannot run an operation, or null.
  virtual const char* objection(const Plan& plan, const Paging& paging, size_t op) const = 0;
  // The most that load() and prepare() take. The tasks need no weights.
  virtual uint64_t weight_bytes(const Plan& plan, size_t op) const = 0;
  virtual uint64_t runner_bytes(const Plan& plan, const Paging& paging,
                                std::span<const Task> tasks) const = 0;

  // These two may hang. The program and the kernels must outlive what they make. `model` is its identity.
  virtual Result<std::unique_ptr<Weights>> load(const Program& program, const Digest& model, size_t op) = 0;
  virtual Result<std::unique_ptr<Runner>> prepare(const Program& program, const Kernels& kernels,
                                                  const Paging& paging, std::vector<Task> tasks) = 0;
};

// Each opens its library. A build without the back end has a stub that says so.
Result<std::shared_ptr<Accelerator>> open_vulkan(const AcceleratorOptions& options);
Result<std::shared_ptr<Accelerator>> open_onnx(const AcceleratorOptions& options);

}  // namespace linnet
