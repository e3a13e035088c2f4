#include "cli/sources.h"

#include <algorithm>

#include "api/handles.h"
#include "cli/console.h"
#include "cli/models.h"
#include "cli/progress_display.h"
#include "compiler/forecast.h"
#include "compiler/gguf/model.h"
#include "compiler/gguf/parts.h"
#include "store/hub.h"
#include "store/keys.h"
#include "store/system.h"

namespace linnet::cli {
namespace {

std::string short_hash(std::string_view text) {
  return to_hex(digest_of({bytes_of(text)})).substr(0, 12);
}

bool may_be_compiled(const std::string& file) {
  return file.ends_with(".json") || file.ends_with(".safetensors") || file.ends_with(".jinja") ||
         file == "README.md";
}

Result<std::vector<Path>> files_of_source(const Path& source) {
  if (!is_folder(source)) return gguf_part_paths(source);
  LINNET_ASSIGN(const auto entries, list_folder(source));
  std::vector<Path> files;
  for (const std::string& entry : entries) {
    if (may_be_compiled(entry)) files.push_back(source / entry);
    if (entry.ends_with("_Pooling")) files.push_back(source / entry / "config.json");
  }
  return files;
}

// "local/BASE-PLACE:STATE". PLACE tells apart sources of one base name, and STATE changes with the files.
Result<std::string> name_for_local_source(const Path& source) {
  std::error_code problem;
  const Path place = std::filesystem::canonical(source, problem);
  if (problem) return fail(ErrorCode::kIo, "cannot examine ", source.string(), ": ", problem.message());

  std::string state;
  LINNET_ASSIGN(const auto paths, files_of_source(source));
  for (const Path& path : paths) {
    const Result<File> file = File::open(path);
    if (!file.ok()) continue;  // If it matters, the compiler will say so.
    LINNET_ASSIGN(const File::Identity identity, file->identity());
    state += concat(path.filename().string(), '/', identity.size, '/', identity.modified_ns, '/',
                    identity.changed_ns, '/');
  }

  std::string base;
  for (const char letter : (is_folder(place) ? place.filename() : source.stem()).string().substr(0, 64)) {
    const bool word = (letter >= '0' && letter <= '9') || ((letter | 32) >= 'a' && (letter | 32) <= 'z');
    if (word || (!base.empty() && (letter == '-' || letter == '.' || letter == '_'))) base += letter;
  }
  return concat("local/", base.empty() ? "model" : base, '-', short_hash(place.native()), ':',
                short_hash(state));
}

Status remove_other_tags(const Home& home, const std::string& name) {
  const std::string untagged = name.substr(0, name.find(':') + 1);
  LINNET_ASSIGN(const auto installed, home.model_names());
  for (const std::string& other : installed) {
    if (other == name || !other.starts_with(untagged)) continue;
    LINNET_ASSIGN(const Path path, home.model_path(other));
    home.remove_receipt(path);
    LINNET_TRY(remove_tree(path));
  }
  return {};
}

Result<FileLock> lock_installation(const Path& model) {
  const ProgressDisplay display;
  return FileLock::acquire(model.parent_path() / concat('.', model.filename().string(), ".lock"),
                           display.callback(), "waiting for another installation of this model");
}

Result<Forecast> forecast_source(const Home& home, const std::string& name, const std::string& weights) {
  if (is_present(name) || is_gguf_source(name))
    return forecast_model(is_folder(name) ? Path(name) / "config.json" : Path(name), weights);
  if (!is_hub_name(name) || name.ends_with(".json")) {
    return fail(ErrorCode::kNotFound, "there is no file, folder or installed model named \"", name,
                "\", and it is not a Hugging Face name such as owner/model");
  }
  const ProgressDisplay display;
  Forecast forecast;
  LINNET_TRY(with_hub_config(home, name, display.callback(), [&](const Path& config) -> Status {
    LINNET_ASSIGN(forecast, forecast_model(config, weights));
    return {};
  }));
  return forecast;
}

Result<Path> install(const Home& home, linnet_engine* engine, const std::string& source,
                     const std::string& name, const RuntimeOptions& runtime) {
  LINNET_ASSIGN(Path path, home.model_path(name));
  if (is_present(path)) return path;
  LINNET_ASSIGN(const FileLock lock, lock_installation(path));
  if (is_present(path)) return path;

  if (runtime.memory || !runtime.cache.empty()) LINNET_TRY(fit_source(home, engine, source, "", runtime));
  if (runtime.memory) tell("warning: installing is not held to --memory, and can need more");
  LINNET_ASSIGN(const SigningKey key, own_signing_key(home));
  tell("installing ", source, "; later starts skip this");
  LINNET_TRY(compile_source(home, source, {.output = path, .threads = runtime.threads}, key));
  if (is_local_source(source)) {
    LINNET_TRY(remove_other_tags(home, name));
  } else {
    LINNET_TRY(remove_hub_source(home, source));
  }
  tell("installed as ", name);
  return path;
}

}  // namespace

Status compile_source(const Home& home, const std::string& source, CompileOptions options,
                      const SigningKey& key) {
  // An output that cannot be written is better found before a download than after it.
  LINNET_TRY(AtomicFile::create(options.output));
  ProgressDisplay display;
  options.progress = display.callback();

  if (is_folder(source)) {
    options.source = source;
  } else if (is_gguf_source(source)) {
    options.source = source;
    for (const Path& part : gguf_part_paths(source)) LINNET_TRY(refuse_to_overwrite(part, options.output));
  } else if (is_present(source)) {
    return fail(ErrorCode::kUnsupported, source,
                " is a file, but not GGUF; a source is a GGUF file, a folder or a Hugging Face name");
  } else if (is_hub_name(source)) {
    options.hub_name = source.substr(0, source.find('@'));
    const auto check = [&](const Path& folder) {
      options.source = folder;
      return check_source(options);
    };
    LINNET_ASSIGN(const HubSource fetched, fetch_hub_source(home, source, options.progress, check));
    options.source = fetched.folder;
    options.revision = fetched.commit;
  } else {
    return fail(ErrorCode::kNotFound, '"', source,
                "\" is neither a folder nor a Hugging Face name such as owner/model");
  }

  options.warn = [&](std::string_view warning) {
    display.erase_bar();
    tell("warning: ", warning);
  };
  options.note = [&](std::string_view note) {
    display.erase_bar();
    tell(note);
  };
  return compile(options, key);
}

Result<linnet_memory_use> fit_source(const Home& home, linnet_engine* engine, const std::string& source,
                                     const std::string& weights, const RuntimeOptions& runtime) {
  LINNET_ASSIGN(const Forecast forecast, forecast_source(home, source, weights));
  const linnet_session_options settings = session_settings(runtime);
  linnet_memory_use use = {.size = sizeof use};
  LINNET_TRY(fit_unloaded(engine, forecast.program, forecast.text, forecast.file_bytes, &settings, &use));
  return use;
}

Result<Path> find_or_install_model(const Home& home, linnet_engine* engine, const std::string& name,
                                   const RuntimeOptions& runtime) {
  if (means_model_file(name)) return Path(name);
  // A folder that merely shares an installed model's name does not hide it.
  if (!is_present(Path(name) / "config.json") && !is_gguf_source(name)) {
    if (const auto path = installed_model(home, name)) return *path;
  }
  if (is_folder(name) || is_gguf_source(name)) {
    LINNET_ASSIGN(const std::string local_name, name_for_local_source(name));
    return install(home, engine, name, local_name, runtime);
  }
  if (is_hub_name(name)) return install(home, engine, name, name, runtime);
  return fail(ErrorCode::kNotFound, "there is no file, folder or installed model named \"", name,
              "\", and it is not a Hugging Face name such as owner/model");
}

}  // namespace linnet::cli
