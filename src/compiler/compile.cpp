#include "compiler/compile.h"

#include <unistd.h>

#include "compiler/calibration/key_gains.h"
#include "compiler/gguf/parts.h"
#include "compiler/import/imatrix.h"
#include "compiler/import/lora.h"
#include "compiler/planning/carried_mix.h"
#include "compiler/planning/draft.h"
#include "compiler/quantise/lowering.h"
#include "compiler/search.h"

namespace linnet {
namespace {

// Hugging Face's cache keeps a model in models--OWNER--NAME/snapshots/COMMIT.
std::string local_name_of(const std::filesystem::path& source) {
  std::error_code ignored;
  const std::filesystem::path path = std::filesystem::canonical(source, ignored);
  const std::string repository = path.parent_path().parent_path().filename().string();
  const bool is_cached = path.parent_path().filename() == "snapshots" && repository.starts_with("models--");
  return is_cached ? repository.substr(repository.rfind("--") + 2) : path.filename().string();
}

Provenance provenance_of(const CompileOptions& options, const Source& source, const std::string& weights) {
  const std::string origin = options.hub_name.empty() ? local_name_of(options.source) : options.hub_name;
  return {origin.substr(origin.find('/') + 1),
          source.graph().family,
          origin,
          options.revision,
          source.text().licence,
          weights,
          source.parameters(),
          source.graph().layers};
}

Result<MixPlanner> planner_for(const Graph& graph, const TextFiles& text, const CompileOptions& options) {
  // Quantising adds fewer tensors to the directory than it has, and offsets to all.
  const size_t directory_bytes =
      2 * write_directory({.text = text.settings, .plan = graph.plan}).size() + 4096;
  return MixPlanner::create(graph, options, text.tokenizer.size() + directory_bytes);
}

bool is_all_float(const MixPlanner& planner, const Plan& plan) {
  return planner.usual_mix() == uniform_mix(plan, WeightType::kF32, WeightType::kRowsF32);
}

// `what` is the kind of weights.
Status check_no_calibration(const CompileOptions& options, std::string_view what = "float") {
  if (!options.thorough && options.calibration.empty() && options.imatrix.empty()) return {};
  return fail(ErrorCode::kInvalidArgument, what,
              " weights are not calibrated, so they take no thorough compile, calibration text or imatrix");
}

bool asks_for_types(const CompileOptions& options) {
  return !options.weights.empty() || options.size || !options.tensors.empty() || options.thorough;
}

Status check_output(const CompileOptions& options) {
  std::error_code unlisted;
  for (const auto& entry : std::filesystem::directory_iterator(options.source, unlisted)) {
    const Path kind = entry.path().extension();
    if (kind == ".json" || kind == ".safetensors" || kind == ".jinja" || kind == ".md")
      LINNET_TRY(refuse_to_overwrite(entry.path(), options.output));
  }
  for (const Path& part : gguf_part_paths(options.source))
    LINNET_TRY(refuse_to_overwrite(part, options.output));
  LINNET_TRY(refuse_to_overwrite_lora(options.lora, options.output));
  LINNET_TRY(refuse_to_overwrite(options.calibration, options.output));
  return refuse_to_overwrite(options.imatrix, options.output);
}

void warn_of_damage(const CompileOptions& options, const Quality& quality) {
  if (quality.warning().empty() || !options.warn) return;
  const Path& statistics = options.imatrix.empty() ? options.calibration : options.imatrix;
  options.warn(statistics.empty() ? quality.warning()
                                  : concat(quality.warning(), ". Or the cause may be ", statistics.string(),
                                           ": compare with a compile that does without it"));
}

Status write_pieces(const Workshop& workshop, Draft& draft,
                    const std::function<Result<Piece>(size_t)>& piece_of) {
  const size_t ops = workshop.source.plan().ops.size();
  LINNET_ASSIGN(KeyBalancer balancer, KeyBalancer::create(workshop));
  for (size_t index = workshop.source.graph().head_is_tied() ? 1 : 0; index < ops; ++index) {
    workshop.meter.reach(index, ops);
    LINNET_TRY(workshop.meter.proceed());
    LINNET_ASSIGN(Piece piece, piece_of(index));
    LINNET_TRY(balancer.pass(piece, index));
    LINNET_TRY(draft.add(piece));
  }
  return {};
}

Result<Shelf> open_shelf(const CompileOptions& options, const std::optional<Search>& search,
                         const Engine& engine) {
  if (!options.thorough) return Shelf::temporary(options.output);
  LINNET_ASSIGN(const Digest fingerprint, search->fingerprint(engine));
  LINNET_ASSIGN(Shelf shelf, Shelf::lasting(progress_path(options.output), fingerprint));
  const std::string path = progress_path(options.output).string();
  if (shelf.resumed() && options.note) options.note(concat("resuming from ", path));
  if (shelf.was_stale() && options.note)
    options.note(concat("starting again: ", path, " was for another source, calibration, CPU or version"));
  return shelf;
}

}  // namespace

Path progress_path(const Path& output) {
  return output.string() + ".progress";
}

Status check_source(const CompileOptions& options) {
  LINNET_ASSIGN(const auto files, Source::read_small_files(options.source));
  LINNET_ASSIGN(const MixPlanner planner, planner_for(files.first, files.second, options));
  if (is_all_float(planner, files.first.plan)) return check_no_calibration(options);
  // It may be a pipe, which can be read only once.
  if (!options.calibration.empty() && access(options.calibration.c_str(), R_OK) != 0)
    return system_error("open", options.calibration);
  if (!options.imatrix.empty()) LINNET_TRY(read_imatrix(options.imatrix, files.first));
  return {};
}

Status compile(const CompileOptions& options, const SigningKey& key) {
  LINNET_TRY(check_output(options));
  LINNET_ASSIGN(const Source source, Source::open(options.source, options.lora));
  LINNET_ASSIGN(const MixPlanner planner, planner_for(source.graph(), source.text(), options));
  std::optional<Search> search;
  const bool quantised = is_quantised(source), carries = quantised && !asks_for_types(options);
  if (carries || is_all_float(planner, source.plan())) {
    LINNET_TRY(check_no_calibration(options, carries ? "a quantised GGUF file's carried" : "float"));
  } else {
    if (quantised && options.warn) {
      options.warn(
          "the source is already quantised, so its weights are quantised twice, which adds to their error; "
          "with no option for types or size, they are carried over as they are");
    }
    LINNET_ASSIGN(Search prepared, Search::prepare(source, options, planner));
    search.emplace(std::move(prepared));
  }
  LINNET_ASSIGN(const auto engine, Engine::create({.threads = options.threads}));
  LINNET_ASSIGN(AtomicFile out, AtomicFile::create(options.output));
  LINNET_ASSIGN(Shelf shelf, open_shelf(options, search, *engine));

  constexpr uint64_t kWritingCost = 1000;
  Meter meter(options.progress, (search ? search->cost() : 0) + kWritingCost);
  const Workshop workshop = {source, *engine, meter, shelf};
  std::optional<CarriedMix> carried;
  if (carries) {
    LINNET_ASSIGN(carried, carried_mix(workshop, options));
  }
  Directory directory = {provenance_of(options, source, carried ? carried->name : planner.name()),
                         source.text().settings};
  std::optional<Search::Outcome> best;
  if (search) {
    LINNET_ASSIGN(best, search->run(workshop));
    directory.provenance.quality = best->quality;
  }
  meter.begin_stage(kWritingCost);
  Draft draft(out.file(), source.plan());
  const auto piece_of = [&](size_t index) {
    if (carried) return lower_carried(workshop, index, carried->types);
    return best ? best->variant.piece(workshop, index) : lower_float(workshop, index);
  };
  LINNET_TRY(write_pieces(workshop, draft, piece_of));
  LINNET_TRY(draft.seal(directory, source.text().tokenizer, key, engine->pool()));
  meter.reach(1, 1);
  LINNET_TRY(meter.proceed());
  LINNET_TRY(out.commit());
  shelf.discard();
  if (best && best->quality) warn_of_damage(options, *best->quality);
  return {};
}

}  // namespace linnet
