#pragma once

#include "pacing/tuner.h"

namespace linnet {

inline constexpr size_t kMaxProfileBytes = 1 << 16;

// Settings that tuning found, and all that they depend on.
struct Profile {
  struct Key {
    std::string model, workload, scoring, context, device, topology, engine;
    std::string build;  // Empty in a profile that any build of its engine may use.

    bool operator==(const Key&) const = default;
  };

  // Contexts count as one up to the next power of two.
  static Key key_for(std::string model, const Goal& goal, size_t context);
  static Result<Profile> parse(std::string_view text);
  Json to_json() const;

  // Why it does not serve `wanted`, if it does not.
  std::optional<std::string> objection(const Key& wanted) const;
  // Tuning again for the same ends replaces it, whatever has changed.
  std::string slot() const {
    return concat(key.model.substr(0, 16), '-', key.workload, '-', key.scoring, '-', key.context);
  }

  Key key;
  Schedule schedule;
  Placement placement;
};

Json json_of(const Schedule& schedule);
Json json_of(const Placement& placement);

}  // namespace linnet
