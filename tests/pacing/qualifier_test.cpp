#include "pacing/qualifier.h"

#include <gmock/gmock.h>

#include "simulated_phone.h"
#include "support/results.h"

namespace linnet::testing {
namespace {

// The simulated phone, with a GPU that takes a layer in some share of the CPU's time.
struct SimulatedGpu {
  class OnStand final : public Stand {
   public:
    explicit OnStand(SimulatedGpu& gpu) : gpu_(gpu) {}
    Result<double> check() override { return gpu_.first_check; }
    Rig& rig() override { return gpu_.phone; }
    Status check_again() override { return gpu_.second_check; }

   private:
    SimulatedGpu& gpu_;
  };

  Result<Tuning> qualified(double seconds = 3600) {
    phone.heats = false;
    const Crew crew = {2, parse_cpu_list("6-7")};
    const auto set_up = [&](Phase phase, const Share& share) -> Result<std::unique_ptr<Stand>> {
      if (share.layers > layers_that_fit) return fail(ErrorCode::kOutOfMemory, "too large");
      const double moved = static_cast<double>(share.layers) / 16;
      phone.fault = [=, this](const Contest::Candidate& candidate, size_t, Rig::Measurement& found) {
        if (!candidate.is_accelerated) return;
        found.seconds *= 1 - moved + moved * layer_times[phase];
        if (spoil) spoil(found);
      };
      return std::make_unique<OnStand>(*this);
    };
    Tuning tuning;
    LINNET_ASSIGN(tuning.qualifications, qualify({{{Processor::kVulkan, 16, "driver"}},
                                                  {crew, crew, crew, 64},
                                                  {},
                                                  seconds,
                                                  [&] { return phone.now(); },
                                                  set_up}));
    return tuning;
  }

  SimulatedPhone phone = SimulatedPhone();
  std::array<double, 2> layer_times = {1 / 7.0, 1.2};  // As on a flagship.
  size_t layers_that_fit = 16;
  Result<double> first_check = 0.001;
  Status second_check;
  std::function<void(Rig::Measurement&)> spoil;
};

TEST(Qualifier, GivesAFlagshipsGpuAllOfPrefillAndNoDecode) {
  const Tuning tuning = must(SimulatedGpu().qualified());
  EXPECT_EQ(tuning.placement(), (Placement{Share{Processor::kVulkan, 16, "driver"}}));
  EXPECT_EQ(tuning.verdict(), Verdict::kTuned);
  ASSERT_EQ(tuning.qualifications.size(), 8);
  for (size_t i = 0; i < 8; ++i) EXPECT_EQ(tuning.qualifications[i].share.layers, 4 * (i % 4 + 1));
}

TEST(Qualifier, TakesAsManyLayersAsFit) {
  EXPECT_EQ(must(SimulatedGpu{.layers_that_fit = 9}.qualified()).placement()[kPrefillPhase].layers, 8);
}

TEST(Qualifier, RejectsACheapGpuAsSlower) {
  const Tuning tuning = must(SimulatedGpu{.layer_times = {2.0, 9.4}}.qualified());
  EXPECT_EQ(tuning.placement(), Placement());
  for (const size_t i : {0, 1, 4})
    EXPECT_THAT(tuning.qualifications[i].rejection, ::testing::HasSubstr("slower"));
  EXPECT_THAT(tuning.qualifications[5].rejection, ::testing::HasSubstr("not tried"));
}

TEST(Qualifier, SpeedMakesUpForNoFailedCheck) {
  const auto expect_rejected = [](SimulatedGpu gpu, const char* reason, double seconds = 3600) {
    const Tuning tuning = must(gpu.qualified(seconds));
    EXPECT_EQ(tuning.placement(), Placement()) << reason;
    EXPECT_THAT(tuning.qualifications[0].rejection, ::testing::HasSubstr(reason));
  };
  expect_rejected({.first_check = fail(ErrorCode::kNumerical, "wrong")}, "wrong");
  expect_rejected({.second_check = fail(ErrorCode::kOutOfMemory, "it leaks")}, "it leaks");
  expect_rejected({.spoil = [n = 0](Rig::Measurement& found) mutable { found.hash = ++n == 5; }},
                  "different results");
  expect_rejected(
      {.spoil = [n = 0](Rig::Measurement& found) mutable { found.seconds *= ++n % 3 ? 0.3 : 0.6; }},
      "inconclusive");
  expect_rejected({}, "no time", 0);
  EXPECT_TRUE(
      fails_with(SimulatedGpu{.spoil = [](Rig::Measurement& found) { found.overheated = true; }}.qualified(),
                 ErrorCode::kBusy, "too hot"));
}

}  // namespace
}  // namespace linnet::testing
