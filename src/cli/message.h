#pragma once

#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "cli/runtime.h"

namespace linnet::cli {

struct Call {
  std::string id, name, arguments;
};

struct Message {
  std::string role, content, reasoning;
  std::vector<Call> calls;
};

// {"id", "name", "arguments"}, with the arguments as an object.
Json json_of(const Call& call);
Json json_of(const Message& message);
Result<Message> message_from_json(const Json& json);

// Messages as the C API takes them. It points into those that it is given.
class MessageViews {
 public:
  explicit MessageViews(const std::vector<Message>& messages);
  MessageViews(const MessageViews&) = delete;

  linnet_chat chat() const;

 private:
  std::vector<std::vector<linnet_tool_call>> calls_;
  std::vector<linnet_message> messages_;
};

}  // namespace linnet::cli
