#include "bench.h"

#include "backends/cpu/cpu_backend.h"
#include "base/half.h"
#include "kernels/strips.h"
#include "support/results.h"

namespace linnet::testing {
namespace {

constexpr size_t kBenchBatch = 256, kBenchContext = 512;

}  // namespace

Bench::Bench() : weights_(must(Mapping::anonymous(4 << 20))) {}

BufferId Bench::buffer(uint32_t width) {
  program.plan.buffers.push_back({width, static_cast<uint32_t>(program.plan.arena_floats_per_token())});
  return program.plan.buffers.size() - 1;
}

std::span<uint8_t> Bench::add_tensor(const Tensor& tensor) {
  program.plan.tensors.push_back(tensor);
  uint8_t* data = weights_.data() + std::exchange(used_bytes_, used_bytes_ + round_up(tensor.bytes(), 64));
  program.data.push_back(data);
  return {data, tensor.bytes()};
}

TensorId Bench::vector(uint32_t length, float centre) {
  uint8_t* data = add_tensor({"vector", WeightType::kRowsF32, 1, length}).data();
  for (size_t i = 0; i < length; ++i) store(data + 4 * i, centre + normal_(random_) / 4);
  return program.data.size() - 1;
}

TensorId Bench::matrix(WeightType type, uint32_t rows, uint32_t columns) {
  const Coding coding = coding_of(type);
  const std::span<uint8_t> bytes = add_tensor({"matrix", type, rows, columns});
  const auto scale = [&](float size) { return normal_(random_) * size; };
  for (uint8_t& byte : bytes) byte = random_();
  for (size_t i = 0; coding.is_float() && i < bytes.size(); i += 4) store(&bytes[i], scale(0.1f));
  for (size_t at = 0; !coding.is_float() && at < bytes.size(); at += coding.unit_bytes(columns)) {
    for (size_t i = 0; i < coding.scale_bytes(); i += 4) store(&bytes[at + i], scale(0.002f));
    if (!coding.is_grouped()) continue;
    std::vector<Strip> strips(round_up(columns, kBlockColumns));
    for (Strip& strip : strips) {
      const float size = coding.groups.factored ? 0.0002f : 0.01f;
      strip = {float_to_half(scale(size)), float_to_half(scale(size)),
               static_cast<int8_t>(random_() % 64 - 32), static_cast<int8_t>(random_() % 64 - 32)};
      for (uint8_t& code : strip.codes) code = random_() % (1u << coding.bits);
    }
    pack_strips(coding, strips, &bytes[at]);
  }
  return program.data.size() - 1;
}

void Bench::load(Accelerator& accelerator, const std::vector<Op>& ops, BufferId out, CacheType cache) {
  Plan& plan = program.plan;
  const Table table = {vector(plan.buffers[out].width)};
  plan.ops = ops;
  plan.ops.insert(plan.ops.begin(), EmbedOp{.table = table, .out = buffer(plan.buffers[out].width)});
  plan.ops.emplace_back(HeadOp{.input = {out}, .table = table});
  segment_ = {1, plan.ops.size() - 1};
  out_ = out;
  const std::vector types(plan.caches.size(), cache);
  for (auto& one : caches_)
    one = must(KvCache::create(pages_, {plan.caches, types, {kBenchContext, kBenchBatch, true}}));
  cpu_ = must(make_cpu_backend({program, scalar_, pool_, {kBenchBatch, kBenchContext, true, types}}));
  std::vector<Accelerator::Task> tasks = {{segment_, false}, {segment_, true}};
  for (size_t op = segment_.first; op < segment_.end; ++op) {
    EXPECT_STREQ(accelerator.objection(plan, caches_[1]->paging(), op), nullptr);
    tasks[0].weights.push_back(must(accelerator.load(program, {}, op)));
  }
  tasks[1].weights = tasks[0].weights;
  runner_ = must(accelerator.prepare(program, scalar_, caches_[1]->paging(), tasks));
}

void Bench::change_caches(const std::function<void(KvCache&)>& change) {
  for (auto& cache : caches_) change(*cache);
}

double Bench::error_on(size_t rows) {
  return run(rows, true);
}

void Bench::run_both_on_cpu(size_t rows) {
  run(rows, false);
}

double Bench::run(size_t rows, bool is_accelerated) {
  const std::vector<Token> tokens(caches_[0]->prepare(rows));
  EXPECT_EQ(caches_[1]->prepare(rows), tokens.size());
  std::vector<float> inputs(tokens.size() * program.plan.arena_floats_per_token());
  for (float& value : inputs) value = input_size * normal_(random_);
  std::vector<float> reference = inputs, accelerated = inputs;
  const auto batch = [&](std::vector<float>& arena, size_t cache) {
    return Batch{
        .tokens = tokens, .outputs = tokens.size(), .cache = caches_[cache].get(), .arena = arena.data()};
  };
  const Batch expected = batch(reference, 0), found = batch(accelerated, 1);
  cpu_->run(expected, segment_.first, segment_.end);
  if (is_accelerated) {
    must(runner_->run(tokens.size() <= kSweepTokens, found, batch(inputs, 1), std::atomic(false)));
  } else {
    cpu_->run(found, segment_.first, segment_.end);
  }
  change_caches([&](KvCache& cache) { cache.commit(tokens.size()); });
  double worst = 0;
  const Buffer& out = program.plan.buffers[out_];
  for (size_t row = 0; row < tokens.size(); ++row) {
    double error = 0, length = 0;
    for (size_t i = 0; i < out.width; ++i) {
      error += std::pow(found.row(out, row)[i] - expected.row(out, row)[i], 2);
      length += std::pow(expected.row(out, row)[i], 2);
    }
    worst = std::isfinite(error / length) ? std::max(worst, std::sqrt(error / length)) : INFINITY;
  }
  return tokens.size() < rows ? std::max(worst, run(rows - tokens.size(), is_accelerated)) : worst;
}

}  // namespace linnet::testing
