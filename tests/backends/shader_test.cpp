// Every shader against the scalar kernels, under the validation layers: with all that the device can do, and
// with Vulkan 1.1 alone.

#include <gtest/gtest.h>

#include "bench.h"
#include "support/results.h"

#ifndef LINNET_VULKAN_SHIM
#define LINNET_VULKAN_SHIM ""
#endif

namespace linnet::testing {
namespace {

class Shaders : public ::testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (std::string_view(LINNET_VULKAN_SHIM).empty()) GTEST_SKIP() << "this build has no Vulkan back end";
    setenv("LINNET_SHIM", concat("validate ", GetParam()).c_str(), 1);
    gpu = must(open_vulkan({.library = LINNET_VULKAN_SHIM, .timeout_seconds = 120}));
  }

  bool can(const char* capability) const {
    return std::ranges::count(gpu->description().capabilities, capability) > 0;
  }

  std::shared_ptr<Accelerator> gpu;
};

TEST_P(Shaders, MultiplyEveryTypeOfWeight) {
  for (size_t type = 0; type < kWeightTypes; ++type) {
    if (kCodings[type].by_rows) continue;
    SCOPED_TRACE(kCodings[type].name);
    Bench bench;
    // More than one run of columns and one workgroup of rows, and neither whole.
    const BufferId in = bench.buffer(300), out = bench.buffer(70);
    bench.load(*gpu, {LinearOp{{in}, {{bench.matrix(static_cast<WeightType>(type), 70, 300)}}, {out}}}, out);
    EXPECT_LT(bench.error_on(3), 1e-5);
    EXPECT_LT(bench.error_on(37), can("float16") && type > 0 ? 3e-3 : 1e-5);
  }
}

TEST_P(Shaders, TransformTheInputAndAddToTheOutput) {
  for (const float size : {1e-6f, 1.0f, 1e6f}) {
    for (const bool normalises : {false, true}) {
      Bench bench;
      bench.input_size = size;
      const BufferId in = bench.buffer(600), other = bench.buffer(20), out = bench.buffer(40);
      const Input input = {in, normalises ? std::optional(1e-5f) : std::nullopt, bench.vector(600),
                           normalises ? std::optional(bench.vector(600, 0)) : std::nullopt, true};
      const Projection first = {bench.matrix(WeightType::kQ8, 20, 600)};
      const Projection second = {bench.matrix(WeightType::kQ4, 40, 600),
                                 size == 1 ? std::optional(bench.vector(40)) : std::nullopt};
      bench.load(*gpu, {LinearOp{input, {first, second}, {other, out}, size <= 1}}, out);
      EXPECT_LT(bench.error_on(8), 1e-5) << size;
      EXPECT_LT(bench.error_on(130), can("float16") ? 3e-3 : 1e-5) << size;
    }
  }
}

TEST_P(Shaders, GateWithEveryActivation) {
  for (size_t kind = 0; kind < kActivations; ++kind) {
    const auto activation = static_cast<Activation>(kind);
    for (const float size : {2.0f, 200.0f}) {
      Bench bench;
      bench.input_size = size;
      const BufferId gate = bench.buffer(70), values = bench.buffer(100);
      bench.load(*gpu, {GateOp{activation, gate, size == 2 ? std::optional(values) : std::nullopt, gate, 30}},
                 gate);
      EXPECT_LT(bench.error_on(9), 1e-5) << kActivationNames[kind];
    }
    Bench bench;
    const BufferId in = bench.buffer(64), out = bench.buffer(70);
    const auto matrix = [&] {
      return Projection{bench.matrix(WeightType::kF32, 70, 64), bench.vector(70, 0)};
    };
    bench.load(*gpu, {GatedOp{{in}, matrix(), matrix(), out, activation}}, out);
    EXPECT_LT(bench.error_on(9), 1e-5) << kActivationNames[kind];
  }
}

