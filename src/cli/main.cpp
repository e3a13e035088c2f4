#include <cstdlib>
#include <exception>
#include <new>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/interrupt.h"
#include "cli/models.h"

namespace linnet::cli {
namespace {

constexpr int kExitFailure = 1;
constexpr int kExitUsage = 2;

Status execute(const PrintOptions& options) {
  return print(options.text);
}

// A name that was created with an adapter means the model with it.
template <typename Options>
Status execute_with_adapter(Options& options) {
  if constexpr (requires { options.model, options.runtime; }) {
    if (options.runtime.lora.empty()) options.runtime.lora = adapter_of(options.model);
  }
  return execute(options);
}

Status parse_and_execute(int count, const char* const* arguments) try {
  LINNET_ASSIGN(Command command, parse_arguments(count, arguments));
  return std::visit([](auto& options) { return execute_with_adapter(options); }, command);
} catch (const std::bad_alloc&) {
  return fail(ErrorCode::kOutOfMemory, "out of memory");
} catch (const std::exception& problem) {
  return fail(ErrorCode::kInternal, problem.what());
}

int conclude(const Status& status) {
  if (status.ok() || output_was_closed()) return 0;
  if (status.error().code == ErrorCode::kCancelled) return kExitInterrupted;
  tell("error: ", status.error().message);
  return status.error().code == ErrorCode::kInvalidArgument ? kExitUsage : kExitFailure;
}

}  // namespace
}  // namespace linnet::cli

int main(int count, char** arguments) {     // NOLINT(bugprone-exception-escape)
  setenv("ORT_DISABLE_TELEMETRY", "1", 1);  // Microsoft's builds of ONNX Runtime report to it otherwise.
  linnet::cli::install_signal_handlers();
  return linnet::cli::conclude(linnet::cli::parse_and_execute(count, arguments));
}
