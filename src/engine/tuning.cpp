#include "engine/tuning.h"

#include "base/mix.h"
#include "engine/session.h"
#include "platform/energy.h"

namespace linnet {
namespace {

// Decode is timed in short answers to one prompt.
constexpr size_t kDecodePrompt = 64, kDecodeTokens = 8;
// Android's headroom spans about so many degrees.
constexpr double kDegreesOfHeadroom = 30;
// Its gauge changes only every few seconds.
constexpr double kSecondsForBattery = 10;

class SessionRig final : public Rig, private ChunkSink {
 public:
  SessionRig(Session& session, double seconds, const ProgressCallback& progress)
      : session_(session),
        engine_(session.model().engine()),
        seconds_(seconds),
        progress_(progress),
        energy_(engine_.scheduler().root()),
        logits_(session.model().plan().vocabulary()) {
    for (size_t i = 0; i < std::max(session.fit().options.batch, kDecodePrompt); ++i)
      tokens_.push_back(static_cast<Token>(mix_bits(i) % logits_.size()));
  }

  double now() override { return clock_.seconds(); }

  std::optional<double> celsius() override {
    const HeatReading reading = engine_.climate().reading();
    return reading.celsius || !reading.headroom ? reading.celsius : *reading.headroom * kDegreesOfHeadroom;
  }

  Status rest(double seconds) override {
    for (const double end = now() + seconds; now() < end; sleep_seconds(std::min(end - now(), 0.05)))
      LINNET_TRY(tell_progress());
    return {};
  }

  Result<Measurement> run(const Contest::Candidate& candidate, size_t prompt, double seconds) override {
    session_.pacer().fix({candidate.crew, candidate.crew, candidate.crew, candidate.batch});
    if (prompt == 0 && !std::exchange(is_decoding_, true)) LINNET_TRY(decode());  // Reads its prompt.
    Measurement found;
    const double start = now();
    const std::optional<double> before = energy_.read(start);
    double last = 0;
    do {
      LINNET_TRY(tell_progress());
      // The governor is not applied here, but the host may rely on it for this much.
      found.overheated = engine_.climate().restraint().step.suspends;
      if (found.overheated) break;
      LINNET_TRY(prompt > 0 ? prefill(prompt) : decode());
      found.tokens += static_cast<double>(prompt > 0 ? prompt : kDecodeTokens);
      last = now() - start - found.seconds;
      found.seconds += last;
      const std::optional<double> after = energy_.read(now());
      found.joules = before && after ? std::optional(*after - *before) : std::nullopt;
    } while (found.seconds + last / 2 < seconds);
    if (found.tokens == 0) return found;
    if (prompt == 0) {
      const std::span<const Token> held = session_.sequence().tokens();
      LINNET_TRY(session_.logits(std::vector(held.begin(), held.end()), 1, logits_.data(), never_));
    }
    found.hash = load<uint64_t>(digest_of({bytes_of(std::span(logits_))}).data());
    return found;
  }

  Status tell_progress() {
    return report(progress_, {"tuning", static_cast<uint64_t>(1000 * std::min(now(), seconds_)),
                              static_cast<uint64_t>(1000 * seconds_)});
  }

 private:
  bool take(const Chunk&) override { return true; }

  Status prefill(size_t count) {
    session_.rewind(0);
    return session_.logits(std::span(tokens_).first(count), 1, logits_.data(), never_);
  }

  Status decode() {
    const GenerateOptions greedy = {
        .sampling = {.temperature = 0}, .max_tokens = kDecodeTokens, .ignore_end_tokens = true};
    LINNET_TRY(session_.generate({std::span(tokens_).first(kDecodePrompt)}, greedy, *this, never_));
    return {};
  }

  Session& session_;
  Engine& engine_;
  const double seconds_;
  const ProgressCallback& progress_;
  const Stopwatch clock_;
  const std::atomic<bool> never_ = false;
  EnergyMeter energy_;
  std::vector<Token> tokens_;
  std::vector<float> logits_;
  bool is_decoding_ = false;
};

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
  // Speculation stays on only so that the context is chosen as it will be for real sessions.
  LINNET_ASSIGN(auto session, Session::create(model, options));
  options = session->fit().options;
  if (options.context < 2 * kDecodePrompt)
    return fail(ErrorCode::kInvalidArgument, "tuning needs a context of ", 2 * kDecodePrompt,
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
  SessionRig rig(*session, seconds, progress);
  LINNET_ASSIGN(Tuning tuning,
                tune(rig, {topology, usual, goal, seconds, has_slow_meter ? kSecondsForBattery : 0}));
  LINNET_TRY(rig.tell_progress());
  if (scheduler.topology().cpus() != topology.cpus())
    return fail(ErrorCode::kBusy,
                "the CPUs that may be used changed during the tuning; keep the app on the screen");
  Profile profile = {key, tuning.schedule};
  // A session that has room for a larger batch, or asks for one, should not be held to this one's.
  if (profile.schedule.batch == usual.batch) profile.schedule.batch = 0;
  if (tuning.verdict() != Verdict::kInconclusive) LINNET_TRY(engine.profiles().keep(profile));
  return TuningOutcome{std::move(tuning), std::move(profile), rig.now()};
}

}  // namespace linnet
