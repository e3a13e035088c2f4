#pragma once

#include <atomic>

#include "backends/backend.h"
#include "engine/fit.h"
#include "engine/model.h"
#include "engine/offload/offloader.h"
#include "engine/pacer.h"
#include "engine/sequence.h"

namespace linnet {

// One sequence of tokens, and the cache of as much of it as has been evaluated. Allocates nothing once it is
// made. Other sessions read it under the engine's lock, which it takes whenever it changes.
class Evaluator {
 public:
  // Marks it as serving a call, so that memory pressure leaves it alone.
  class Use {
   public:
    explicit Use(Evaluator& evaluator);
    Use(const Use&) = delete;
    ~Use();

   private:
    Evaluator& evaluator_;
  };

  // The model must outlive it.
  static Result<std::unique_ptr<Evaluator>> create(const Model& model, const SessionOptions& options);
  // For the draft model of a session whose evaluator has claimed the memory.
  static Result<std::unique_ptr<Evaluator>> create_for_draft(const Fit& session);
  Evaluator(const Model& model, Fit fit, Budget::Claim claim, Profiles::Match profile, Offloader offloader);
  Evaluator(const Evaluator&) = delete;
  ~Evaluator();

  const Model& model() const { return model_; }
  const Fit& fit() const { return fit_; }
  const Sequence& sequence() const { return sequence_; }
  const KvCache& cache() const { return *cache_; }
  Pacer& pacer() { return pacer_; }
  Offloader& offloader() { return offloader_; }
  const Offloader& offloader() const { return offloader_; }
  PassSharing::Seat& seat() { return seat_; }

  // Replaces the sequence, and starts from the longest part of it that this or another session's cache holds,
  // short of its last `outputs` tokens. Returns that part's length.
  Result<size_t> assign(const Prompt& prompt, size_t outputs);
  // The sequence must be able to grow.
  void append(Token token);
  // As Sequence::rewind.
  void rewind(size_t count);
  void forget_dropped();
  // Shares all that an idle evaluator with the same model and options holds.
  void copy(const Evaluator& other);

  // Evaluates the rest of the sequence, and writes the logits of its last `outputs` tokens.
  // False if `cancelled` was set, which is looked at between operations.
  bool advance(size_t outputs, Logits logits, const std::atomic<bool>& cancelled);
  void refine(size_t output, std::span<const Token> tokens, float* logits) {
    backend_->refine_logits(output, tokens, logits);
  }

  bool lacks_one_token() const { return cache_->length() + 1 == sequence_.size(); }
  // Evaluates that token in a pass with other sessions'. The seat must have joined.
  void share_pass(Logits logits);
  // How many tokens could be appended with no change to what the cache holds.
  size_t room() const;
  // Evaluates the one token that the cache lacks and some of the guesses after it, which together are
  // `tokens`. Returns how many rows have logits: 0 if cancelled, and otherwise settle() must follow. Until
  // then the tokens must last, and only right guesses may be appended.
  size_t try_out(std::span<const Token> tokens, Logits logits, const std::atomic<bool>& cancelled);
  // Keeps the trial's first `rows`, which is not 0.
  void settle(size_t rows);

  // For a drafter: takes on `text`, which ends in some guesses, and keeps what it can of the cache, even if
  // more has been dropped. Returns how many tokens are left to evaluate, or nothing if the guesses could not
  // be undone cheaply.
  std::optional<size_t> follow(std::span<const Token> text, size_t guesses, const Sequence::Dropped& dropped);

  // For saved sessions. The cache's pages are filled in between the last two; see KvCache::restore.
  void erase_unused_slots();
  bool restore_cache(const Extent& extent, const std::vector<std::vector<uint8_t>>& held,
                     std::span<const size_t> snapshots);
  void restore_sequence(std::span<const Token> tokens, const Sequence::Dropped& dropped);

  // Under the engine's lock. False, with nothing done, if it is in use.
  bool release_memory(MemoryPressure pressure);

 private:
  std::unique_lock<std::mutex> lock() const { return model_.engine().lock(); }
  bool is_long() const;
  void follow_length();
  void borrow_prefix(size_t most);
  static Result<std::unique_ptr<Evaluator>> build(const Model& model, Fit chosen, Budget::Claim claim,
                                                  Profiles::Match profile, Offloader offloader);
  // Prepares the cache for as many of the tokens as one pass can take.
  Batch begin_batch(std::span<const Token> tokens);
  // False if it gave up.
  bool run_batch(const Batch& batch, Logits logits, const std::atomic<bool>& cancelled);
  void commit(size_t rows);

  const Model& model_;
  const Plan& plan_;
  const Fit fit_;
  Budget::Claim claim_;
  std::unique_ptr<KvCache> cache_;
  std::unique_ptr<Backend> backend_;
  Mapping arena_;
  Offloader offloader_;
  Sequence sequence_;
  Pacer pacer_;
  PassSharing::Seat seat_{model_.pass_sharing(), fit_.options};
  Batch trial_;
  bool long_sequence_ = false, in_use_ = false;
};

// Gives back what an engine's idle models and sessions can rebuild. Safe from any thread.
void release_memory(Engine& engine, MemoryPressure pressure);

}  // namespace linnet
