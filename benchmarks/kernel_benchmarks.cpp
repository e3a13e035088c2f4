// Each tier's kernels on one thread, with their operands in the cache. Rates are multiply-adds a second.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <random>

#include "base/buffer.h"
#include "base/bytes.h"
#include "base/half.h"
#include "base/strings.h"
#include "kernels/head_codec.h"
#include "kernels/strips.h"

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

// Random codes, with scales of 1.
AlignedBuffer<uint8_t> random_weights(const Coding& coding) {
  AlignedBuffer<uint8_t> weights(coding.matrix_bytes(kRows, kColumns));
  std::mt19937 random(1);
  std::generate_n(weights.data(), weights.size(), random);
  std::vector<Strip> strips(kPanelRows * kColumns / Strip::kWeights, {float_to_half(1), float_to_half(1)});
  for (Strip& strip : strips) std::ranges::generate(strip.codes, random);
  for (size_t unit = 0; unit < kRows / coding.unit_rows(); ++unit) {
    uint8_t* first = &weights[unit * coding.unit_bytes(kColumns)];
    if (coding.is_grouped()) pack_strips(coding, strips, first);
    for (size_t at = 0; at < coding.scale_bytes(); at += sizeof(float)) store(first + at, 1.0f);
  }
  return weights;
}

void matmul(benchmark::State& state, const Kernels& kernels, WeightType type, size_t tokens) {
  const Coding coding = coding_of(type);
  const AlignedBuffer<uint8_t> weights = random_weights(coding);
  const size_t units = kRows / coding.unit_rows();
  const size_t stride = coding.is_grouped() ? GroupedRow::bytes(kColumns) : Int8Row::bytes(kColumns);
  const AlignedBuffer<uint8_t> input(tokens * stride), scratch(grouped_scratch_bytes(kColumns));
  const std::vector<float> values = gaussian(tokens * kColumns);
  const auto quantize = coding.is_grouped() ? kernels.quantize_groups : kernels.quantize;
  for (size_t token = 0; token < tokens; ++token)
    quantize(&values[token * kColumns], kColumns, &input[token * stride]);
  const AlignedBuffer<float> out(tokens * kRows);
  for ([[maybe_unused]] auto iteration : state) {
    kernels.matmul_int8[static_cast<size_t>(type)]({weights.data(), units, kColumns, input.data(), stride,
                                                    tokens, out.data(), kRows, false, scratch.data()});
  }
  count_work(state, kRows * kColumns * tokens);
}

void attention(benchmark::State& state, const Kernels& kernels, CacheType type, size_t queries) {
  const HeadCodec codec(kernels, type, kHeadSize);
  const size_t bytes = tile_bytes(type, kHeadSize);
  const AlignedBuffer<uint8_t> tiles(kSpanTiles * bytes), exact(tile_bytes(kF16Cache, kHeadSize));
  const std::vector<float> values = gaussian(kSpanTokens * kHeadSize);
  const std::vector<AttentionSpan::Visible> visible(queries, {0, kSpanTokens});
  const AlignedBuffer<float> results(queries * (kHeadSize + AttentionSpan::kExtraFloats));
  AttentionSpan span = {{}, kHeadSize, values.data(), visible.data(), queries, results.data()};
  for (size_t index = 0; index < kSpanTiles; ++index) {
    uint8_t* tile = &tiles[index * bytes];
    const bool coded = type.kind == CacheKind::kCodes;
    for (size_t slot = 0; slot < kTileTokens; ++slot) {
      const float* vector = &values[(index * kTileTokens + slot) * kHeadSize];
      codec.store(vector, vector, slot, coded ? exact.data() : tile);
    }
    if (coded) kernels.compress_tile({type, kHeadSize}, exact.data(), tile);
    span.tiles[index] = tile;
  }
  for ([[maybe_unused]] auto iteration : state) codec.attend(span, false);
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
    for (const auto& [name, type] :
         {std::pair{"f16", kF16Cache}, {"q8", CacheType{}}, {"k4v3", {CacheKind::kCodes, 4, 3}}}) {
      benchmark::RegisterBenchmark(concat("attention/", name, '/', queries, '/', kernels.name).c_str(),
                                   attention, kernels, type, queries);
    }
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
