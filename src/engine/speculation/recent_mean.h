#pragma once

namespace linnet {

// The mean of recent observations, drawn towards a prior as they grow few.
class RecentMean {
 public:
  RecentMean(double prior, double prior_weight) : prior_(prior), prior_weight_(prior_weight) {}

  double value() const { return (sum_ + prior_ * prior_weight_) / (weight_ + prior_weight_); }
  void observe(double sample) {
    sum_ = kKeptPerObservation * sum_ + sample;
    weight_ = kKeptPerObservation * weight_ + 1;
  }
  // Once a pass. What seemed not to pay is thus tried again in time.
  void fade() {
    sum_ *= kKeptPerPass;
    weight_ *= kKeptPerPass;
  }

 private:
  static constexpr double kKeptPerObservation = 0.97, kKeptPerPass = 0.995;

  double prior_, prior_weight_, sum_ = 0, weight_ = 0;
};

}  // namespace linnet
