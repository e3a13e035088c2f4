#include "registry.h"

#include <map>
#include <mutex>

namespace linnet::bridge {
namespace {

struct Registry {
  std::mutex mutex;
  std::map<uint64_t, AnyHandle> handles;
  uint64_t last_number = 0;
};

// Never destroyed: a process may exit while other threads generate.
Registry& registry() {
  static auto* const only = new Registry;
  return *only;
}

}  // namespace

uint64_t enter(AnyHandle handle) {
  Registry& all = registry();
  const std::scoped_lock lock(all.mutex);
  all.handles.emplace(++all.last_number, std::move(handle));
  return all.last_number;
}

Result<AnyHandle> look_up(const Json& request, std::string_view key) {
  LINNET_ASSIGN(const uint64_t number, member<uint64_t>(request, key));
  Registry& all = registry();
  const std::scoped_lock lock(all.mutex);
  const auto found = all.handles.find(number);
  if (found == all.handles.end()) return fail(ErrorCode::kInvalidArgument, "the ", key, " is closed");
  return found->second;
}

void forget(uint64_t number) {
  Registry& all = registry();
  std::unique_lock lock(all.mutex);
  const auto last_owner = all.handles.extract(number);
  lock.unlock();  // Closing may take a while.
}

}  // namespace linnet::bridge
