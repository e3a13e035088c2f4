#pragma once

#include <functional>

#include "text/jinja/value.h"

namespace linnet::jinja {

// The `loop` variable. As in Jinja, the loop's condition sees an item as late as possible, since it may
// depend on what the body did to a namespace.
struct Loop : Object {
  Value source;                                 // Has items.
  std::function<bool(const Value&)> condition;  // Empty if there is none, and once the loop has ended.
  bool filtered = false;
  size_t index = 0;

  // Null past the end.
  const Value* item(size_t position) {
    const Values& items = source.items();
    if (!filtered) return position < items.size() ? &items[position] : nullptr;
    while (accepted_.size() <= position && examined_ < items.size()) {
      if (!condition)
        stop(ErrorCode::kUnsupported, "looking ahead in a loop that has ended is not supported");
      const Value& candidate = items[examined_++];
      if (condition(candidate)) accepted_.push_back(&candidate);
    }
    return position < accepted_.size() ? accepted_[position] : nullptr;
  }

  size_t length() {
    item(SIZE_MAX);
    return filtered ? accepted_.size() : source.items().size();
  }

 private:
  size_t examined_ = 0;
  std::vector<const Value*> accepted_;
};

}  // namespace linnet::jinja
