#include "cli/commands.h"
#include "cli/console.h"
#include "cli/models.h"
#include "cli/sources.h"

namespace linnet::cli {

Status execute(const CompileCommandOptions& options) {
  LINNET_ASSIGN(const Home home, Home::locate());
  LINNET_TRY(refuse_to_overwrite(options.key, options.output));
  LINNET_ASSIGN(const SigningKey key, signing_key(home, options.key));
  const Status status =
      (options.adapter_only ? compile_adapter_for : compile_source)(home, options.source,
                                                                    {.lora = options.lora,
                                                                     .output = options.output,
                                                                     .weights = options.weights,
                                                                     .size = options.size,
                                                                     .tensors = options.tensors,
                                                                     .thorough = options.thorough,
                                                                     .calibration = options.calibration,
                                                                     .imatrix = options.imatrix,
                                                                     .threads = options.threads},
                                                                    key);
  if (const Path saved = progress_path(options.output);
      !status.ok() && options.thorough && is_present(saved) && status.error().code == ErrorCode::kCancelled) {
    tell("interrupted; the same command resumes from ", saved.string());
  }
  LINNET_TRY(status);
  return execute(ShowOptions{.model = options.output, .json = options.json, .warns_of_damage = false});
}

}  // namespace linnet::cli
