#include "compiler/compile.h"

#include "compiler/planning/draft.h"
#include "compiler/quantise/lowering.h"

namespace linnet {
namespace {

constexpr size_t kCalibrationTokens = 4096;

struct Preset {
  std::string_view name;
  WeightType layers, tables;
};

constexpr Preset kPresets[] = {{"q4", WeightType::kQ4, WeightType::kRows6},
                               {"q8", WeightType::kQ8, WeightType::kRows8},
                               {"f32", WeightType::kF32, WeightType::kRowsF32}};

Result<Preset> preset_named(std::string_view name) {
  for (const Preset& preset : kPresets) {
    if (preset.name == name) return preset;
  }
  return fail(ErrorCode::kInvalidArgument, "there are no weights \"", name, "\"; choose q4, q8 or f32");
}

Mix mix_of(const Plan& plan, const Preset& preset) {
  Mix mix;
  for (const Tensor& tensor : plan.tensors) {
    mix.push_back(!tensor.coding().by_rows ? preset.layers : tensor.rows > 1 ? preset.tables : tensor.type);
  }
  return mix;
}

Provenance provenance_of(const CompileOptions& options, const Source& source) {
  std::error_code ignored;
  const std::string origin = options.hub_name.empty()
                                 ? std::filesystem::canonical(options.source, ignored).filename().string()
                                 : options.hub_name;
  return {origin.substr(origin.find('/') + 1),
          source.graph().family,
          origin,
          options.revision,
          source.text().licence,
          options.weights,
          source.parameters()};
}

Result<Piece> lower_calibrated(const Workshop& workshop, size_t index, const Mix& mix, const Stream& stream) {
  const Op& op = workshop.source.plan().ops[index];
  if (std::holds_alternative<EmbedOp>(op)) return lower_embedding(workshop, mix);
  if (!input_of(op)) return lower_float(workshop, index);
  LINNET_ASSIGN(const auto statistics,
                InputStatistics::measure(workshop.source, *input_of(op), stream, workshop.engine.kernels()));
  if (std::holds_alternative<HeadOp>(op)) return lower_head(workshop, mix, statistics);
  LINNET_ASSIGN(const ColumnTransform transform, layer_transform(workshop, index, statistics.mean_square));
  return lower_layer(workshop, index, mix, transform, nullptr);
}

}  // namespace

Status check_source(const CompileOptions& options) {
  LINNET_TRY(preset_named(options.weights));
  return Source::check_small_files(options.source);
}

Status compile(const CompileOptions& options, const SigningKey& key) {
  LINNET_ASSIGN(const Preset preset, preset_named(options.weights));
  LINNET_ASSIGN(const Source source, Source::open(options.source));
  LINNET_ASSIGN(const auto engine, Engine::create({.threads = options.threads}));
  LINNET_ASSIGN(AtomicFile out, AtomicFile::create(options.output));
  const Plan& plan = source.plan();
  Progress progress = {"compiling", 0, plan.ops.size()};
  const Workshop workshop = {source, *engine, [&] { return report(options.progress, progress); }};
  const Mix mix = mix_of(plan, preset);

  std::optional<Stream> stream;
  if (preset.layers != WeightType::kF32) {
    LINNET_ASSIGN(auto samples, tokenize_samples(source, built_in_calibration(), kCalibrationTokens));
    LINNET_ASSIGN(stream, Stream::create(plan, std::move(samples), *engine));
  }
  Draft draft(out.file(), plan);
  for (size_t index = 0; index < plan.ops.size(); progress.done = ++index) {
    if (index > 0 || !source.graph().head_is_tied()) {
      LINNET_ASSIGN(const Piece piece,
                    stream ? lower_calibrated(workshop, index, mix, *stream) : lower_float(workshop, index));
      LINNET_TRY(draft.add(piece));
    }
    if (stream && index + 1 < plan.ops.size()) {
      LINNET_ASSIGN(const Piece exact, lower_float(workshop, index, stream->samples()));
      LINNET_TRY(stream->advance(exact.program(plan, index), 0, workshop.proceed));
    }
  }
  LINNET_TRY(draft.seal({provenance_of(options, source), source.text().settings}, source.text().tokenizer,
                        key, engine->pool()));
  LINNET_TRY(workshop.proceed());
  return out.commit();
}

}  // namespace linnet
