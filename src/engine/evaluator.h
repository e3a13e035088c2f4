#pragma once

#include <atomic>

#include "backends/backend.h"
#include "base/buffer.h"
#include "engine/model.h"

namespace linnet {

struct SessionOptions {
  size_t context = 0, batch = 0;  // 0: the default.
  CacheType cache = CacheType::kF16;
  bool float_activations = false;
  bool whole_head = false;
};

// One sequence of tokens, and how much of it the cache holds. Allocates nothing once it is made.
class Evaluator {
 public:
  // The model must outlive it.
  static Result<Evaluator> create(const Model& model, SessionOptions options);

  size_t context() const { return context_; }
  std::span<const Token> sequence() const { return sequence_; }

  // Replaces the sequence, keeping what the cache holds of its start, but not of its last `outputs` tokens.
  // Returns how many tokens were kept.
  Result<size_t> assign(std::span<const Token> tokens, size_t outputs);
  // The sequence must be shorter than the context.
  void append(Token token);
  void clear();

  // Evaluates the rest of the sequence, and writes the logits of its last `outputs` tokens.
  // False if `cancelled` was set, which is looked at between operations.
  bool advance(size_t outputs, float* logits, const std::atomic<bool>& cancelled);
  // The same for the last token alone, with only the head's screen. refine() then makes some logits exact.
  bool advance_to_screen(float* logits, const std::atomic<bool>& cancelled);
  void refine(std::span<const Token> tokens, float* logits) { backend_->refine_logits(tokens, logits); }

 private:
  Evaluator(const Plan& plan, const SessionOptions& options, KvCache cache, std::unique_ptr<Backend> backend);
  void follow_length();
  // Calls read_head(batch) for each batch that has outputs.
  template <typename ReadHead>
  bool run_batches(size_t outputs, const std::atomic<bool>& cancelled, const ReadHead& read_head);

  const Plan& plan_;
  size_t context_, batch_;
  KvCache cache_;
  std::unique_ptr<Backend> backend_;
  AlignedBuffer<float> arena_;
  std::vector<Token> sequence_;
  size_t evaluated_ = 0;
  bool long_sequence_ = false;
};

}  // namespace linnet
