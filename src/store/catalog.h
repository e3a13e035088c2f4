#pragma once

// The installed models. A name is a manifest, which names blobs: signed files that are called after their
// contents, and never change. So a model appears, changes or goes in one rename, and a copy costs nothing.

#include <functional>

#include "store/home.h"

namespace linnet {

// What a Modelfile adds to a model.
struct Recipe {
  std::string system, licence;
  std::string parameters = "{}";  // JSON, by Ollama's names.
  std::string messages = "[]";    // JSON: the turns that come before each chat.
};

struct Installed {
  std::string name;
  Path model, adapter;         // The adapter may be empty.
  std::string source, commit;  // What was pulled, if the model came from the hub.
  std::string parent;          // The name that it was created from.
  Recipe recipe;
  std::string weights;  // The type that the pull asked for, if any.
  // The catalog finds these.
  std::string digest;
  uint64_t bytes = 0;
  int64_t modified_seconds = 0;
};

// Nothing if there is no such name, or it is no name.
Result<std::optional<Installed>> find_installed(const Home& home, std::string_view name);
// The same, but that is kNotFound.
Result<Installed> require_installed(const Home& home, std::string_view name);
// Newest first. One that cannot be read is left out, and given to `warn`.
Result<std::vector<Installed>> list_installed(const Home& home,
                                              const std::function<void(std::string_view)>& warn = {});

// Adds the name or replaces it. A file that is not yet a blob must be at an incoming_path(), and is moved.
Status record_installed(const Home& home, Installed model);
Status copy_installed(const Home& home, std::string_view from, std::string_view to);
// Its blobs go too, unless another name has them. False if there was no such name.
Result<bool> remove_installed(const Home& home, std::string_view name);

}  // namespace linnet
