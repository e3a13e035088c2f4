#pragma once

#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "client/handles.h"

namespace linnet::client {

struct Call {
  std::string id, name, arguments;
};

struct Message {
  std::string role, content, reasoning;
  std::vector<Call> calls;
  std::string call_id, tool_name;  // Of a tool's result. Either may be empty.
};

Call call_of(const linnet_tool_call& call);
// {"id", "name", "arguments"}, with the arguments as an object.
Json json_of(const Call& call);
Json json_of(const Message& message);
Result<Message> message_from_json(const Json& json);
Result<std::vector<Message>> messages_from_text(std::string_view json);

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

}  // namespace linnet::client
