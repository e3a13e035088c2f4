#include "cli/eval/reference.h"

#include "cli/interrupt.h"
#include "cli/models.h"
#include "cli/sources.h"
#include "store/system.h"

namespace linnet::cli {
namespace {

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

}  // namespace

Result<SessionHandle> open_reference(const Home& home, linnet_engine* engine, const linnet_model* model,
                                     const EvalOptions& options, RuntimeOptions runtime) {
  if (options.reference.empty()) return SessionHandle();
  LINNET_ASSIGN(const ModelHandle reference, means_model_file(options.reference)
                                                 ? open_model(home, engine, options.reference)
                                                 : compile_reference(home, engine, options));
  LINNET_TRY(require_same_vocabulary(model, reference.get()));
  runtime.cache = "f32";
  runtime.backend = LINNET_BACKEND_CPU;
  runtime.backend_phases = runtime.backend_layers = 0;
  runtime.lora.clear();
  return create_session(reference.get(), runtime);
}

}  // namespace linnet::cli
