#pragma once

#include <functional>

#include "base/result.h"

namespace linnet::server {

// One request and its reply, on the connection's own thread.
class Exchange {
 public:
  virtual ~Exchange() = default;

  virtual std::string_view method() const = 0;
  // Still percent-encoded, without the query.
  virtual std::string_view path() const = 0;
  virtual std::optional<std::string_view> header(std::string_view name) const = 0;
  // kLimit if it is too long, kBusy if other requests hold all the room, kTruncated if it stops coming.
  virtual Result<std::string> read_body() = 0;

  virtual void add_header(std::string_view name, std::string_view value) = 0;
  virtual void send(int status, std::string_view type, std::string_view body) = 0;
  // The first piece begins a reply with status 200. False once nobody wants it.
  virtual bool stream(std::string_view type, std::string_view piece) = 0;
  // 0 until the reply has begun.
  virtual int status() const = 0;

  // kCancelled once the client has left, or the server is stopping.
  virtual Status still_wanted() const = 0;
  // From then on, another thread calls this again and again. An empty function ends that.
  virtual void when_unwanted(std::function<void()> cancel) = 0;
};

}  // namespace linnet::server
