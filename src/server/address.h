#pragma once

#include <sys/socket.h>

#include "base/result.h"

namespace linnet::server {

struct Authority {
  std::string_view host, port;  // Either may be empty. An IPv6 address has lost its brackets.
};
Authority split_authority(std::string_view text);
std::string url_of(std::string_view host, uint16_t port);

struct SocketAddress {
  // An IP address or "localhost". No name is ever looked up.
  static Result<SocketAddress> of(std::string_view host, uint16_t port = 0);
  bool is_loopback() const;

  sockaddr_storage storage{};
  socklen_t size = 0;
};

}  // namespace linnet::server
