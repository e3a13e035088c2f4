#include "engine/offload/accelerators.h"

#include "engine/model.h"
#include "platform/watchdog.h"

namespace linnet {
namespace {

// What lavapipe and ONNX Runtime take for themselves on x86, with a margin.
constexpr uint64_t kDriverBytes = uint64_t{128} << 20;
constexpr double kTimeoutsToCompile = 12;

std::string marker_name(std::string_view what) {
  return "driver-" + to_hex(digest_of({bytes_of(what)})).substr(0, 16);
}

}  // namespace

Result<std::shared_ptr<Accelerator>> Accelerators::open(Processor processor) const {
  const bool is_gpu = processor == Processor::kVulkan;
  const AcceleratorOptions options = {is_gpu ? settings_.vulkan_library : settings_.onnx_library,
                                      is_gpu ? "" : settings_.npu, settings_.folder,
                                      settings_.timeout_seconds};
  // The driver has no identity until it is open.
  LINNET_ASSIGN(const CrashMarker marker,
                CrashMarker::set(settings_.folder,
                                 marker_name(concat(name_of(processor), options.library, system_release()))));
  const auto opened = std::make_shared<std::shared_ptr<Accelerator>>();
  LINNET_TRY(attempt([=, stand_in = settings_.stand_in]() -> Status {
    LINNET_ASSIGN(*opened, stand_in ? stand_in(processor)
                           : is_gpu ? open_vulkan(options)
                                    : open_onnx(options));
    return {};
  }));
  LINNET_TRY(mark(**opened));
  return *opened;
}

Result<std::shared_ptr<Accelerator>> Accelerators::get(Processor processor) {
  const std::scoped_lock lock(mutex_);
  Slot& slot = slots_[static_cast<size_t>(processor)];
  if (slot.opened) return *slot.opened;
  LINNET_ASSIGN(Budget::Claim claim, claim_memory(engine_, kDriverBytes, "its driver is allowed"));
  if (slot.opened.emplace(open(processor)).ok()) slot.claim = std::move(claim);
  return *slot.opened;
}

void Accelerators::note(Processor processor, const Error& error) {
  if (error.code != ErrorCode::kIo) return;
  std::shared_ptr<Accelerator> gone;
  {
    const std::scoped_lock lock(mutex_);
    auto& opened = slots_[static_cast<size_t>(processor)].opened;
    if (!opened->ok()) return;
    gone = *std::move(*opened);
    opened.emplace(error.within("it failed earlier"));
  }
  discard(std::move(gone));
}

Result<CrashMarker> Accelerators::mark(const Accelerator& accelerator) const {
  return CrashMarker::set(settings_.folder, marker_name(accelerator.description().driver));
}

Status Accelerators::attempt(std::function<Status()> job) const {
  return Watchdog().run(kTimeoutsToCompile * settings_.timeout_seconds, std::move(job));
}

void discard(std::shared_ptr<void> last_owner) {
  constexpr double kPatientSeconds = 1;
  [[maybe_unused]] const Status in_time =
      Watchdog().run(kPatientSeconds, [owner = std::move(last_owner)] { return Status(); });
}

}  // namespace linnet
