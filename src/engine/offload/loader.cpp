#include "engine/offload/loader.h"

#include "backends/probe.h"
#include "engine/model.h"

namespace linnet {

class Loader {
 public:
  Loader(const Model& model, const Fit& fit)
      : model_(model),
        engine_(model.engine()),
        accelerators_(engine_.accelerators()),
        plan_(model.plan()),
        fit_(fit),
        paging_(fit.paging(plan_)),
        made_(model) {}

  Result<Offloader> load(const OffloadRequest& request) {
    const auto one_at_a_time = accelerators_.begin_loading();
    if (request.is_from_profile()) LINNET_TRY(require_room(request));
    const uint64_t spare_bytes = fit_.options.batch * plan_.arena_floats_per_token() * sizeof(float);
    LINNET_ASSIGN(made_.spare_claim_, claim_memory(engine_, spare_bytes, "an accelerator's inputs need"));
    LINNET_ASSIGN(made_.spare_arena_, Mapping::anonymous(spare_bytes));
    made_.bytes_ = spare_bytes;
    made_.placement_ = request.placement;
    made_.tail_ = plan_.tail();
    Tasks waiting;
    for (const Processor processor : kAccelerators) {
      for (const Phase phase : kPhases) {
        if (request.placement[phase].processor != processor) continue;
        // It goes without saying that an NPU's graphs hold only matrices.
        const auto object = [&](size_t op, const char* objection) {
          if (processor == Processor::kVulkan || !matrices_of(plan_.ops[op]).empty())
            made_.reject(processor, phase, {op, op + 1}, {ErrorCode::kUnsupported, objection});
        };
        for (const Segment& piece : request.pieces(plan_, paging_, phase, object))
          waiting.push_back({piece, phase == kDecodePhase});
      }
      if (!waiting.empty()) waiting = place(processor, waiting);
      if (request.is_from_profile() && made_.first_failure_) return *made_.first_failure_;
      for (const Phase phase : kPhases) {
        if (request.placement[phase].processor == processor) LINNET_TRY(require_some(processor, phase));
      }
    }
    for (auto& stops : made_.stops_)
      std::ranges::sort(stops, {}, [](const auto& stop) { return stop.segment.first; });
    for (const auto& [processor, phase, error, ops] : made_.rejections_) {
      engine_.log(LogLevel::kWarning, "the ", name_of(processor), " back end does not take ", ops.size(),
                  " operations of ", kPhaseNames[phase], ": ", error.message);
    }
    return std::move(made_);
  }

 private:
  using Task = Accelerator::Task;
  using Tasks = std::vector<Task>;

  static Phase phase_of(const Task& task) { return task.is_decode ? kDecodePhase : kPrefillPhase; }

  // So that nothing is compiled in vain. The session's fit has counted any other request.
  Status require_room(const OffloadRequest& request) const {
    auto locked = engine_.lock();
    const uint64_t bytes = request.bytes(plan_, paging_, fit_.options.batch, [&](Processor where, size_t op) {
      return !model_.loaded_ops()[{where, op}].expired();
    });
    locked.unlock();
    LINNET_TRY(claim_memory(engine_, bytes, "it needs"));
    return {};
  }

  Status require_some(Processor processor, Phase phase) const {
    if (std::ranges::count(made_.stops_[phase], processor, &Offloader::Stop::processor) > 0) return {};
    const Error error = made_.first_failure_.value_or(
        made_.rejections_.empty() ? Error{ErrorCode::kUnsupported, "it was given no layers"}
                                  : made_.rejections_[0].error);
    return error.within(concat("the ", name_of(processor), " back end cannot run ", kPhaseNames[phase]));
  }

  // Returns the pieces that it refuses.
  Tasks place(Processor processor, const Tasks& pieces) {
    processor_ = processor;
    probe_.reset();
    Tasks passed, refused, joined;
    const auto refuse = [&](const Task& piece, const Error& error) {
      made_.reject(processor, phase_of(piece), piece.segment, error);
      if (!made_.first_failure_) made_.first_failure_ = error;
      refused.push_back({piece.segment, piece.is_decode});
    };
    const Result<CrashMarker> marker = begin();
    Status health = marker.ok() ? Status() : marker.error();
    const auto note = [&](const Error& error) {
      accelerators_.note(processor, error);
      if (error.code == ErrorCode::kIo) health = error;
    };
    for (Task piece : pieces) {
      const Status status = health.ok() ? admit(piece) : health;
      if (status.ok()) {
        passed.push_back(std::move(piece));
        continue;
      }
      if (health.ok()) note(status.error());
      refuse(piece, status.error());
    }
    probe_.reset();
    for (const Task& piece : passed) {
      if (joined.empty() || joined.back().is_decode != piece.is_decode ||
          joined.back().segment.end != piece.segment.first)
        joined.push_back({{piece.segment.first}, piece.is_decode});
      joined.back().segment.end = piece.segment.end;
      joined.back().weights.insert(joined.back().weights.end(), piece.weights.begin(), piece.weights.end());
    }
    if (const Status status = health.ok() && !joined.empty() ? install(joined) : health; !status.ok()) {
      if (health.ok()) note(status.error());
      for (const Task& piece : passed) refuse(piece, status.error());
    }
    return refused;
  }

