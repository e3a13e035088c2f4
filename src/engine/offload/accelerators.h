#pragma once

#include <mutex>

#include "backends/accelerator.h"
#include "engine/budget.h"
#include "pacing/placement.h"
#include "platform/crash_marker.h"

namespace linnet {

class Engine;

struct AcceleratorSettings {
  std::string vulkan_library, onnx_library, npu;
  Path folder;
  double timeout_seconds = 10;
  // Takes the place of the real ones.
  std::function<Result<std::shared_ptr<Accelerator>>(Processor)> stand_in;
};

// An engine's accelerators. None is opened until it is asked for. Thread-safe.
class Accelerators {
 public:
  Accelerators(Engine& engine, AcceleratorSettings settings)
      : engine_(engine), settings_(std::move(settings)) {}

  // Or why it cannot be used. It takes the engine's lock, to claim an allowance for the driver.
  Result<std::shared_ptr<Accelerator>> get(Processor processor);
  // If the error means that the device is gone, get() gives it from now on.
  void note(Processor processor, const Error& error);

  // For the length of any calls that may crash.
  Result<CrashMarker> mark(const Accelerator& accelerator) const;
  // Runs a job that may hang, as Watchdog does, with time to compile.
  Status attempt(std::function<Status()> job) const;
  // One session loads at a time, so that weights are loaded and probed once.
  std::unique_lock<std::mutex> begin_loading() { return std::unique_lock(loading_); }

 private:
  struct Slot {
    Budget::Claim claim;
    std::optional<Result<std::shared_ptr<Accelerator>>> opened;
  };

  Result<std::shared_ptr<Accelerator>> open(Processor processor) const;

  Engine& engine_;
  const AcceleratorSettings settings_;
  std::mutex mutex_, loading_;
  std::array<Slot, kProcessorNames.size()> slots_;
};

// Lets go of what may wait for a device that hangs, and does not wait long itself.
void discard(std::shared_ptr<void> last_owner);

}  // namespace linnet
