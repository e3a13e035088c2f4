#pragma once

#include <functional>
#include <string>

#include "base/progress.h"
#include "store/home.h"
#include "store/hub_name.h"

// A source's folder in the home holds COMMIT/ with the files, and `complete`, which names the commit and
// lists its files once all are there. A file that Hugging Face's cache has is linked, not downloaded.

namespace linnet {

struct HubSource {
  Path path;  // A folder in the Hugging Face layout, or a GGUF file.
  std::string commit;
};

// Sees the folder once it has everything but the weights. An error ends the fetch.
using SourceCheck = std::function<Status(const Path& folder)>;

// Downloads a model's configuration, tokenizer, card and safetensors, or its GGUF, all from one commit. A
// complete earlier download is returned with no request. An interrupted one is resumed. With no hub in reach,
// Hugging Face's cache will do.
Result<HubSource> fetch_hub_source(const Home& home, std::string_view name, const ProgressCallback& progress,
                                   const SourceCheck& before_weights = {});
// The same, but it always asks which commit is current. An older copy stays until the new one is complete.
Result<HubSource> update_hub_source(const Home& home, std::string_view name, const ProgressCallback& progress,
                                    const SourceCheck& before_weights = {});
// Downloads only config.json, and keeps it only while `use` runs.
Status with_hub_config(const Home& home, std::string_view name, const ProgressCallback& progress,
                       const std::function<Status(const Path& file)>& use);
// The commit that the name stands for now. Writes nothing.
Result<std::string> latest_hub_commit(std::string_view name, const ProgressCallback& progress);

// Deletes all that was downloaded under this name, after any running download. False if there was nothing.
Result<bool> remove_hub_source(const Home& home, std::string_view name,
                               const ProgressCallback& progress = {});

}  // namespace linnet
