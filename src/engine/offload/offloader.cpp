#include "engine/offload/offloader.h"

#include "base/json.h"
#include "engine/model.h"

namespace linnet {

size_t Offloader::run(const Batch& batch, size_t op, const std::atomic<bool>& cancelled) {
  const Phase phase = batch.rows() > kSweepTokens ? kPrefillPhase : kDecodePhase;
  // Past the tail, the CPU leaves out the rows that are not wanted.
  if (!takes(phase) || (op > tail_ && batch.outputs < batch.rows())) return op;
  const auto stop = std::ranges::find(stops_[phase], op, [](const Stop& one) { return one.segment.first; });
  if (stop == stops_[phase].end()) return op;
  const Plan& plan = model_->plan();
  Batch spare = batch;
  spare.arena = reinterpret_cast<float*>(spare_arena_.data());
  copy_buffers(plan, stop->crossing.inputs, batch, spare);
  Status status =
      stations_[static_cast<size_t>(stop->processor)]->runner->run(stop->task, batch, spare, cancelled);
  if (status.ok() && are_finite(plan, stop->crossing.outputs, batch)) return stop->segment.end;
  if (status.ok()) status = fail(ErrorCode::kNumerical, "it gave NaN or infinity");
  copy_buffers(plan, stop->crossing.inputs, spare, batch);
  if (status.error().code != ErrorCode::kCancelled) give_up(stop->processor, status.error());
  return op;
}

void Offloader::give_up(Processor processor, const Error& error) {
  if (!first_failure_) first_failure_ = error;
  for (const Phase phase : kPhases) {
    for (const Stop& stop : stops_[phase]) {
      if (stop.processor == processor) reject(processor, phase, stop.segment, error);
    }
    std::erase_if(stops_[phase], [&](const Stop& stop) { return stop.processor == processor; });
  }
  Engine& engine = model_->engine();
  engine.log(LogLevel::kWarning, "the ", name_of(processor),
             " back end failed, and the CPU carries on: ", error.message);
  engine.accelerators().note(processor, error);
  discard(std::move(stations_[static_cast<size_t>(processor)]));
}

void Offloader::reject(Processor processor, Phase phase, Segment segment, const Error& error) {
  auto same = std::ranges::find_if(rejections_, [&](const Rejection& one) {
    return one.processor == processor && one.phase == phase && one.error.message == error.message;
  });
  if (same == rejections_.end()) same = rejections_.insert(same, {processor, phase, error});
  for (size_t op = segment.first; op < segment.end; ++op) same->ops.push_back(op);
}

const char* Offloader::mode_name() const {
  if (!stations_[static_cast<size_t>(Processor::kVulkan)] && !stations_[static_cast<size_t>(Processor::kNpu)])
    return "cpu";
  if (stations_[static_cast<size_t>(Processor::kNpu)]) return "npu";
  const size_t all = layers_of(model_->plan()).size();
  return std::ranges::all_of(placement_, [&](const Share& share) { return share.layers == all; }) ? "vulkan"
                                                                                                  : "hybrid";
}

Json Offloader::report() const {
  Json json = {{"backend", mode_name()}, {"reason", reason_}};
  for (const Phase phase : kPhases) {
    Json& segments = json[kPhaseNames[phase]] = Json::array();
    size_t next = 0;
    const auto add = [&](Processor processor, size_t end) {
      if (end > next) segments.push_back({{"backend", name_of(processor)}, {"first", next}, {"end", end}});
      next = end;
    };
    for (const Stop& stop : stops_[phase]) {
      add(Processor::kCpu, stop.segment.first);
      add(stop.processor, stop.segment.end);
    }
    add(Processor::kCpu, model_->plan().ops.size());
  }
  Json& rejections = json["rejections"] = Json::array();
  for (const auto& [processor, phase, error, ops] : rejections_) {
    rejections.push_back({{"backend", name_of(processor)},
                          {"phase", kPhaseNames[phase]},
                          {"operations", ops},
                          {"reason", error.message}});
  }
  return json;
}

}  // namespace linnet
