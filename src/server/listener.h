#pragma once

#include <memory>

#include "server/connection.h"

namespace linnet::server {

// Gives each connection a thread.
class Listener {
 public:
  // Port 0 takes a free one.
  static Result<std::unique_ptr<Listener>> open(std::string_view host, uint16_t port, const Limits& limits);
  Listener(Socket door, std::pair<Socket, Socket> bell, const Limits& limits);

  uint16_t port() const { return door_.port(); }
  // Returns after stop(), once every connection has ended. It calls `tick` at least once a second.
  void run(const Handler& handler, const std::function<void()>& tick);
  // Safe in a signal handler.
  void stop();

 private:
  Socket door_, bell_;
  Connection::Shared shared_;
};

}  // namespace linnet::server
