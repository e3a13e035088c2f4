#include "server/address.h"

#include <arpa/inet.h>
#include <netinet/in.h>

#include <algorithm>

namespace linnet::server {

Authority split_authority(std::string_view text) {
  if (text.ends_with('/')) text.remove_suffix(1);
  if (const size_t close = text.find(']'); text.starts_with('[') && close != text.npos) {
    const std::string_view rest = text.substr(close + 1);
    return {text.substr(1, close - 1), rest.substr(rest.starts_with(':') ? 1 : 0)};
  }
  if (std::ranges::count(text, ':') != 1) return {text, ""};
  return {text.substr(0, text.find(':')), text.substr(text.find(':') + 1)};
}

std::string url_of(std::string_view host, uint16_t port) {
  return concat("http://", host.find(':') == host.npos ? std::string(host) : concat('[', host, ']'), ':',
                port);
}

Result<SocketAddress> SocketAddress::of(std::string_view host, uint16_t port) {
  const std::string text(host == "localhost" ? "127.0.0.1" : host);
  SocketAddress address;
  if (in_addr four{}; inet_pton(AF_INET, text.c_str(), &four) == 1) {
    auto& own = reinterpret_cast<sockaddr_in&>(address.storage);
    own.sin_family = AF_INET, own.sin_port = htons(port), own.sin_addr = four;
    address.size = sizeof own;
  } else if (in6_addr six{}; inet_pton(AF_INET6, text.c_str(), &six) == 1) {
    auto& own = reinterpret_cast<sockaddr_in6&>(address.storage);
    own.sin6_family = AF_INET6, own.sin6_port = htons(port), own.sin6_addr = six;
    address.size = sizeof own;
  } else {
    return fail(ErrorCode::kInvalidArgument, '"', host, "\" is neither an IP address nor localhost");
  }
  return address;
}

bool SocketAddress::is_loopback() const {
  if (storage.ss_family == AF_INET6)
    return IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6&>(storage).sin6_addr);
  return ntohl(reinterpret_cast<const sockaddr_in&>(storage).sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

}  // namespace linnet::server
