#include "engine/offload/request.h"

#include "engine/fit.h"

namespace linnet {
namespace {

Result<Placement> placement_of(const BackendOptions& asked, size_t all_layers) {
  const bool is_npu = asked.mode == BackendMode::kNpu, is_hybrid = asked.mode == BackendMode::kHybrid;
  if ((asked.layers > 0 && !is_npu && !is_hybrid) || (asked.phases != PhaseChoice::kBoth && !is_hybrid)) {
    return fail(ErrorCode::kInvalidArgument,
                "only the hybrid back end takes a phase, and only that and the npu a number of layers");
  }
  Placement placement;
  if (asked.mode == BackendMode::kAuto || asked.mode == BackendMode::kCpu) return placement;
  const Share share = {is_npu ? Processor::kNpu : Processor::kVulkan,
                       asked.layers > 0 ? asked.layers : divide_up(all_layers, is_hybrid ? 2 : 1)};
  if (asked.phases != PhaseChoice::kDecode) placement[kPrefillPhase] = share;
  if (asked.phases != PhaseChoice::kPrefill && !is_npu) placement[kDecodePhase] = share;
  return placement;
}

Result<std::shared_ptr<Accelerator>> accelerator_for(Engine& engine, const SessionOptions& options,
                                                     const Share& share) {
  if (options.adapter) return fail(ErrorCode::kUnsupported, "adapters run only on the CPU");
  if (engine.streams_weights()) return fail(ErrorCode::kUnsupported, "streamed weights run only on the CPU");
  LINNET_ASSIGN(auto accelerator, engine.accelerators().get(share.processor));
  const std::string& driver = accelerator->description().driver;
  if (share.driver.empty() || share.driver == driver) return accelerator;
  return fail(ErrorCode::kUnsupported, "its driver is \"", driver, "\", and the one that passed was \"",
              share.driver, '"');
}

}  // namespace

Result<OffloadRequest> OffloadRequest::of(Engine& engine, const Plan& plan, const SessionOptions& options) {
  const bool may_offload = options.backend.mode > BackendMode::kCpu;
  LINNET_ASSIGN(const Placement placement,
                placement_of(options.backend, may_offload ? layers_of(plan).size() : 0));
  return of(engine, plan, options, placement);
}

Result<OffloadRequest> OffloadRequest::of(Engine& engine, const Plan& plan, const SessionOptions& options,
                                          const Placement& placement) {
  OffloadRequest request = {placement};
  for (const Phase phase : kPhases) {
    const Share& share = placement[phase];
    if (!share.is_accelerated()) continue;
    if (const size_t layers = layers_of(plan).size(); share.layers > layers && !plan.is_encoder())
      return fail(ErrorCode::kInvalidArgument, share.layers, " layers were asked for, and the model has ",
                  layers);
    LINNET_ASSIGN(request.accelerators[phase],
                  within(concat("the ", name_of(share.processor), " back end cannot run"),
                         accelerator_for(engine, options, share)));
  }
  return request;
}

std::vector<Segment> OffloadRequest::pieces(
    const Plan& plan, const Paging& paging, Phase phase,
    const std::function<void(size_t, const char*)>& on_objection) const {
  std::vector<Segment> found;
  if (!accelerators[phase]) return found;
  // Past the tail, a prompt has work for its last row alone.
  const size_t end = phase == kPrefillPhase ? plan.tail() + 1 : plan.ops.size();
  const std::vector<Segment> layers = layers_of(plan);
  for (const Segment& layer : std::span(layers).first(placement[phase].layers)) {
    for (size_t op = layer.first; op < std::min(layer.end, end); ++op) {
      if (const char* objection = accelerators[phase]->objection(plan, paging, op)) {
        if (on_objection) on_objection(op, objection);
      } else if (op > layer.first && !found.empty() && found.back().end == op) {
        ++found.back().end;
      } else {
        found.push_back({op, op + 1});
      }
    }
  }
  return found;
}

uint64_t OffloadRequest::bytes(const Plan& plan, const Paging& paging, size_t batch,
                               const std::function<bool(Processor, size_t)>& is_loaded) const {
  if (placement == Placement()) return 0;
  uint64_t total = batch * plan.arena_floats_per_token() * sizeof(float);  // The spare arena.
  for (const Processor processor : kAccelerators) {
    const Accelerator* accelerator = nullptr;
    std::vector<Accelerator::Task> tasks;
    std::vector<bool> is_counted(plan.ops.size());
    for (const Phase phase : kPhases) {
      if (placement[phase].processor != processor) continue;
      accelerator = accelerators[phase].get();
      for (const Segment& piece : pieces(plan, paging, phase)) {
        tasks.push_back({piece});
        for (size_t op = piece.first; op < piece.end; ++op) {
          if (!is_counted[op] && !is_loaded(processor, op)) total += accelerator->weight_bytes(plan, op);
          is_counted[op] = true;
        }
      }
    }
    if (accelerator) total += accelerator->runner_bytes(plan, paging, tasks);
  }
  return total;
}

}  // namespace linnet
