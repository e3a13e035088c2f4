#pragma once

#include "platform/heat.h"

namespace linnet {

// Android's thermal status and headroom, for one caller at a time.
class AndroidHeat {
 public:
  // The NDK's AThermal functions. Those that the system lacks are null.
  struct Functions {
    void* (*acquire)();
    void (*release)(void*);
    int (*status)(void*);
    float (*headroom)(void*, int forecast_seconds);
  };
  static Functions of_this_system();

  explicit AndroidHeat(const Functions& functions);
  AndroidHeat(const AndroidHeat&) = delete;
  ~AndroidHeat();

  bool exists() const { return manager_ != nullptr; }
  // `now` is in seconds.
  HeatReading read(double now);

 private:
  Functions functions_;
  void* manager_;
  std::optional<double> headroom_, asked_at_;
};

}  // namespace linnet
