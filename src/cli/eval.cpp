#include <fmt/core.h>

#include <cmath>

#include "base/json.h"
#include "base/utf8.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/models.h"
#include "cli/npy_writer.h"
#include "cli/progress_display.h"
#include "cli/scoring.h"
#include "cli/sources.h"
#include "store/system.h"

namespace linnet::cli {
namespace {

// Logits are asked for this many rows at a time, so that their memory does not grow with the window.
constexpr size_t kSliceRows = 256;

// The file has a name only until it is mapped, so nothing is left however the evaluation ends. It is in
// the home because the temporary folder is often held in memory.
Result<ModelHandle> compile_reference(const Home& home, linnet_engine* engine, const EvalOptions& options) {
  const SigningKey key = SigningKey::generate();
  const auto signer = std::bit_cast<linnet_public_key>(key.public_key());
  LINNET_TRY(make_folder(home.root()));
  const Path path = home.root() / concat("reference-", to_hex(signer.bytes).substr(0, 16), ".linnet");

  const InterruptScope interrupts;
  LINNET_TRY(compile_source(home, options.reference,
                            {.output = path, .weights = "f32", .threads = options.runtime.threads}, key));
  const Result<File> file = File::open(path);
  LINNET_TRY(remove_tree(path));
  LINNET_TRY(file);
  const linnet_model_options trust = {.size = sizeof trust, .trusted_keys = &signer, .trusted_key_count = 1};
  linnet_model* model = nullptr;
  LINNET_TRY(call(linnet_model_open_descriptor, engine, file->descriptor(), 0, 0, &trust, &model));
  return ModelHandle(model);
}

Status require_same_vocabulary(const linnet_model* model, const linnet_model* reference) {
  const size_t size = linnet_model_vocabulary_size(model),
               reference_size = linnet_model_vocabulary_size(reference);
  if (size != reference_size) {
    return fail(ErrorCode::kUnsupported, "the reference has another vocabulary: ", reference_size,
                " tokens, where the model has ", size);
  }
  for (linnet_token token = 0; std::cmp_less(token, size); ++token) {
    if (as_view(linnet_token_piece(model, token)) != as_view(linnet_token_piece(reference, token))) {
      return fail(ErrorCode::kUnsupported, "the reference has another vocabulary: token ", token, " differs");
    }
  }
  return {};
}

// Null if none was asked for.
Result<SessionHandle> open_reference(const Home& home, linnet_engine* engine, const linnet_model* model,
                                     const EvalOptions& options, RuntimeOptions runtime) {
  if (options.reference.empty()) return SessionHandle();
  LINNET_ASSIGN(const ModelHandle reference, means_model_file(options.reference)
                                                 ? open_model(home, engine, options.reference)
                                                 : compile_reference(home, engine, options));
  LINNET_TRY(require_same_vocabulary(model, reference.get()));
  runtime.cache = "f32";
  return create_session(reference.get(), runtime);
}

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

  Result<Score> score(std::span<const linnet_token> tokens, size_t window_size) {
    const ProgressDisplay display;
    for (size_t start = 0; start < tokens.size(); start += window_size) {
      const auto window = tokens.subspan(start, std::min(window_size, tokens.size() - start));
      LINNET_TRY(call(linnet_session_reset, model_));
      if (reference_) LINNET_TRY(call(linnet_session_reset, reference_));
      for (size_t first = 0; first < window.size(); first += kSliceRows) {
        LINNET_TRY(report(display.callback(), {"scoring", start + first, tokens.size()}));
        LINNET_TRY(score_slice(window, first, std::min(kSliceRows, window.size() - first)));
      }
    }
    LINNET_TRY(report(display.callback(), {"scoring", tokens.size(), tokens.size()}));
    return total_;
  }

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
    if (std::isfinite(total_.loss + total_.reference_loss + total_.divergence)) return {};
    return fail(ErrorCode::kNumerical, "the logits hold NaN or infinity");
  }

  linnet_session* model_;
  linnet_session* reference_;
  NpyWriter* saved_;
  size_t vocabulary_;
  std::vector<float> logits_, reference_logits_;  // rows x vocabulary
  Score total_;
  ThreadPool pool_;
};

Status print_score(const Score& score, const EvalOptions& options) {
  const bool compared = !options.reference.empty();
  const double perplexity = std::exp(score.loss / score.predictions);
  const double reference_perplexity = std::exp(score.reference_loss / score.predictions);
  const double kl = score.divergence / score.positions;
  const double top1 = static_cast<double>(score.agreements) / score.positions;
  if (options.json) {
    const auto if_compared = [&](double figure) { return compared ? Json(figure) : Json(); };
    return print_json({{"perplexity", perplexity},
                       {"kl", if_compared(kl)},
                       {"top1", if_compared(top1)},
                       {"tokens", score.positions},
                       {"reference_perplexity", if_compared(reference_perplexity)}});
  }
  LINNET_TRY(print(fmt::format("tokens      {}\nperplexity  {:.4f}\n", score.positions, perplexity)));
  if (!compared) return {};
  return print(fmt::format("reference   {:.4f}\nKL          {:.6f}\nsame top-1  {:.2f}%\n",
                           reference_perplexity, kl, 100 * top1));
}

}  // namespace

Status execute(const EvalOptions& options) {
  LINNET_ASSIGN(const Home home, Home::locate());
  LINNET_ASSIGN(const Path path, find_model(home, options.model));
  LINNET_ASSIGN(const EngineHandle engine, create_engine(options.runtime));
  LINNET_ASSIGN(const ModelHandle model, open_model(home, engine.get(), path));
  LINNET_ASSIGN(const Tokens tokens, tokens_to_score(model.get(), options));
  RuntimeOptions runtime = options.runtime;
  runtime.context = std::min<size_t>(options.window, tokens.size());
  LINNET_ASSIGN(const SessionHandle session, create_session(model.get(), runtime));

  const size_t vocabulary = linnet_model_vocabulary_size(model.get());
  std::optional<NpyWriter> saved;
  if (!options.save_logits.empty()) {
    LINNET_ASSIGN(NpyWriter writer, NpyWriter::create(options.save_logits, tokens.size(), vocabulary));
    saved.emplace(std::move(writer));
  }
  LINNET_ASSIGN(const SessionHandle reference,
                open_reference(home, engine.get(), model.get(), options, runtime));

  Evaluation evaluation(session.get(), reference.get(), saved ? &*saved : nullptr, vocabulary,
                        linnet_engine_threads(engine.get()));
  LINNET_ASSIGN(const Score score, evaluation.score(tokens, options.window));
  if (saved) LINNET_TRY(saved->commit());
  return print_score(score, options);
}

}  // namespace linnet::cli
