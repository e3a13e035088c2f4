#pragma once

#include "engine/engine.h"

namespace linnet {

// Gives one caller's passes their threads, and holds them back as the governor says. It never changes what
// they compute. Outside a Call it does nothing. Allocates only when the allowed CPUs change.
class Pacer {
 public:
  // For the length of a call, on that call's thread. Its waits end once `cancelled` is set.
  class Call {
   public:
    Call(Pacer& pacer, const std::atomic<bool>& cancelled);
    Call(const Call&) = delete;
    ~Call();

   private:
    Pacer& pacer_;
  };
  struct Account {
    Heat hottest = Heat::kNominal;
    double paused_seconds = 0;
  };

  explicit Pacer(Engine& engine, Profiles::Match profile = {})
      : engine_(engine), profile_(std::move(profile)) {}

  const Profiles::Match& profile() const { return profile_; }
  // For the tuner: this from now on, and no governor.
  void fix(const Schedule& schedule) { fixed_ = schedule; }
  // What it would use when cool, and whether that is the profile's.
  std::pair<Schedule, bool> schedule() const;

  // Asks the governor, and waits while it suspends the work. False if cancelled.
  bool proceed();
  const HeatStep& step() const { return restraint_.step; }
  // The most tokens for the next pass.
  size_t batch_limit() const;

  void begin_pass(size_t rows);
  // `kind` differs for passes that do different work. After a batch of a prompt, it may pause.
  void end_pass(size_t rows, uint64_t kind);
  void pause_after_token();

  // Of the last call.
  const Account& account() const { return account_; }

 private:
  void pause(double seconds);

  Engine& engine_;
  const Profiles::Match profile_;
  std::optional<Schedule> fixed_;
  Metronome metronome_;
  // Of the call in progress.
  const std::atomic<bool>* cancelled_ = nullptr;
  Schedule schedule_;
  Restraint restraint_;
  Affinity affinity_;
  Stopwatch since_schedule_, since_pass_began_, since_pause_;
  Account account_;
};

}  // namespace linnet
