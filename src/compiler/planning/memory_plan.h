#pragma once

#include "format/plan.h"

namespace linnet {

// Gives each buffer the lowest offset at which it meets no other that is in use at the same time.
void place_buffers(Plan& plan);

}  // namespace linnet
