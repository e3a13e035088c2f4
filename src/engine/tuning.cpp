#include "engine/tuning.h"

#include "engine/offload/session_stand.h"

namespace linnet {
namespace {

constexpr double kUsualSeconds = 40, kUsualSecondsToQualify = 260;
// Its gauge changes only every few seconds.
constexpr double kSecondsForBattery = 10;

std::vector<Share> accelerators_to_try(const Model& model, std::vector<std::string>& notes) {
  std::vector<Share> found;
  for (const Processor processor : kAccelerators) {
    const auto accelerator = model.engine().accelerators().get(processor);
    if (accelerator.ok()) {
      found.push_back({processor, layers_of(model.plan()).size(), (*accelerator)->description().driver});
    } else {
      notes.push_back(
          concat("The ", name_of(processor), " back end was not tried: ", accelerator.error().message, '.'));
    }
  }
  return found;
}

}  // namespace

Result<TuningOutcome> tune_model(const std::shared_ptr<const Model>& model, SessionOptions options,
                                 double seconds, const ProgressCallback& progress) {
  Engine& engine = model->engine();
  Scheduler& scheduler = engine.scheduler();
  const Goal& goal = engine.profiles().goal();
  if (scheduler.threads_were_given())
    return fail(ErrorCode::kInvalidArgument,
                "tuning chooses the threads, so the engine must not be given them");
  EnergyMeter meter(scheduler.root());
  if (goal.scoring == Goal::kEnergy && !meter.read(0)) return no_energy_counter();
  const bool has_slow_meter = goal.scoring == Goal::kEnergy && std::string_view(meter.source()) == "battery";
  if (options.backend.mode > BackendMode::kCpu || options.backend.layers > 0 ||
      options.backend.phases != PhaseChoice::kBoth)
    return fail(ErrorCode::kInvalidArgument,
                "tuning chooses the placement, so the back end must be auto or cpu");
  const bool may_offload = std::exchange(options.backend.mode, BackendMode::kCpu) == BackendMode::kAuto;
  // Speculation stays on only so that the context is chosen as it will be for real sessions.
  LINNET_ASSIGN(auto session, Session::create(model, options));
  options = session->fit().options;
  if (options.context < 2 * SessionRig::kDecodePrompt)
    return fail(ErrorCode::kInvalidArgument, "tuning needs a context of ", 2 * SessionRig::kDecodePrompt,
                " tokens or more");
  options.speculation = Speculation::kOff;
  options.draft_depth = 0;
  options.draft.reset();
  session.reset();
  LINNET_ASSIGN(session, Session::create(model, options));

  const Profile::Key key = engine.profiles().key_for(*model, options.context);
  const Topology topology = scheduler.topology();
  Schedule usual = scheduler.outlook().usual;
  usual.batch = std::min(options.batch, options.context - 1);
  std::vector<std::string> notes;
  const std::vector<Share> accelerators =
      may_offload ? accelerators_to_try(*model, notes) : std::vector<Share>();
  const double cpu_seconds = seconds <= 0 ? kUsualSeconds : accelerators.empty() ? seconds : seconds / 2;
  if (seconds <= 0) seconds = kUsualSeconds + (accelerators.empty() ? 0 : kUsualSecondsToQualify);
  const TuningClock clock = {seconds, progress};
  std::optional<SessionRig> rig(std::in_place, *session, clock);
  LINNET_ASSIGN(Tuning tuning,
                tune(*rig, {topology, usual, goal, cpu_seconds, has_slow_meter ? kSecondsForBattery : 0}));
  rig.reset();
  session.reset();
  tuning.notes.insert(tuning.notes.end(), notes.begin(), notes.end());
  LINNET_ASSIGN(tuning.qualifications, qualify({accelerators, tuning.schedule, goal, seconds,
                                                [&] { return clock.stopwatch.seconds(); },
                                                [&](Phase phase, const Share& share) {
                                                  return set_up_stand(model, options, phase, share, clock);
                                                }}));
  LINNET_TRY(clock.tell_progress());
  if (scheduler.topology().cpus() != topology.cpus())
    return fail(ErrorCode::kBusy,
                "the CPUs that may be used changed during the tuning; keep the app on the screen");
  Profile profile = {key, tuning.schedule, tuning.placement()};
  // A session that has room for a larger batch, or asks for one, should not be held to this one's.
  if (profile.schedule.batch == usual.batch) profile.schedule.batch = 0;
  if (tuning.verdict() != Verdict::kInconclusive) LINNET_TRY(engine.profiles().keep(profile));
  return TuningOutcome{std::move(tuning), std::move(profile), clock.stopwatch.seconds()};
}

}  // namespace linnet
