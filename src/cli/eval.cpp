#include "cli/commands.h"
#include "cli/eval/tasks.h"
#include "cli/eval/text.h"
#include "cli/models.h"

namespace linnet::cli {

Status execute(const EvalOptions& options) {
  if (options.text.empty() && options.tasks.empty())
    return fail(ErrorCode::kInvalidArgument, "--text or --tasks is required\nSee: linnet eval --help");
  LINNET_ASSIGN(const Home home, Home::locate());
  LINNET_ASSIGN(const Path path, find_model(home, options.model));
  for (const Path& input : {path, Path(options.text), Path(options.reference), Path(options.runtime.lora)})
    LINNET_TRY(refuse_to_overwrite(input, options.save_logits));
  LINNET_ASSIGN(const EngineHandle engine, create_engine(options.runtime));
  LINNET_ASSIGN(const ModelHandle model, open_model(home, engine.get(), path));
  return (options.tasks.empty() ? evaluate_text : evaluate_tasks)(home, engine.get(), model.get(), options);
}

}  // namespace linnet::cli
