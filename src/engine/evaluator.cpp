#include "engine/evaluator.h"

#include <algorithm>

#include "backends/cpu/cpu_backend.h"
#include "base/mix.h"
#include "engine/adapter.h"
#include "engine/offload/loader.h"

namespace linnet {
namespace {

void log_fit(const Model& model, const Fit& fit) {
  const Engine& engine = model.engine();
  const size_t trained = model.container().text().trained_context;
  if (fit.options.context > trained) {
    engine.log(LogLevel::kWarning, "the model was trained on ", trained,
               " tokens of context, and may ramble past that");
  }
  if (fit.shortened && !engine.budget_was_given())
    engine.log(LogLevel::kWarning, "memory is short, so the context is only ", fit.options.context,
               " tokens");
  engine.log(LogLevel::kInfo, "context: ", fit.options.context, " tokens; cache: ", fit.options.cache,
             "; memory: at most ", format_bytes(fit.peak_bytes()), " of ",
             format_bytes(engine.budget().limit()));
}

Result<std::pair<Fit, Budget::Claim>> claim_session(const Model& model, const SessionOptions& options,
                                                    const OffloadRequest& offload) {
  Engine& engine = model.engine();
  const auto locked = engine.lock();
  const StreamedWeightsYield yield(engine);
  const FitRequest request = {
      model.container().program(), model.container().text(), model.residency().footprint(), true, offload,
      &model.loaded_ops()};
  LINNET_ASSIGN(Fit fit, fit_session(engine, request, options));
  // Every claim is made under the lock, so what fitted still does.
  Budget::Claim claim = engine.budget().claim(fit.session_bytes()).value();
  return std::pair(std::move(fit), std::move(claim));
}

// The session keeps the context that it has on the CPU, and the accelerator must do with what memory is left.
Offloader follow_profile(const Model& model, const Fit& fit, const Placement& placement) {
  const Result<OffloadRequest> request =
      OffloadRequest::of(model.engine(), model.plan(), fit.options, placement);
  Result<Offloader> loaded = request.ok() ? load_offloader(model, fit, *request) : request.error();
  if (loaded.ok()) return *std::move(loaded);
  model.engine().log(LogLevel::kWarning, "the profile's accelerator is not used: ", loaded.error().message);
  Offloader none(model);
  none.explain(loaded.error().message);
  return none;
}

}  // namespace

Evaluator::Use::Use(Evaluator& evaluator) : evaluator_(evaluator) {
  const auto locked = evaluator_.lock();
  evaluator_.in_use_ = true;
}

Evaluator::Use::~Use() {
  const auto locked = evaluator_.lock();
  evaluator_.in_use_ = false;
}

Result<std::unique_ptr<Evaluator>> Evaluator::create(const Model& model, const SessionOptions& options) {
  if (options.adapter && &options.adapter->model() != &model)
    return fail(ErrorCode::kInvalidArgument, "the adapter was opened for another model handle");
  Engine& engine = model.engine();
  LINNET_ASSIGN(const OffloadRequest asked, OffloadRequest::of(engine, model.plan(), options));
  auto claimed = claim_session(model, options, asked);
  LINNET_TRY(claimed);
  log_fit(model, claimed->first);
  if (claimed->first.options.speculation != options.speculation)
    engine.log(LogLevel::kWarning, "memory is short, so speculation is off");
  Profiles::Match profile = engine.profiles().match(model, claimed->first.options.context);
  if (!profile.reason.empty())
    engine.log(LogLevel::kInfo, "the model's profile is ignored: ", profile.reason);
  const Schedule schedule = profile.schedule.value_or(engine.scheduler().outlook().usual);
  engine.log(LogLevel::kInfo, profile.schedule ? "tuned " : "", "prefill: ", describe(schedule.prefill),
             "; decode: ", describe(schedule.decode));
  const bool is_auto = options.backend.mode == BackendMode::kAuto;
  LINNET_ASSIGN(Offloader offloader, is_auto ? follow_profile(model, claimed->first, profile.placement)
                                             : load_offloader(model, claimed->first, asked));
  if (is_auto && profile.placement == Placement())
    offloader.explain(profile.schedule ? "no accelerator passed in the tuning" : "no profile matches");
  claimed->first.accelerator_bytes = offloader.bytes();
  return build(model, std::move(claimed->first), std::move(claimed->second), std::move(profile),
               std::move(offloader));
}

Result<std::unique_ptr<Evaluator>> Evaluator::create_for_draft(const Fit& session) {
  return build(*session.options.draft, fit_of_draft(session), {}, {}, Offloader(*session.options.draft));
}

Result<std::unique_ptr<Evaluator>> Evaluator::build(const Model& model, Fit chosen, Budget::Claim claim,
                                                    Profiles::Match profile, Offloader offloader) {
  Engine& engine = model.engine();
  auto made = std::make_unique<Evaluator>(model, std::move(chosen), std::move(claim), std::move(profile),
                                          std::move(offloader));
  const Fit& fit = made->fit_;
  LINNET_ASSIGN(made->backend_, make_cpu_backend({model.container().program(), engine.kernels(),
                                                  engine.pool(), fit.cpu_options()}));
  LINNET_ASSIGN(made->arena_, Mapping::anonymous(fit.options.batch * model.plan().arena_floats_per_token() *
                                                 sizeof(float)));
  const auto locked = engine.lock();
  LINNET_ASSIGN(made->cache_, within(concat("a cache of ", fit.options.context, " tokens"),
                                     KvCache::create(engine.pages(), fit.paging(model.plan()))));
  model.evaluators().push_back(made.get());
  return made;
}

Evaluator::Evaluator(const Model& model, Fit fit, Budget::Claim claim, Profiles::Match profile,
                     Offloader offloader)
    : model_(model),
      plan_(model.plan()),
      fit_(std::move(fit)),
      claim_(std::move(claim)),
      offloader_(std::move(offloader)),
      sequence_(fit_.options.context, fit_.options.rolls),
      pacer_(model.engine(), std::move(profile)) {}

Evaluator::~Evaluator() {
  const auto locked = lock();
  std::erase(model_.evaluators(), this);
  cache_.reset();
}

Result<size_t> Evaluator::assign(const Prompt& prompt, size_t outputs) {
  if (prompt.tokens.empty()) return fail(ErrorCode::kInvalidArgument, "the prompt has no tokens");
  if (outputs > prompt.tokens.size()) {
    return fail(ErrorCode::kInvalidArgument, "logits were asked for ", outputs, " of ", prompt.tokens.size(),
                " tokens");
  }
  for (const Token token : prompt.tokens) {
    if (static_cast<size_t>(token) >= plan_.vocabulary()) {
      return fail(ErrorCode::kInvalidArgument, "token ", token, " is outside the vocabulary of ",
                  plan_.vocabulary());
    }
  }
  const auto locked = lock();
  LINNET_ASSIGN(const Sequence::Change change, sequence_.assign(prompt, outputs));
  model_.residency().prepare();
  cache_->rewind(change.shared);
  cache_->drop(prompt.keep, change.drop);
  follow_length();
  const size_t size = sequence_.size();
  borrow_prefix(size - outputs);
  cache_->mark({size - 1, prompt.keep, size - std::min(size, kTileTokens + 1),
                change.shared - std::min(change.shared, change.drop)});
  return cache_->length();
}

void Evaluator::borrow_prefix(size_t most) {
  const Evaluator* best = nullptr;
  size_t longest = cache_->length();
  for (const Evaluator* other : model_.evaluators()) {
    if (other == this || other->fit_.cache_types != fit_.cache_types ||
        other->long_sequence_ != long_sequence_ || other->fit_.options.adapter != fit_.options.adapter ||
        other->fit_.options.float_activations != fit_.options.float_activations ||
        offloader_.placement() != other->offloader_.placement())
      continue;
    const size_t length =
        other->cache_->shareable(common_start(sequence_.tokens().first(most), other->sequence_.tokens()));
    if (length > longest) std::tie(best, longest) = std::pair(other, length);
  }
  if (best) cache_->share(*best->cache_, longest);
}

void Evaluator::append(Token token) {
  const auto locked = lock();
  const size_t dropped = sequence_.append(token);
  cache_->drop(sequence_.dropped().after, dropped);
  follow_length();
}

void Evaluator::rewind(size_t count) {
  const auto locked = lock();
  sequence_.rewind(count);
  cache_->rewind(sequence_.size());
  follow_length();
}

void Evaluator::forget_dropped() {
  const auto locked = lock();
  sequence_.forget_dropped();
}

void Evaluator::copy(const Evaluator& other) {
  const auto locked = lock();
  sequence_.restore(other.sequence_.tokens(), other.sequence_.dropped());
  long_sequence_ = other.long_sequence_;
  cache_->share(*other.cache_, other.cache_->length());
}

bool Evaluator::is_long() const {
  return plan_.long_after && sequence_.size() + sequence_.dropped().total() > *plan_.long_after &&
         fit_.options.context > *plan_.long_after;
}

// Keys turned with one list of frequencies are of no use with the other.
void Evaluator::follow_length() {
  if (std::exchange(long_sequence_, is_long()) != is_long()) cache_->rewind(0);
}

Batch Evaluator::begin_batch(std::span<const Token> tokens) {
  const auto locked = lock();
  return {.tokens = tokens.first(cache_->prepare(std::min(fit_.options.batch, tokens.size()))),
          .long_sequence = long_sequence_,
          .cache = cache_.get(),
          .arena = reinterpret_cast<float*>(arena_.data())};
}

bool Evaluator::run_batch(const Batch& batch, Logits logits, const std::atomic<bool>& cancelled) {
  // Giving up costs a recurrent model all since its last snapshot, so a short batch is finished.
  const bool may_give_up = !cache_->states().exist() || batch.rows() > kSweepTokens;
  pacer_.begin_pass(batch.rows());
  const std::atomic<bool> never = false;
  for (size_t op = 0, next = 0; op + 1 < plan_.ops.size(); op = next) {
    if (may_give_up && cancelled.load(std::memory_order_relaxed)) {
      commit(0);
      return false;
    }
    next = offloader_.run(batch, op, may_give_up ? cancelled : never);
    if (next == op) backend_->run(batch, op, ++next);
    model_.residency().unload_streamed();
  }
  if (batch.outputs > 0) backend_->write_logits(batch, logits);
  constexpr size_t kAlikeDepths = 256;
  const uint64_t work = 4 * (cache_->length() / kAlikeDepths) + (batch.outputs > 0 ? 1 + logits.screened : 0);
  pacer_.end_pass(batch.rows(), mix_bits(std::hash<const void*>()(this)) + work);
  return true;
}

void Evaluator::commit(size_t rows) {
  const auto locked = lock();
  cache_->commit(rows);
}

bool Evaluator::advance(size_t outputs, Logits logits, const std::atomic<bool>& cancelled) {
  const size_t size = sequence_.size(), first_output = size - outputs;
  for (size_t first = cache_->length(); first < size; first = cache_->length()) {
    if (cancelled.load(std::memory_order_relaxed) || !pacer_.proceed()) return false;
    Batch batch =
        begin_batch(sequence_.tokens().subspan(first, std::min(size - first, pacer_.batch_limit())));
    const size_t end = first + batch.rows();
    batch.outputs = end - std::clamp(first_output, first, end);
    if (!run_batch(batch, logits, cancelled)) return false;
    commit(batch.rows());
    logits.values += batch.outputs * plan_.vocabulary();
  }
  return true;
}

size_t Evaluator::room() const {
  size_t most = fit_.options.context - sequence_.size();
  // A pass into the next tile frees old pages late. After rolling, what is kept decides what is read afresh.
  if (fit_.options.rolls) most = std::min(most, kTileTokens - 1 - cache_->extent().end % kTileTokens);
  const size_t length = sequence_.size() + sequence_.dropped().total();
  if (!plan_.long_after || length > *plan_.long_after) return most;
  return std::min<size_t>(most, *plan_.long_after - length);
}

size_t Evaluator::try_out(std::span<const Token> tokens, Logits logits, const std::atomic<bool>& cancelled) {
  trial_ = begin_batch(tokens);
  trial_.outputs = trial_.rows();
  trial_.is_trial = trial_.rows() > 1;
  return run_batch(trial_, logits, cancelled) ? trial_.rows() : 0;
}

void Evaluator::share_pass(Logits logits) {
  Batch batch = begin_batch(sequence_.tokens().last(1));
  batch.outputs = 1;
  pacer_.begin_pass(1);
  seat_.take_part({backend_.get(), batch, logits});
  commit(1);
}

void Evaluator::settle(size_t rows) {
  if (rows < trial_.rows()) {
    Batch kept = trial_;
    kept.tokens = kept.tokens.first(rows);
    kept.outputs = 0;
    kept.is_trial = false;
    backend_->take_back(kept);
  }
  commit(rows);
}

std::optional<size_t> Evaluator::follow(std::span<const Token> text, size_t guesses,
                                        const Sequence::Dropped& dropped) {
  const auto locked = lock();
  model_.residency().prepare();
  const std::span<const Token> held = sequence_.tokens();
  const size_t keep = dropped.after, total = dropped.total(), sure = text.size() - guesses;
  const size_t gone = total - std::min(total, sequence_.dropped().total());
  size_t shared = common_start(text, held);
  const Extent& extent = cache_->extent();
  if (gone > 0 && shared >= keep && keep + gone < held.size() &&
      (extent.gap() == 0 || extent.gap_first == keep)) {
    shared = keep + common_start(text.subspan(keep), held.subspan(keep + gone));
    cache_->drop(keep, gone);
  }
  cache_->rewind(std::min(shared, text.size() - 1));
  sequence_.restore(text, dropped);
  follow_length();
  if (text.size() - cache_->length() > kTileTokens) borrow_prefix(sure - 1);
  cache_->mark({sure, sure, sure, sure});
  // A cache can always go back within its last tile.
  const auto tile_at = [&](size_t length) { return extent.end_at_length(length) / kTileTokens; };
  if (tile_at(text.size()) != tile_at(sure)) return std::nullopt;
  return text.size() - cache_->length();
}

void Evaluator::erase_unused_slots() {
  const auto locked = lock();
  cache_->erase_unused_slots(model_.engine().kernels());
}

bool Evaluator::restore_cache(const Extent& extent, const std::vector<std::vector<uint8_t>>& held,
                              std::span<const size_t> snapshots) {
  const auto locked = lock();
  if (!cache_->restore(extent, held, snapshots)) return false;
  sequence_.rewind(0);  // So that no one shares the pages yet.
  return true;
}

void Evaluator::restore_sequence(std::span<const Token> tokens, const Sequence::Dropped& dropped) {
  const auto locked = lock();
  sequence_.restore(tokens, dropped);
  long_sequence_ = is_long();
}

bool Evaluator::release_memory(MemoryPressure pressure) {
  if (in_use_) return false;
  if (pressure == MemoryPressure::kCritical) cache_->rewind(0);
  cache_->forget_marks();
  backend_->release_memory();
  Mapping::zero({arena_.data(), arena_.bytes().size()});
  return true;
}

void release_memory(Engine& engine, MemoryPressure pressure) {
  const auto locked = engine.lock();
  for (const Model* model : engine.models()) {
    model->grammars().release();
    bool idle = true;
    for (Evaluator* evaluator : model->evaluators()) idle &= evaluator->release_memory(pressure);
    if (idle || engine.climate().is_paused()) model->residency().unload_all();
  }
}

}  // namespace linnet
