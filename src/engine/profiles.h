#pragma once

#include <mutex>

#include "pacing/profile.h"

namespace linnet {

class Engine;
class Model;

// A digest of what decides the speed of this build.
const char* build_id();
// The CPU, the memory and the kernels.
std::string device_name(Engine& engine);

// The profiles that an engine's host has added, and those in its folder. Thread-safe.
class Profiles {
 public:
  // A profile's schedule holds only while these CPUs are allowed.
  struct Match {
    std::optional<Schedule> schedule;
    CpuSet allowed;
    std::string reason;  // Why there is none, if some profile is for the model.
    Placement placement;
  };

  Profiles(Path folder, const Goal& goal) : folder_(std::move(folder)), goal_(goal) {}

  const Goal& goal() const { return goal_; }
  Profile::Key key_for(const Model& model, size_t context) const;
  void add(Profile profile);
  // Adds it, and writes it to the folder if there is one.
  Status keep(const Profile& profile);
  // What was tuned here comes before what an app has shipped.
  Match match(const Model& model, size_t context) const;

 private:
  std::vector<Profile> candidates_for(const Model& model) const;

  const Path folder_;
  const Goal goal_;
  mutable std::mutex mutex_;
  std::vector<Profile> added_;
};

}  // namespace linnet
