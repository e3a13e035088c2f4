#pragma once

// Kotlin knows handles by number. A call shares those that it uses, so closing one meanwhile is safe, and a
// stale number is an error.

#include "protocol.h"

namespace linnet::bridge {

using AnyHandle = std::variant<std::shared_ptr<linnet_engine>, std::shared_ptr<linnet_model>,
                               std::shared_ptr<linnet_adapter>, std::shared_ptr<linnet_session>>;

uint64_t enter(AnyHandle handle);
Result<AnyHandle> look_up(const Json& request, std::string_view key);
void forget(uint64_t number);

// Takes ownership.
template <typename T>
uint64_t adopt(T* handle) {
  return enter(std::shared_ptr<T>(handle, CloseHandle()));
}

// Null if the member is absent, which the C API refuses where it needs a handle.
template <typename T>
Result<std::shared_ptr<T>> handle_in(const Json& request, std::string_view key) {
  if (!find_member(request, key)) return std::shared_ptr<T>();
  LINNET_ASSIGN(const AnyHandle handle, look_up(request, key));
  return std::get<std::shared_ptr<T>>(handle);
}

}  // namespace linnet::bridge