  Result<CrashMarker> begin() {
    LINNET_ASSIGN(accelerator_, accelerators_.get(processor_));
    return accelerators_.mark(*accelerator_);
  }

  Result<std::shared_ptr<LoadedOp>> load_op(size_t op) {
    if (const char* objection = accelerator_->objection(plan_, paging_, op))
      return Error{ErrorCode::kUnsupported, objection};
    {
      const auto locked = engine_.lock();
      if (std::shared_ptr<LoadedOp> known = model_.loaded_ops()[{processor_, op}].lock()) return known;
    }
    auto loaded = std::make_shared<LoadedOp>(LoadedOp{model_.shared_from_this()});
    LINNET_ASSIGN(loaded->claim,
                  claim_memory(engine_, accelerator_->weight_bytes(plan_, op), "its weights need"));
    LINNET_TRY(accelerators_.attempt([loaded, op, accelerator = accelerator_]() -> Status {
      const Container& container = loaded->model->container();
      LINNET_ASSIGN(loaded->weights, accelerator->load(container.program(), container.identity(), op));
      return {};
    }));
    loaded->claim.shrink_to(loaded->weights->bytes());
    made_.bytes_ += loaded->claim.bytes();
    const auto locked = engine_.lock();
    model_.loaded_ops()[{processor_, op}] = loaded;
    return loaded;
  }

  // Gives the piece its weights, and probes it unless another session has.
  Status admit(Task& piece) {
    std::shared_ptr<LoadedOp> first;
    const std::string name = concat(kPhaseNames[phase_of(piece)], piece.segment.end, fit_.options.cache);
    for (size_t op = piece.segment.first; op < piece.segment.end; ++op) {
      LINNET_ASSIGN(const std::shared_ptr<LoadedOp> loaded, load_op(op));
      piece.weights.emplace_back(loaded, loaded->weights.get());
      if (!first) first = loaded;
    }
    if (first->passed.contains(name)) return {};
    if (!probe_) {
      LINNET_ASSIGN(probe_, Probe::create({model_.container().program(), engine_.kernels(), engine_.pool(),
                                           fit_.cpu_options()}));
    }
    auto station = std::make_shared<Station>(Station{model_.shared_from_this()});
    const Status offered =
        accelerators_.attempt([station, piece, probe = probe_, accelerator = accelerator_]() -> Status {
          LINNET_TRY(start_runner(*accelerator, probe->paging(), {piece}, *station));
          return probe->offer(*station->runner, piece);
        });
    discard(std::move(station));
    LINNET_TRY(offered);
    LINNET_TRY(probe_->judge(piece.segment));
    first->passed.insert(name);
    return {};
  }

  static Status start_runner(Accelerator& accelerator, const Paging& paging, const Tasks& tasks,
                             Station& station) {
    const Model& model = *station.model;
    LINNET_ASSIGN(station.runner,
                  accelerator.prepare(model.container().program(), model.engine().kernels(), paging, tasks));
    return {};
  }

  Status install(const Tasks& tasks) {
    const auto station = std::make_shared<Station>(Station{model_.shared_from_this()});
    LINNET_ASSIGN(station->claim, claim_memory(engine_, accelerator_->runner_bytes(plan_, paging_, tasks),
                                               "its buffers need"));
    LINNET_TRY(accelerators_.attempt([station, tasks, paging = paging_, accelerator = accelerator_] {
      return start_runner(*accelerator, paging, tasks, *station);
    }));
    for (size_t i = 0; i < tasks.size(); ++i)
      made_.stops_[phase_of(tasks[i])].push_back(
          {processor_, i, tasks[i].segment, {plan_, tasks[i].segment}});
    made_.bytes_ += station->claim.bytes();
    made_.stations_[static_cast<size_t>(processor_)] = station;
    return {};
  }

  const Model& model_;
  Engine& engine_;
  Accelerators& accelerators_;
  const Plan& plan_;
  const Fit& fit_;
  const Paging paging_;
  Offloader made_;
  // Of the accelerator whose turn it is.
  Processor processor_ = Processor::kCpu;
  std::shared_ptr<Accelerator> accelerator_;
  std::shared_ptr<Probe> probe_;
};

Result<Offloader> load_offloader(const Model& model, const Fit& fit, const OffloadRequest& request) {
  if (request.placement == Placement()) return Offloader(model);
  return Loader(model, fit).load(request);
}

}  // namespace linnet
