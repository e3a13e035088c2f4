#pragma once

// What Hugging Face's own tools keep on this machine. It is only ever read.

#include "platform/file.h"
#include "store/hub_name.h"

namespace linnet {

// HF_TOKEN, or else what `hf auth login` saved. May be empty.
std::string hub_token();
// HF_HUB_OFFLINE.
bool hub_is_switched_off();

// Where the cache would have the file with this hash.
Path cached_blob(const HubName& name, std::string_view hash);
// The folder of the name's revision as it last was. Its own name is the commit.
std::optional<Path> cached_snapshot(const HubName& name);

}  // namespace linnet
