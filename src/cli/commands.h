#pragma once

#include "base/result.h"
#include "cli/options.h"

namespace linnet::cli {

// Bad usage is kInvalidArgument.
Result<Command> parse_arguments(int count, const char* const* arguments);

// Each is in the file named after its command.
Status execute(const RunOptions& options);
Status execute(const CompileCommandOptions& options);
Status execute(const ShowOptions& options);
Status execute(const VerifyOptions& options);
Status execute(const SignOptions& options);
Status execute(const KeysOptions& options);
Status execute(const TokenizeOptions& options);
Status execute(const EmbedCommandOptions& options);
Status execute(const EvalOptions& options);
Status execute(const BenchOptions& options);
Status execute(const BenchSpeculationOptions& options);
Status execute(const FitOptions& options);
Status execute(const TuneOptions& options);
Status execute(const DoctorOptions& options);
Status execute(const CreateOptions& options);
// In store.cpp.
Status execute(const PullCommandOptions& options);
Status execute(const ListOptions& options);
Status execute(const CopyOptions& options);
Status execute(const RemoveOptions& options);
// In serve.cpp.
Status execute(const ServeOptions& options);
Status execute(const PsOptions& options);

}  // namespace linnet::cli
