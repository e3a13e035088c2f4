#include "cli/commands.h"
#include "cli/models.h"
#include "cli/sources.h"

namespace linnet::cli {

Status execute(const CompileCommandOptions& options) {
  LINNET_ASSIGN(const Home home, Home::locate());
  LINNET_ASSIGN(const SigningKey key, signing_key(home, options.key));
  LINNET_TRY(compile_source(
      home, options.source,
      {.output = options.output, .weights = options.weights, .threads = options.threads}, key));
  return execute(ShowOptions{.model = options.output, .json = options.json});
}

}  // namespace linnet::cli
