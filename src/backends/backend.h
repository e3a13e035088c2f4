#pragma once

#include <span>

#include "cache/kv_cache.h"
#include "text/token.h"

namespace linnet {

// Consecutive tokens of one sequence, on their way through a plan. Each has a row in every buffer.
struct Batch {
  std::span<const Token> tokens;   // All within the vocabulary.
  size_t outputs = 0;              // How many of the last rows will be asked for logits.
  bool long_sequence = false;      // See Plan::long_after.
  const KvCache* cache = nullptr;  // Holds all before the batch, and is prepared for it.
  float* arena = nullptr;          // Plan::arena_floats_per_token() floats for each token.
  // An encoder's batch is whole texts, end to end. This is the row after each.
  std::span<const uint32_t> text_ends;
  bool is_trial = false;                   // All but its first token are guesses, which take_back() may undo.
  size_t rows_before = 0, rows_after = 0;  // Of other sequences, in the same arena.

  size_t rows() const { return tokens.size(); }
  size_t text_start(size_t text) const { return text > 0 ? text_ends[text - 1] : 0; }
  float* row(const Buffer& buffer, size_t index) const {
    return arena + buffer.offset * (rows_before + rows() + rows_after) +
           (rows_before + index) * buffer.stride();
  }
};

// Where a pass writes: [outputs][vocabulary]. After the screen they are rough, until some are refined.
struct Logits {
  float* values = nullptr;
  bool screened = false;
};

// Runs segments of one program, for one caller at a time, and allocates nothing while it does.
class Backend {
 public:
  virtual ~Backend() = default;

  // Operations [first, end), short of the plan's last.
  virtual void run(const Batch& batch, size_t first, size_t end) = 0;

  // The head, for `count` of the batch's output rows: [count][vocabulary] floats.
  virtual void logits(const Batch& batch, size_t first_row, size_t count, float* out) = 0;

  // The head in two stages, if it has a screen. The first reads 2 bits of each weight, and gives the logits
  // of the batch's output rows roughly. The second turns some of one output's into exactly what logits()
  // gives.
  virtual void screen_logits(const Batch& batch, float* out) = 0;
  virtual void refine_logits(size_t output, std::span<const Token> tokens, float* logits) = 0;

  void write_logits(const Batch& batch, Logits out) {
    if (out.screened) return screen_logits(batch, out.values);
    logits(batch, batch.rows() - batch.outputs, batch.outputs, out.values);
  }

  // Leaves the recurrent state as if the last trial had been only `kept`, which is its start.
  virtual void take_back(const Batch& kept) = 0;

  // An encoder's last operation: [text][width] floats.
  virtual void pool(const Batch& batch, float* out) = 0;

  // Gives back, until the next batch, the memory that holds nothing between batches.
  virtual void release_memory() = 0;
};

}  // namespace linnet
