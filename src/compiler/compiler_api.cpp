#include "api/border.h"
#include "compiler/compile_adapter.h"
#include "linnet/compiler.h"

using namespace linnet;

void linnet_key_generate(linnet_secret_key* key) {
  if (key) std::ranges::copy(SigningKey::generate().seed(), key->bytes);
}

void linnet_key_public(const linnet_secret_key* key, linnet_public_key* public_key) {
  if (key && public_key)
    std::ranges::copy(SigningKey(std::to_array(key->bytes)).public_key(), public_key->bytes);
}

linnet_status linnet_compile(const linnet_compile_options* options, linnet_error* error) {
  return guarded(error, [&]() -> Status {
    LINNET_ASSIGN(const auto given, read_struct(options, "linnet_compile_options"));
    LINNET_TRY(require_pointer(given.source, "source"));
    LINNET_TRY(require_pointer(given.output, "output"));
    LINNET_TRY(require_pointer(given.key, "key"));
    CompileOptions wanted = {.source = given.source, .output = given.output, .threads = given.threads};
    if (given.weights) wanted.weights = given.weights;
    wanted.thorough = given.thorough;
    if (given.file_bytes) wanted.size = given.file_bytes;
    LINNET_ASSIGN(const auto rules, span_of(given.tensors, given.tensor_count, "tensors"));
    for (const char* rule : rules) wanted.tensors.emplace_back(rule ? rule : "");
    if (given.calibration) wanted.calibration = given.calibration;
    if (given.imatrix) wanted.imatrix = given.imatrix;
    if (given.lora) wanted.lora = given.lora;
    if (given.log) {
      wanted.warn = [&](std::string_view text) { given.log(given.user, LINNET_LOG_WARNING, to_c(text)); };
      wanted.note = [&](std::string_view text) { given.log(given.user, LINNET_LOG_INFO, to_c(text)); };
    }
    if (given.on_progress) {
      wanted.progress = [&](const Progress& now) {
        return given.on_progress(given.user, to_c(now.stage), now.done, now.total);
      };
    }
    return (given.adapter_only ? compile_adapter : compile)(wanted,
                                                            SigningKey(std::to_array(given.key->bytes)));
  });
}
