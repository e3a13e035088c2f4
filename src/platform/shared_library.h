#pragma once

#include <dlfcn.h>

#include <initializer_list>

#include "base/result.h"

namespace linnet {

// A function of the library `given`, or if that is empty, of the first of the usual ones that opens. The
// library stays for good, since a driver's threads may outlive every handle.
inline Result<void*> function_from_library(const std::string& given, std::initializer_list<const char*> usual,
                                           const char* function) {
  std::string problem;
  for (const char* name : given.empty() ? std::vector(usual) : std::vector{given.c_str()}) {
    if (void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL)) {
      if (void* found = dlsym(library, function)) return found;
      return fail(ErrorCode::kUnsupported, name, " has no ", function);
    }
    if (const char* message = dlerror(); message && problem.empty()) problem = message;
  }
  return fail(ErrorCode::kUnsupported, "its library cannot be opened: ", problem);
}

}  // namespace linnet
