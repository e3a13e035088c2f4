#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace linnet {

// [hf.co/]OWNER/NAME[/FILE.gguf or :TYPE][@REVISION]
struct HubName {
  static Result<HubName> parse(std::string_view name);

  // Whether a GGUF file is meant, and not safetensors.
  bool is_gguf() const;
  // The one that is meant among a repository's files, or its first part.
  Result<std::string> choose_gguf(const std::vector<std::string>& files) const;
  std::string revision_for_url() const;
  // The same for every spelling of it.
  std::string text() const;

  std::string repo, revision, file, type;
};

inline bool is_hub_name(std::string_view name) {
  return HubName::parse(name).ok();
}

// Safe both as a file name and in a URL.
bool is_plain_word(std::string_view word);

// Ollama's names for models that Linnet runs, each with its name on the hub.
struct ShortName {
  std::string_view name, hub_name;
  bool is_latest = false;  // What the name means with no tag.
};
std::span<const ShortName> short_names();
// Any other name comes back as it is.
std::string_view expand_short_name(std::string_view name);

}  // namespace linnet
