#pragma once

#include "engine/ranking.h"

namespace linnet {

// Applied in the order of transformers: bias, penalties, temperature, top-k, top-p, min-p.
// linnet_generate_options describes each.
struct SamplingOptions {
  float temperature = 0;
  uint32_t top_k = 0;
  float top_p = 1, min_p = 0;
  float repeat_penalty = 1;
  int32_t repeat_last_n = 64;
  float frequency_penalty = 0, presence_penalty = 0;
  uint64_t seed = 0;
  std::span<const TokenValue> logit_bias;
  bool seed_was_given = true;  // If not, any text of the right distribution will do.

  // Anything colder would overflow.
  bool is_greedy() const { return temperature < 1e-6f; }
};

Status check_sampling(const SamplingOptions& options, size_t vocabulary);

// How many of the best tokens a choice depends on; 0 if it may be any of them.
size_t tokens_that_matter(const SamplingOptions& options);

// The tokens that truncation leaves, with their logits: at least one.
struct Candidates {
  std::span<TokenValue> tokens;
  float largest;

  // Adds Gumbel noise, keyed by seed, position and token, to each logit and takes the largest. So a seed's
  // text depends on no state, and not on how many candidates were looked at.
  Token draw(const SamplingOptions& options, size_t position) const;
  // Writes probabilities over the logits, which uses the candidates up.
  std::span<TokenValue> into_probabilities(float temperature) const;
};

// Finds the candidates for a draw, and allocates nothing. Each result lasts until the next call.
class Sampler {
 public:
  // `banned` must outlive it.
  Sampler(const Kernels& kernels, size_t vocabulary, std::span<const Token> banned);

  // Whether adjust() does anything.
  bool adjusts(const SamplingOptions& options) const;
  // Applies bans, bias and penalties. The last `answered` tokens of `sequence` are the answer so far.
  void adjust(std::span<float> logits, const SamplingOptions& options, std::span<const Token> sequence,
              size_t answered);
  Result<Candidates> candidates(std::span<const float> logits, const SamplingOptions& options);

  // The same in two steps, for options under which only some tokens matter. The shortlist has at least the
  // best `count` tokens.
  Result<std::span<const Token>> shortlist(std::span<const float> logits, size_t count) {
    return ranking_.shortlist(logits, count);
  }
  Result<Candidates> candidates_among(std::span<const Token> tokens, std::span<const float> logits,
                                      const SamplingOptions& options);

  // Writes the log-probabilities of the likeliest tokens, and returns the logarithm of the softmax's divisor.
  Result<float> log_probabilities(std::span<const float> logits, std::span<TokenValue>& top);

 private:
  Result<std::span<TokenValue>> nucleus(std::span<const float> logits, const SamplingOptions& options);

  const Kernels& kernels_;
  std::span<const Token> banned_;
  Ranking ranking_;
  std::vector<uint32_t> counts_;  // For each token; all zero between calls.
};

}  // namespace linnet
