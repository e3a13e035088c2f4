// Each tier's kernels on one thread, with their operands in the cache. Rates are multiply-adds a second.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <random>

#include "base/buffer.h"
#include "base/bytes.h"
#include "base/strings.h"
#include "kernels/kernels.h"

namespace linnet {
namespace {

constexpr size_t kColumns = 2048, kRows = 256, kHeadSize = 64;

std::vector<float> gaussian(size_t count) {
  std::mt19937 random(count);
  std::normal_distribution<float> normal;
  std::vector<float> values(count);
  std::ranges::generate(values, [&] { return normal(random); });
  return values;
}

void count_work(benchmark::State& state, size_t multiply_adds) {
  state.counters["madd"] = {static_cast<double>(multiply_adds),
                            benchmark::Counter::kIsIterationInvariantRate};
}

void matmul(benchmark::State& state, const Kernels& kernels, WeightType type, size_t tokens) {
  const Coding coding = coding_of(type);
  const AlignedBuffer<uint8_t> weights(coding.matrix_bytes(kRows, kColumns));
  std::mt19937 random(1);
  std::generate_n(weights.data(), weights.size(), random);
  const size_t units = kRows / coding.unit_rows(), stride = Int8Row::bytes(kColumns);
  for (size_t row = 0; row < kRows; ++row) {
    store(&weights[row / coding.unit_rows() * coding.unit_bytes(kColumns) + row % coding.unit_rows() * 4],
          1.0f);
  }
  const AlignedBuffer<uint8_t> input(tokens * stride), scratch(matmul_scratch_bytes(kColumns));
  const std::vector<float> values = gaussian(tokens * kColumns);
  for (size_t token = 0; token < tokens; ++token)
    kernels.quantize(&values[token * kColumns], kColumns, &input[token * stride]);
  const AlignedBuffer<float> out(tokens * kRows);
  for ([[maybe_unused]] auto iteration : state) {
    kernels.matmul_int8[static_cast<size_t>(type)]({weights.data(), units, kColumns, input.data(), stride,
                                                    tokens, out.data(), kRows, false, scratch.data()});
  }
  count_work(state, kRows * kColumns * tokens);
}

void attention(benchmark::State& state, const Kernels& kernels, size_t queries) {
  constexpr auto kType = static_cast<size_t>(CacheType::kF16);
  const size_t tile_bytes = CacheTile::of(CacheType::kF16, kHeadSize).bytes();
  const AlignedBuffer<uint8_t> tiles(kSpanTiles * tile_bytes);
  const std::vector<float> values = gaussian(kSpanTokens * kHeadSize);
  const std::vector<AttentionSpan::Visible> visible(queries, {0, kSpanTokens});
  const AlignedBuffer<float> results(queries * (kHeadSize + AttentionSpan::kExtraFloats));
  AttentionSpan span = {{}, kHeadSize, values.data(), visible.data(), queries, results.data()};
  for (size_t token = 0; token < kSpanTokens; ++token) {
    uint8_t* tile = &tiles[token / kTileTokens * tile_bytes];
    kernels.cache_store[kType](&values[token * kHeadSize], &values[token * kHeadSize], kHeadSize,
                               token % kTileTokens, tile);
    span.tiles[token / kTileTokens] = tile;
  }
  for ([[maybe_unused]] auto iteration : state) kernels.attend[kType](span);
  count_work(state, 2 * queries * kSpanTokens * kHeadSize);
}

void prepare(benchmark::State& state, const Kernels& kernels) {
  const std::vector<float> values = gaussian(kColumns);
  const AlignedBuffer<float> turned(kColumns);
  const AlignedBuffer<uint8_t> row(Int8Row::bytes(kColumns));
  for ([[maybe_unused]] auto iteration : state) {
    kernels.transform(values.data(), kColumns,
                      {true, 1e-5f, bytes_of(std::span(values)).data(), nullptr, true}, turned.data());
    kernels.quantize(turned.data(), kColumns, row.data());
  }
}

void register_tier(const Kernels& kernels) {
  for (size_t index = 0; index < kWeightTypes; ++index) {
    for (const size_t tokens : {1, 4, 8, 256}) {
      if (!kernels.matmul_int8[index]) continue;
      const std::string name = concat("matmul/", kCodings[index].name, '/', tokens, '/', kernels.name);
      benchmark::RegisterBenchmark(name.c_str(), matmul, kernels, static_cast<WeightType>(index), tokens);
    }
  }
  for (const size_t queries : {1, 3, 48}) {
    benchmark::RegisterBenchmark(concat("attention/", queries, '/', kernels.name).c_str(), attention, kernels,
                                 queries);
  }
  benchmark::RegisterBenchmark(concat("prepare/", kernels.name).c_str(), prepare, kernels);
}

}  // namespace
}  // namespace linnet

int main(int argc, char** argv) {
  for (const linnet::Kernels& kernels : linnet::available_kernels()) linnet::register_tier(kernels);
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::RunSpecifiedBenchmarks();
}
