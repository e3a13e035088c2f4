#pragma once

#include "cli/conversation.h"

namespace linnet::cli {

// Converses on the terminal until the user leaves.
Status chat(const Generator& generator, Conversation& conversation);

}  // namespace linnet::cli