TEST_P(Shaders, Normalise) {
  Bench bench;
  const BufferId in = bench.buffer(300), out = bench.buffer(300);
  bench.load(*gpu,
             {NormOp{in, in, 12, 0.1f},
              NormOp{in, out, 150, 1e-5f, bench.vector(150), bench.vector(150), bench.vector(1), true, true}},
             out);
  EXPECT_LT(bench.error_on(2), 1e-5);
  EXPECT_LT(bench.error_on(70), 1e-5);
}

struct AttentionCase {
  CacheType type;
  uint32_t head_size;
  std::optional<uint32_t> window;
  double tolerance;  // A value on the edge between two codes may get either.
};

TEST_P(Shaders, AttendOverEveryTypeOfCache) {
  const auto coded = [](uint8_t keys, uint8_t values) { return CacheType{CacheKind::kCodes, keys, values}; };
  for (const auto& [type, size, window, tolerance] :
       std::vector<AttentionCase>{{kF32Cache, 12, {}, 2e-5},
                                  {kF16Cache, 80, 100, 1e-3},
                                  {{}, 80, {}, 1e-2},
                                  {{}, 80, 70, 1e-2},
                                  {coded(4, 3), 64, {}, 2e-2},
                                  {coded(3, 2), 24, 200, 2e-2},
                                  {coded(2, 4), 32, {}, 2e-2}}) {
    SCOPED_TRACE(concat(int{type.key_bits}, ' ', int{type.value_bits}, ' ', window.value_or(0)));
    Bench bench;
    bench.program.plan.caches = {{2, size, window}};
    bench.program.plan.ropes = {{{1, 0.3f, 0.1f, 0.01f, 0.001f}, {}, 1.1f}};
    const BufferId queries = bench.buffer(4 * size), first = bench.buffer(4 * size),
                   out = bench.buffer(4 * size);
    const AttentionOp writer = {queries,
                                bench.buffer(2 * size),
                                bench.buffer(2 * size),
                                first,
                                0,
                                0,
                                0.25f,
                                window ? std::optional(3.0f) : std::nullopt,
                                bench.vector(2 * size),
                                bench.vector(2 * size)};
    const AttentionOp reader = {.queries = queries, .out = out, .scale = 0.2f};
    bench.load(*gpu, {writer, reader, GateOp{Activation::kNone, out, first, out}}, out, type);
    for (const size_t rows : {1, 150, 5, 100, 1}) EXPECT_LT(bench.error_on(rows), tolerance) << rows;
    bench.run_both_on_cpu(70);
    EXPECT_LT(bench.error_on(3), tolerance) << "after the CPU";
    bench.change_caches([](KvCache& cache) { cache.rewind(cache.length() - 8); });
    bench.run_both_on_cpu(2);
    EXPECT_LT(bench.error_on(3), tolerance) << "after a rewind";
    for (const size_t dropped : {20, 130}) {
      bench.change_caches([&](KvCache& cache) { cache.drop(10, dropped); });
      EXPECT_LT(bench.error_on(2), tolerance) << "after dropping " << dropped;
      EXPECT_LT(bench.error_on(70), tolerance) << "after dropping " << dropped;
    }
  }
}

TEST_P(Shaders, ReadWeightsInPlaceOnlyIfTheDriverCan) {
  Bench bench;
  const BufferId in = bench.buffer(64), out = bench.buffer(64);
  bench.load(*gpu, {LinearOp{{in}, {{bench.matrix(WeightType::kF32, 64, 64)}}, {out}}}, out);
  EXPECT_EQ(must(gpu->load(bench.program, {}, 1))->bytes() == 0, can("imports memory"));
  EXPECT_FALSE(std::string_view(GetParam()) == "plain" && (can("imports memory") || can("float16")));
  // As an asset in an APK may be.
  std::memmove(const_cast<uint8_t*>(bench.program.data[0]) + 1, bench.program.data[0], 4 * 64 * 64);
  ++bench.program.data[0];
  EXPECT_GE(must(gpu->load(bench.program, {}, 1))->bytes(), 4 * 64 * 64);
}

INSTANTIATE_TEST_SUITE_P(Vulkan, Shaders, ::testing::Values("all", "plain"),
                         [](const auto& one) { return one.param; });

}  // namespace
}  // namespace linnet::testing
