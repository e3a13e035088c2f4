#pragma once

#include "engine/budget.h"
#include "format/container.h"

namespace linnet {

// What of a model's file has to be in memory.
struct Footprint {
  // `streams`: the layers' weights may be read again for each pass.
  static Footprint of(const Plan& plan, uint64_t file_bytes, bool streams);

  uint64_t least_bytes;  // With the model's tables in memory, and room for one operation's streamed weights.
  Section streamed;      // Empty unless it streams.
};

// Keeps a model's mapped pages within what it has claimed. What is not const needs the engine's lock.
class Residency {
 public:
  // The container must outlive it.
  Residency(const Container& container, const Footprint& footprint, Budget::Claim least)
      : container_(container), footprint_(footprint), least_(std::move(least)) {}

  const Footprint& footprint() const { return footprint_; }

  // Claims what the budget has left, for streamed weights that then stay.
  void keep_what_fits(Budget& budget);
  void keep_none();

  // Reads the head's rows in. Decoding picks a few at random, and would go on waiting for storage.
  void prepare();
  // After each operation.
  void unload_streamed() const;
  void unload_all();

 private:
  const Container& container_;
  const Footprint footprint_;
  Budget::Claim least_, kept_;
  std::atomic<uint64_t> kept_bytes_ = 0;
  bool prepared_ = false;
};

}  // namespace linnet
