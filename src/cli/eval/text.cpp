#include "cli/eval/text.h"

#include <fmt/core.h>

#include <cmath>

#include "base/json.h"
#include "base/utf8.h"
#include "cli/console.h"
#include "cli/eval/npy_writer.h"
#include "cli/eval/reference.h"
#include "cli/eval/scoring.h"
#include "cli/progress_display.h"
#include "platform/thread_pool.h"

namespace linnet::cli {
namespace {

Result<Tokens> tokens_to_score(const linnet_model* model, const EvalOptions& options) {
  LINNET_ASSIGN(const std::string text, read_text_file(options.text, kMaxTextBytes));
  LINNET_ASSIGN(Tokens tokens, tokenize(model, with_unix_line_ends(text), 0));
  if (tokens.size() < 2) {
    return fail(ErrorCode::kMalformed, options.text, " is too short: scoring needs 2 tokens, and it has ",
                tokens.size());
  }
  if (options.windows)
    tokens.resize(std::min<uint64_t>(tokens.size(), uint64_t{options.windows} * options.window));
  return tokens;
}

class Evaluation {
 public:
  // `reference` and `saved` may be null.
  Evaluation(linnet_session* model, linnet_session* reference, NpyWriter* saved, size_t vocabulary,
             size_t threads)
      : model_(model), reference_(reference), saved_(saved), vocabulary_(vocabulary), pool_(threads) {}

  Result<Score> score(std::span<const linnet_token> tokens, size_t window_size, size_t skip) {
    const ProgressDisplay display;
    for (size_t start = 0; start < tokens.size(); start += window_size) {
      const auto window = tokens.subspan(start, std::min(window_size, tokens.size() - start));
      LINNET_TRY(call(linnet_session_reset, model_));
      if (reference_) LINNET_TRY(call(linnet_session_reset, reference_));
      for (size_t first = skip; first < window.size(); first += kSliceRows) {
        LINNET_TRY(report(display.callback(), {"scoring", start + first, tokens.size()}));
        LINNET_TRY(score_slice(window, first, std::min(kSliceRows, window.size() - first)));
      }
    }
    LINNET_TRY(report(display.callback(), {"scoring", tokens.size(), tokens.size()}));
    return total_;
  }

  // One for each position scored.
  const std::vector<double>& divergences() const { return divergences_; }

 private:
  Status score_slice(std::span<const linnet_token> window, size_t first, size_t rows) {
    const auto evaluate = [&](linnet_session* session, std::vector<float>& logits) {
      const InterruptScope interrupts(session);
      logits.resize(rows * vocabulary_);
      return call(linnet_session_logits, session, window.data(), first + rows, rows, logits.data());
    };
    LINNET_TRY(evaluate(model_, logits_));
    if (reference_) LINNET_TRY(within("the reference", evaluate(reference_, reference_logits_)));
    if (saved_) LINNET_TRY(saved_->append(logits_));

    std::vector<Score> scores(rows);
    pool_.run(rows, [&](size_t row, size_t) {
      const auto row_of = [&](std::span<const float> all) {
        return all.empty() ? all : all.subspan(row * vocabulary_, vocabulary_);
      };
      const size_t next = first + row + 1;
      scores[row] = score_position(row_of(logits_), row_of(reference_logits_),
                                   next < window.size() ? std::optional(window[next]) : std::nullopt);
    });
    for (const Score& score : scores) total_ += score;  // In order, so that threads change no digit.
    for (const Score& score : scores) divergences_.push_back(score.divergence);
    if (std::isfinite(total_.loss + total_.reference_loss + total_.divergence)) return {};
    return fail(ErrorCode::kNumerical, "the logits hold NaN or infinity");
  }

  linnet_session* model_;
  linnet_session* reference_;
  NpyWriter* saved_;
  size_t vocabulary_;
  std::vector<float> logits_, reference_logits_;  // rows x vocabulary
  Score total_;
  std::vector<double> divergences_;
  ThreadPool pool_;
};

Status print_score(const Score& score, const std::vector<double>& divergences, const EvalOptions& options) {
  const bool compared = !options.reference.empty();
  const double perplexity = std::exp(score.loss / score.predictions);
  const double reference_perplexity = std::exp(score.reference_loss / score.predictions);
  const double kl = score.divergence / score.positions;
  const double kl_median = quantile(divergences, 0.5), kl_p99 = quantile(divergences, 0.99);
  const double top1 = static_cast<double>(score.agreements) / score.positions;
  if (options.json) {
    const auto if_compared = [&](double figure) { return compared ? Json(figure) : Json(); };
    return print_json({{"perplexity", perplexity},
                       {"kl", if_compared(kl)},
                       {"kl_median", if_compared(kl_median)},
                       {"kl_p99", if_compared(kl_p99)},
                       {"top1", if_compared(top1)},
                       {"tokens", score.positions},
                       {"reference_perplexity", if_compared(reference_perplexity)}});
  }
  LINNET_TRY(print(fmt::format("tokens      {}\nperplexity  {:.4f}\n", score.positions, perplexity)));
  if (!compared) return {};
  return print(fmt::format(
      "reference   {:.4f}\nKL mean     {:.6f}\nKL median   {:.6f}\nKL 99%      {:.6f}\nsame top-1  {:.2f}%\n",
      reference_perplexity, kl, kl_median, kl_p99, 100 * top1));
}

}  // namespace

Status evaluate_text(const Home& home, linnet_engine* engine, linnet_model* model,
                     const EvalOptions& options) {
  LINNET_ASSIGN(const Tokens tokens, tokens_to_score(model, options));
  RuntimeOptions runtime = options.runtime;
  const size_t window = std::min<size_t>(options.window, tokens.size());
  if (runtime.context == 0) runtime.context = window;
  if (options.skip + 2 > window) {
    return fail(ErrorCode::kInvalidArgument, "--skip ", options.skip,
                " leaves nothing to score of a window of ", window, " tokens");
  }
  LINNET_ASSIGN(const SessionHandle session, create_session(model, runtime));

  const size_t vocabulary = linnet_model_vocabulary_size(model);
  std::optional<NpyWriter> saved;
  if (!options.save_logits.empty()) {
    LINNET_ASSIGN(NpyWriter writer, NpyWriter::create(options.save_logits, tokens.size(), vocabulary));
    saved.emplace(std::move(writer));
  }
  LINNET_ASSIGN(const SessionHandle reference, open_reference(home, engine, model, options, runtime));

  Evaluation evaluation(session.get(), reference.get(), saved ? &*saved : nullptr, vocabulary,
                        linnet_engine_threads(engine));
  LINNET_ASSIGN(const Score score, evaluation.score(tokens, options.window, options.skip));
  if (saved) LINNET_TRY(saved->commit());
  return print_score(score, evaluation.divergences(), options);
}

}  // namespace linnet::cli
