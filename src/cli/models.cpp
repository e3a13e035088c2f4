#include "cli/models.h"

#include "compiler/gguf/model.h"
#include "store/keys.h"

namespace linnet::cli {

bool is_local_source(const Path& path) {
  return is_folder(path) || (is_present(path) && is_gguf_source(path));
}

bool means_model_file(const std::string& name) {
  return !is_folder(name) && !is_gguf_source(name) && (is_present(name) || name.ends_with(".linnet"));
}

bool means_local_source(const std::string& name) {
  const bool is_on_hub = name.starts_with("hf.co/") || name.starts_with("huggingface.co/");
  return is_present(Path(name) / "config.json") || (is_gguf_source(name) && !is_on_hub);
}

Result<Installed> resolve_model(const Home& home, const std::string& name) {
  if (means_model_file(name)) return Installed{.model = name};
  LINNET_ASSIGN(std::optional<Installed> model, find_installed(home, name));
  if (model) return *std::move(model);
  if (is_local_source(name)) {
    return fail(ErrorCode::kInvalidArgument, name, is_folder(name) ? " is a folder" : " is a GGUF file",
                ", not a compiled model; `linnet compile` makes one from it");
  }
  return fail(ErrorCode::kNotFound, "there is no file or installed model named \"", name, '"');
}

Result<Path> find_model(const Home& home, const std::string& name) {
  LINNET_ASSIGN(const Installed found, resolve_model(home, name));
  return found.model;
}

Path adapter_of(const std::string& name) {
  const Result<Home> home = Home::locate();
  const Result<Installed> model = home.ok() ? resolve_model(*home, name) : home.error();
  return model.ok() ? model->adapter : Path();
}

Result<ModelHandle> open_draft(const Home& home, linnet_engine* engine, RuntimeOptions& options) {
  if (options.draft.empty()) return ModelHandle();
  LINNET_ASSIGN(const Path path, within("--draft", find_model(home, options.draft)));
  LINNET_ASSIGN(ModelHandle draft, within("--draft", open_model(home, engine, path)));
  options.draft_model = draft.get();
  return draft;
}

Result<SigningKey> signing_key(const Home& home, const std::string& file) {
  return file.empty() ? own_signing_key(home) : read_secret_key(file);
}

}  // namespace linnet::cli
