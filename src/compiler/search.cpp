#include "compiler/search.h"

#include <numeric>

#include "compiler/calibration/judge.h"
#include "compiler/quantise/lowering.h"
#include "compiler/sensitivity.h"

namespace linnet {
namespace {

struct Effort {
  size_t calibration_tokens, held_out_tokens;
  FeedbackEffort feedback;
};

constexpr Effort kQuick = {3072, 1024, {.reach = 2048}};
constexpr Effort kThorough = {20480, 3072, {.reach = 8192, .revisions = 2}};
constexpr size_t kSensitivityTokens = 768;
constexpr size_t kFewTokens = 1000;

size_t tokens_in(std::span<const Sample> samples) {
  return std::transform_reduce(samples.begin(), samples.end(), size_t{0}, std::plus(),
                               [](const Sample& sample) { return sample.size(); });
}

// The starts of the first samples, so that a few tokens still come from several texts.
std::vector<Sample> first_tokens(std::span<const Sample> samples, size_t tokens,
                                 size_t longest = kMaxSampleTokens) {
  std::vector<Sample> chosen;
  for (const Sample& sample : samples) {
    const size_t count = std::min({sample.size(), longest, tokens});
    if (count > 0) chosen.emplace_back(sample.begin(), sample.begin() + count);
    tokens -= count;
  }
  return chosen;
}

Status measure_source(const Workshop& workshop, const Judge& judge, const std::vector<Sample>& samples) {
  if (judge.has_reference()) return {};
  LINNET_ASSIGN(Stream stream, Stream::create(workshop, samples));
  const size_t head = workshop.source.plan().ops.size() - 1;
  for (size_t index = 0; index < head; ++index) {
    workshop.meter.reach(index, head * 5 / 4);
    LINNET_ASSIGN(const Piece piece, lower_float(workshop, index, samples));
    LINNET_TRY(stream.advance(piece, index));
  }
  LINNET_ASSIGN(const Piece piece, lower_float(workshop, head));
  return judge.set_reference(stream, piece);
}

Result<Quality> measure_variant(const Workshop& workshop, const Judge& judge, const Variant& variant,
                                const std::vector<Sample>& samples) {
  const size_t head = workshop.source.plan().ops.size() - 1;
  LINNET_ASSIGN(Stream stream, Stream::create(workshop, samples));
  LINNET_TRY(variant.run(workshop, stream, 0, head));
  LINNET_ASSIGN(const Piece piece, variant.piece(workshop, head));
  return judge.compare(stream, piece);
}

}  // namespace

Result<Search> Search::prepare(const Source& source, const CompileOptions& options,
                               const MixPlanner& planner) {
  Search search(source, options, planner);
  const Effort effort = options.thorough ? kThorough : kQuick;
  LINNET_ASSIGN(search.held_out_, tokenize_samples(source, built_in_held_out(), effort.held_out_tokens));
  if (options.calibration.empty()) {
    LINNET_ASSIGN(search.samples_,
                  tokenize_samples(source, built_in_calibration(), effort.calibration_tokens));
  } else {
    LINNET_ASSIGN(const std::string lines, read_calibration_file(options.calibration));
    LINNET_ASSIGN(search.samples_, within(options.calibration.string(),
                                          tokenize_samples(source, lines, effort.calibration_tokens)));
    const size_t tokens = tokens_in(search.samples_);
    if (tokens < kFewTokens && options.warn) {
      options.warn(concat(options.calibration.string(), " has only ", tokens,
                          " tokens; the built-in text would probably do better"));
    }
    if (tokens == effort.calibration_tokens && options.note) {
      options.note(concat("calibrating on the first ", tokens, " tokens of ", options.calibration.string()));
    }
  }
  if (!options.imatrix.empty()) {
    LINNET_ASSIGN(search.imatrix_, read_imatrix(options.imatrix, source.graph()));
  }
  return search;
}

// The unit is the time that one token takes through the carrier.
Search::Costs Search::costs() const {
  constexpr uint64_t kFloatToken = 4, kQuickToken = 2, kThoroughToken = 3, kProbeToken = 2;
  constexpr uint64_t kVariant = 6000, kRevisedVariant = 15000;
  const uint64_t tokens = tokens_in(samples_), held_out = tokens_in(held_out_);
  const uint64_t quick_tokens = std::min<uint64_t>(tokens, kQuick.calibration_tokens) * kQuickToken;
  const uint64_t usual = !options_.size, measured = measures();
  const uint64_t quick_candidates = usual + (options_.size.has_value()),
                 thorough_candidates = options_.thorough ? usual + measured : 0;
  return {.reference = held_out * kFloatToken,
          .quick = quick_tokens + (1 + usual + measured) * kVariant,
          .sensitivity = kProbeToken * std::min<uint64_t>(tokens, kSensitivityTokens) *
                         (measured ? sensitivity_passes(source_.graph()) : 0),
          .second = (options_.size ? quick_tokens + kVariant : 0) +
                    (options_.thorough ? tokens * kThoroughToken : 0) + thorough_candidates * kRevisedVariant,
          .judging = (quick_candidates + thorough_candidates) * held_out * 2};
}

uint64_t Search::cost() const {
  const Costs parts = costs();
  return parts.reference + parts.quick + parts.sensitivity + parts.second + parts.judging;
}

Result<Digest> Search::fingerprint(const Engine& engine) const {
  LINNET_ASSIGN(std::string all, source_.fingerprint());
  all += concat(LINNET_VERSION, engine.kernels().name);
  for (const auto* samples : {&samples_, &held_out_}) {
    for (const Sample& sample : *samples) all += concat(sample.size(), text_of(bytes_of(std::span(sample))));
  }
  for (const auto& [index, squares] : imatrix_.value_or(ImportanceMatrix()))
    all += text_of(bytes_of(std::span(squares)));
  return digest_of({bytes_of(all)});
}

Calibration Search::calibration(bool thorough) const {
  const ImportanceMatrix* imatrix = imatrix_ ? &*imatrix_ : nullptr;
  if (thorough) return {samples_, kThorough.feedback, imatrix};
  return {first_tokens(samples_, kQuick.calibration_tokens),
          imatrix ? FeedbackEffort{.reach = kBlockColumns} : kQuick.feedback, imatrix};
}

// Each candidate adds one step to the one before it.
Result<std::vector<Variant>> Search::make_candidates(const Workshop& workshop) const {
  const Plan& plan = source_.plan();
  const Costs cost = costs();
  std::vector<Variant> candidates;
  if (!options_.size) candidates.push_back({"quick calibration", planner_.usual_mix()});
  std::vector<Variant> first = candidates;
  if (measures()) first.insert(first.end(), {carrier_variant(plan), probe_variant(plan)});
  workshop.meter.begin_stage(cost.quick);
  LINNET_TRY(make_variants(workshop, calibration(false), first));

  Mix measured;
  if (measures()) {
    workshop.meter.begin_stage(cost.sensitivity);
    LINNET_ASSIGN(const auto sensitivities,
                  measure_sensitivities(workshop, first_tokens(samples_, kSensitivityTokens, 96)));
    measured = planner_.best_mix(sensitivities);
  }
  const uint64_t sized_cost = !options_.size ? 0 : options_.thorough ? cost.second / 8 : cost.second;
  if (options_.size) {
    candidates.push_back({"quick calibration", measured});
    workshop.meter.begin_stage(sized_cost);
    LINNET_TRY(make_variants(workshop, calibration(false), candidates));
  }
  if (options_.thorough) {
    candidates.push_back({"long calibration", candidates[0].mix});
    if (measures() && measured != candidates[0].mix)
      candidates.push_back({"long calibration and measured bits", measured});
    workshop.meter.begin_stage(cost.second - sized_cost);
    LINNET_TRY(make_variants(workshop, calibration(true), std::span(candidates).subspan(1)));
  }
  return candidates;
}

Result<Search::Outcome> Search::run(const Workshop& workshop) const {
  if (source_.plan().is_encoder()) {
    LINNET_ASSIGN(const std::vector<Variant> only, make_candidates(workshop));
    return Outcome{only.front()};
  }
  const Judge judge(workshop, "source");
  workshop.meter.begin_stage(costs().reference);
  LINNET_TRY(measure_source(workshop, judge, held_out_));
  LINNET_ASSIGN(const std::vector<Variant> candidates, make_candidates(workshop));
  std::optional<Outcome> best;
  for (const Variant& candidate : candidates) {
    workshop.meter.begin_stage(costs().judging / candidates.size());
    LINNET_ASSIGN(const Quality quality, measure_variant(workshop, judge, candidate, held_out_));
    const bool better = !best || quality.kl < best->quality->kl;
    if (candidates.size() > 1 && options_.note) {
      options_.note(concat(candidate.name, ": KL ", quality.kl,
                           !best    ? ""
                           : better ? ", kept"
                                    : ", dropped"));
    }
    if (better) best = {candidate, quality};
  }
  return *std::move(best);
}

}  // namespace linnet
