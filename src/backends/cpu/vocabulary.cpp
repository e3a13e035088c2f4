#include "backends/cpu/vocabulary.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/bytes.h"
#include "kernels/packing.h"

namespace linnet {
namespace {

constexpr size_t kLogitsPerChunk = 256;
constexpr size_t kRefinedPerChunk = 64;

size_t scratch_floats(const CpuContext& context) {
  size_t floats = context.options.batch * kLogitsPerChunk;
  for (const Buffer& buffer : context.program.plan.buffers)
    floats = std::max(floats, 2 * round_up(buffer.width, kBlockColumns));
  for (const TensorId id : context.program.plan.untied_embeddings()) {
    const Tensor& table = context.tensor(id);
    floats =
        std::max(floats, table.padded_columns() + table.coding().unit_bytes(table.columns) / sizeof(float));
  }
  return floats;
}

size_t capped_logits(const Plan& plan) {
  return plan.head_rows() && plan.head().cap ? plan.vocabulary() : 0;
}

Token position_in_text(const Batch& batch, size_t row) {
  const size_t text = std::ranges::upper_bound(batch.text_ends, row) - batch.text_ends.begin();
  return static_cast<Token>(row - batch.text_start(text));
}

}  // namespace

VocabularyRunner::VocabularyRunner(const CpuContext& context, Scratch& scratch, Multiplier& multiplier)
    : context_(context),
      multiplier_(multiplier),
      scratch_(scratch, context.pool.threads(), scratch_floats(context)),
      mean_logits_(scratch.take<float>(context.options.batch)),
      uncapped_(scratch.take<float>(context.options.trial_rows * capped_logits(context.program.plan))) {}

void VocabularyRunner::read_table_row(TensorId table, Token token, uint8_t* space, float* out) const {
  const Program& program = context_.program;
  const Tensor& tensor = context_.tensor(table);
  if (!program.file || table == program.plan.head_rows())
    return read_row(tensor.coding(), context_.data(table), tensor.padded_columns(), token, out);
  const size_t bytes = tensor.coding().unit_bytes(tensor.columns), height = tensor.coding().unit_rows();
  if (program.file->read_at(program.file_offset + tensor.offset + token / height * bytes, {space, bytes})
          .ok())
    return read_row(tensor.coding(), space, tensor.padded_columns(), token % height, out);
  std::fill_n(out, tensor.padded_columns(), NAN);  // It reaches the logits, and fails the call.
}

void VocabularyRunner::embed(const EmbedOp& op, const Batch& batch, Rows rows) const {
  const Kernels& kernels = context_.kernels;
  const Buffer& out = context_.buffer(op.out);
  const size_t columns = round_up(out.width, kBlockColumns);
  for_each_row(context_, rows, [&](size_t row, size_t thread) {
    float* sum = scratch_[thread];
    float* part = sum + columns;
    const Token index = op.by_position ? position_in_text(batch, row) : batch.tokens[row];
    read_table_row(op.table.rows, index, reinterpret_cast<uint8_t*>(part), sum);
    if (op.table.screen) {
      read_row(context_.tensor(*op.table.screen).coding(), context_.data(op.table.screen), columns, index,
               part);
      kernels.scale_add(sum, 1, as_bytes(part), 1, columns);
    }
    if (op.table.mean) kernels.scale_add(sum, 1, context_.data(op.table.mean), 1, columns);
    kernels.transform(sum, columns, {.rotate = op.rotate}, part);
    kernels.transform(part, out.width, {.gain = context_.data(op.gain)}, sum);
    if (op.bias) kernels.scale_add(sum, 1, context_.data(op.bias), 1, out.width);
    if (op.accumulate) return kernels.scale_add(batch.row(out, row), 1, as_bytes(sum), op.scale, out.width);
    kernels.scale(sum, op.scale, out.width, batch.row(out, row));
  });
}

void VocabularyRunner::prepare(const Batch& batch, Rows rows) {
  const HeadOp& head = context_.program.plan.head();
  const Table& table = head.table;
  multiplier_.prepare(
      batch, rows, head.input,
      std::array{table.rows, table.screen.value_or(table.rows), table.mean.value_or(table.rows)});
  std::fill_n(mean_logits_, rows.count, 0.0f);
  if (table.mean) multiplier_.multiply(*table.mean, 0, 1, {mean_logits_, 1}, 0);
}

void VocabularyRunner::coarse_logits(size_t first, size_t count, size_t rows, float* out,
                                     size_t thread) const {
  const Plan& plan = context_.program.plan;
  const HeadOp& head = plan.head();
  const size_t vocabulary = plan.vocabulary();
  for (size_t row = 0; row < rows; ++row) {
    float* logits = out + row * vocabulary + first;
    std::fill_n(logits, count, mean_logits_[row]);
    if (head.bias)
      context_.kernels.scale_add(logits, 1, context_.data(head.bias) + sizeof(float) * first, 1, count);
  }
  if (head.table.screen) add_panels(*head.table.screen, first, count, rows, out, thread);
}

void VocabularyRunner::add_panels(TensorId table, size_t first, size_t count, size_t rows, float* out,
                                  size_t thread) const {
  // Panels are whole, and `out` has no room for their padding.
  float* padded = scratch_[thread];
  multiplier_.multiply(table, first / kPanelRows, divide_up(count, kPanelRows), {padded, kLogitsPerChunk},
                       thread);
  for (size_t row = 0; row < rows; ++row) {
    context_.kernels.scale_add(out + row * context_.program.plan.vocabulary() + first, 1,
                               as_bytes(padded + row * kLogitsPerChunk), 1, count);
  }
}

void VocabularyRunner::logits(const Batch& batch, Rows rows, float* out) {
  const Plan& plan = context_.program.plan;
  const size_t vocabulary = plan.vocabulary();
  const TensorId table = plan.head().table.rows;
  prepare(batch, rows);
  context_.pool.run(divide_up(vocabulary, kLogitsPerChunk), [&](size_t chunk, size_t thread) {
    const size_t first = chunk * kLogitsPerChunk, count = std::min(kLogitsPerChunk, vocabulary - first);
    coarse_logits(first, count, rows.count, out, thread);
    if (context_.tensor(table).coding().by_rows) {
      multiplier_.multiply(table, first, count, {out + first, vocabulary, true}, thread);
    } else {
      add_panels(table, first, count, rows.count, out, thread);
    }
    for (size_t row = 0; plan.head().cap && row < rows.count; ++row)
      context_.kernels.soft_cap(out + row * vocabulary + first, count, *plan.head().cap);
  });
}

void VocabularyRunner::screen(const Batch& batch, float* out) {
  const size_t vocabulary = context_.program.plan.vocabulary();
  const std::optional<float> cap = context_.program.plan.head().cap;
  prepare(batch, {batch.rows() - batch.outputs, batch.outputs});
  context_.pool.run(divide_up(vocabulary, kLogitsPerChunk), [&](size_t chunk, size_t thread) {
    const size_t first = chunk * kLogitsPerChunk, count = std::min(kLogitsPerChunk, vocabulary - first);
    coarse_logits(first, count, batch.outputs, out, thread);
    for (size_t at = first; cap && at < batch.outputs * vocabulary; at += vocabulary) {
      std::copy_n(out + at, count, uncapped_ + at);
      context_.kernels.soft_cap(out + at, count, *cap);
    }
  });
}

void VocabularyRunner::refine(size_t output, std::span<const Token> tokens, float* logits) const {
  const TensorId rows = context_.program.plan.head().table.rows;
  const std::optional<float> cap = context_.program.plan.head().cap;
  const size_t row_bytes = context_.tensor(rows).coding().unit_bytes(context_.tensor(rows).columns);
  context_.pool.run(divide_up(tokens.size(), kRefinedPerChunk), [&](size_t chunk, size_t thread) {
    const size_t first = chunk * kRefinedPerChunk, end = std::min(first + kRefinedPerChunk, tokens.size());
    constexpr size_t kRowsAhead = 4;  // The rows are scattered, so no hardware prefetcher finds the next.
    for (size_t i = first; i < end + kRowsAhead; ++i) {
      if (i < end) prefetch({context_.data(rows) + tokens[i] * row_bytes, row_bytes});
      if (i < first + kRowsAhead) continue;
      const Token token = tokens[i - kRowsAhead];
      if (cap) logits[token] = uncapped_[output * context_.program.plan.vocabulary() + token];
      multiplier_.multiply(rows, token, 1, {output, 1}, {logits + token, 1, true}, thread);
      if (cap) context_.kernels.soft_cap(logits + token, 1, *cap);
    }
  });
}

}  // namespace linnet
