#include "format/plan_check.h"

#include "sample.h"

namespace linnet::testing {
namespace {

// Each case changes one thing in the sample, and signs the result properly.
class Plans : public ContainerTest {
 protected:
  // Then restores the sample.
  ::testing::AssertionResult refused(std::string_view complaint) {
    seal(sample);
    sample = {};
    return fails_with(open(trusted), ErrorCode::kMalformed, complaint);
  }

  Sample sample;
  Plan& plan = sample.directory.plan;
};

TEST_F(Plans, CountsAreBounded) {
  plan.ops.clear();
  EXPECT_TRUE(refused("number of operations is 0"));
  plan.ops.resize(kMaxOps + 1);
  EXPECT_TRUE(refused("number of operations is 4097"));
  plan.buffers.clear();
  EXPECT_TRUE(refused("number of buffers is 0"));
  plan.buffers.resize(kMaxBuffers + 1);
  EXPECT_TRUE(refused("number of buffers is 8193"));
  plan.ropes.resize(6);
  EXPECT_TRUE(refused("number of ropes is 6"));
  sample.linear().projections.resize(kMaxProjections + 1);
  EXPECT_TRUE(refused("number of projections is 9"));
  sample.directory.text.trained_context = 0;
  EXPECT_TRUE(refused("context is 0"));
}

TEST_F(Plans, EverythingLiesInsideTheFile) {
  for (const uint64_t offset : {uint64_t{1} << 20, UINT64_MAX - 8}) {
    plan.tensors[Sample::kWide].offset = offset;
    EXPECT_TRUE(refused("wide: it lies outside the file"));
    sample.directory.tokenizer = {offset, 64};
    EXPECT_TRUE(refused("tokenizer lies outside the file"));
  }
  // The last to end is "wide": 16 row scales, 1024 codes of 4 bits and 32 sub-scales of 5 bits.
  constexpr size_t kEnd = 192 + 64 + 512 + 20;
  EXPECT_TRUE(check_plan(plan, kEnd).ok());
  EXPECT_TRUE(fails_with(check_plan(plan, kEnd - 1), ErrorCode::kMalformed, "outside the file"));
}

TEST_F(Plans, SizesAreBounded) {
  for (const uint32_t size : {0u, UINT32_MAX}) {
    plan.tensors[Sample::kWide].rows = size;
    EXPECT_TRUE(refused(concat("number of rows is ", size)));
    plan.tensors[Sample::kWide].columns = size;
    EXPECT_TRUE(refused(concat("number of columns is ", size)));
    plan.buffers[Sample::kKeys].width = size;
    EXPECT_TRUE(refused(concat("buffer's width is ", size)));
  }
}

TEST_F(Plans, IndexesExist) {
  sample.linear().projections[1].bias = 4;
  EXPECT_TRUE(refused("operation 1: tensor 4 does not exist"));
  sample.head().table.mean = 4;
  EXPECT_TRUE(refused("operation 4: tensor 4 does not exist"));
  sample.gated().input.buffer = 5;
  EXPECT_TRUE(refused("buffer 5 does not exist"));
  sample.embed().out = 5;
  EXPECT_TRUE(refused("buffer 5 does not exist"));
  sample.attention().cache = 1;
  EXPECT_TRUE(refused("cache 1 does not exist"));
  sample.attention().rope = 1;
  EXPECT_TRUE(refused("rope 1 does not exist"));
}

TEST_F(Plans, DataFlowsForwards) {
  plan.ops.erase(plan.ops.begin());
  EXPECT_TRUE(refused("buffer 0 is read before it is written"));
  sample.linear().accumulate = true;
  EXPECT_TRUE(refused("buffer 1 is read before it is written"));
  sample.linear().outs[2] = Sample::kKeys;
  EXPECT_TRUE(refused("buffer 2 is written twice"));
  sample.linear().outs.pop_back();
  EXPECT_TRUE(refused("each projection needs one output"));
  plan.ops.pop_back();
  EXPECT_TRUE(refused("must be the head"));
  plan.ops.emplace_back(HeadOp(sample.head()));
  EXPECT_TRUE(refused("must be the head"));
}

TEST_F(Plans, ShapesAndTypesFit) {
  sample.gated().up.weights = Sample::kNarrow;
  EXPECT_TRUE(refused("narrow is 8 by 16, not 16 by 16"));
  sample.linear().projections[1].bias = Sample::kGain;
  EXPECT_TRUE(refused("gain is 1 by 16, not 1 by 8"));
  plan.tensors[Sample::kWide].type = WeightType::kRows4;
  EXPECT_TRUE(refused("wide cannot be of type rows4"));
  plan.tensors[Sample::kTable].type = WeightType::kQ4;
  EXPECT_TRUE(refused("table cannot be of type q4"));
  plan.tensors[Sample::kGain].type = WeightType::kRows8;
  EXPECT_TRUE(refused("gain is not float"));
  sample.gated().input.shift = Sample::kTable;
  EXPECT_TRUE(refused("table is not float"));
  sample.embed().gain = Sample::kTable;
  EXPECT_TRUE(refused("table is not float"));
  sample.head().table.rows = Sample::kGain;
  EXPECT_TRUE(refused("gain is 1 by 16, not 10 by 16"));
  sample.head().table.screen = Sample::kNarrow;
  EXPECT_TRUE(refused("narrow is 8 by 16, not 10 by 16"));
  sample.head().table.mean = Sample::kGain;
  EXPECT_TRUE(refused("gain is 1 by 16, not 1 by 64"));
  sample.head().bias = Sample::kGain;
  EXPECT_TRUE(refused("gain is 1 by 16, not 1 by 10"));
  sample.head().input.norm_epsilon = -1;
  EXPECT_TRUE(refused("epsilon is negative"));
}

TEST_F(Plans, AttentionFitsItsCacheAndRope) {
  plan.caches[0] = {1, 4};
  EXPECT_TRUE(refused("do not fit their cache"));
  plan.caches[0] = {4, 2};
  EXPECT_TRUE(refused("head size is 2, outside 4"));
  plan.caches[0] = {1, kMaxHeadSize + 1};
  EXPECT_TRUE(refused("head size is 513"));
  plan.caches[0] = {0, 4};
  EXPECT_TRUE(refused("do not fit their cache"));
  plan.caches.push_back({1, 4});
  EXPECT_TRUE(refused("a cache is never used"));
  plan.ops.insert(plan.ops.begin() + 3, AttentionOp(sample.attention()));
  EXPECT_TRUE(refused("cache 0 is written twice"));
  sample.attention().out = Sample::kQueries;
  EXPECT_TRUE(refused("overwrites its input"));
  plan.buffers[Sample::kMixed].width = 8;
  EXPECT_TRUE(refused("equal groups"));
  plan.ropes[0].frequencies.resize(kMaxHeadSize / 2 + 1);
  EXPECT_TRUE(refused("RoPE frequencies is 257"));
  plan.ropes[0].long_frequencies = {1};
  EXPECT_TRUE(refused("differ in length"));
}

TEST_F(Plans, ASharedCacheIsWrittenFirst) {
  sample.attention().keys.reset();
  EXPECT_TRUE(refused("keys and values go together"));
  sample.attention().keys = sample.attention().values = std::nullopt;
  EXPECT_TRUE(refused("cache 0 is read before it is written"));
  sample.attention().cap = 0;
  EXPECT_TRUE(refused("cap is not positive"));
}

TEST_F(Plans, APromptTokenStopsAtTheLastWriteOfACacheOrAState) {
  AttentionOp reader = sample.attention();
  reader.keys = reader.values = std::nullopt;
  plan.ops.insert(plan.ops.begin() + 4, reader);
  EXPECT_EQ(plan.tail(), 2);
  plan.ops.insert(plan.ops.begin() + 5, ConvolutionOp{Sample::kQueries, Sample::kMixed, 2});
  EXPECT_EQ(plan.tail(), 5);
}

TEST_F(Plans, TheSmallOperationsStayWithinTheirBuffers) {
  using enum Activation;
  constexpr BufferId kWide = Sample::kQueries, kNarrow = Sample::kKeys, kOther = Sample::kMixed;
  const auto with = [&](const Op& op, std::string_view complaint) {
    plan.ops.insert(plan.ops.begin() + 3, op);
    return refused(complaint);
  };
  EXPECT_TRUE(with(NormOp{kWide, kNarrow, 8}, "differ in width"));
  EXPECT_TRUE(with(NormOp{kWide, kWide, 0}, "whole number of groups"));
  EXPECT_TRUE(with(NormOp{kWide, kWide, 5}, "whole number of groups"));
  EXPECT_TRUE(with(NormOp{kWide, kWide, 8, 0, Sample::kGain}, "not 1 by 8"));
  EXPECT_TRUE(with(NormOp{kWide, kWide, 16, 0, {}, {}, Sample::kGain}, "not 1 by 1"));
  EXPECT_TRUE(with(GateOp{kSilu, kNarrow, kWide, kNarrow, 9}, "past the end of its values"));
  EXPECT_TRUE(with(GateOp{kSilu, kNarrow, {}, kWide}, "differ in width"));
  EXPECT_TRUE(with(ConvolutionOp{kWide, kOther, 17, Sample::kGain}, "taps is 17"));
  EXPECT_TRUE(with(ConvolutionOp{kWide, kOther, 2, Sample::kGain}, "not 1 by 32"));
  EXPECT_TRUE(with(ConvolutionOp{kNarrow, kNarrow, 2, Sample::kGain}, "overwrites its input"));
  EXPECT_TRUE(with(DeltaOp{kWide, kNarrow, kNarrow, kOther, 1, 1, 3, 1, 2}, "equal groups"));
  EXPECT_TRUE(with(DeltaOp{kWide, kNarrow, kNarrow, kOther, 1, 1, 2, 1, 2}, "do not fit its heads"));
  EXPECT_TRUE(with(TextAttentionOp{kWide, kWide, kWide, kOther, 4}, "only an encoder"));
  EXPECT_TRUE(with(EmbedOp{.table = {Sample::kTable}, .by_position = true}, "only an encoder"));
  plan.ops.back() = PoolOp{};
  EXPECT_TRUE(refused("an encoder keeps no cache"));
}

TEST_F(Plans, AnAdaptersPairsLieInsideItsFile) {
  sample.directory.adapter = {{"wide", 16, 16, 2, 1, 64, uint64_t{1} << 20}};
  EXPECT_TRUE(refused("wide: it lies outside the file"));
  sample.directory.adapter.emplace();
  EXPECT_TRUE(refused("changes no matrix"));
}

TEST_F(Plans, QueryHeadsAreBounded) {
  constexpr uint32_t kWidth = 4 * (kMaxQueryHeads + 2);
  plan.tensors[Sample::kWide].rows = kWidth;
  plan.buffers[Sample::kQueries].width = plan.buffers[Sample::kMixed].width = kWidth;
  EXPECT_TRUE(
      fails_with(check_plan(plan, UINT64_MAX), ErrorCode::kMalformed, "number of query heads is 514"));
}

TEST_F(Plans, BuffersShareMemoryOnlyAtDifferentTimes) {
  plan.buffers[Sample::kValues].offset = 40;  // In the padding of the keys.
  EXPECT_TRUE(refused("buffers 2 and 3 overlap"));
  plan.buffers[Sample::kMixed].offset = UINT32_MAX - 7;
  EXPECT_TRUE(refused("arena's width"));

  plan.buffers.push_back(plan.buffers[Sample::kQueries]);
  sample.gated().out = sample.head().input.buffer = 5;
  EXPECT_TRUE(open(seal(sample)).ok());
}

}  // namespace
}  // namespace linnet::testing
