#include "server/socket.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <system_error>

#include "platform/clock.h"

namespace linnet::server {
namespace {

void turn_on(int descriptor, int level, int option) {
  const int on = 1;
  setsockopt(descriptor, level, option, &on, sizeof on);
}

bool may_try_again() {
  return errno == EAGAIN || errno == EINTR;
}

}  // namespace

Socket::Socket(int descriptor) : descriptor_(descriptor) {
  if (descriptor < 0) return;
  fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  fcntl(descriptor, F_SETFL, O_NONBLOCK);
}

Socket::~Socket() {
  if (descriptor_ >= 0) close(descriptor_);
}

Result<Socket> Socket::listen_on(std::string_view host, uint16_t port) {
  LINNET_ASSIGN(const SocketAddress address, SocketAddress::of(host, port));
  Socket made(socket(address.storage.ss_family, SOCK_STREAM, 0));
  if (made.descriptor_ >= 0) {
    turn_on(made.descriptor_, SOL_SOCKET, SO_REUSEADDR);
    if (bind(made.descriptor_, reinterpret_cast<const sockaddr*>(&address.storage), address.size) == 0 &&
        listen(made.descriptor_, SOMAXCONN) == 0)
      return made;
  }
  const int cause = errno;
  return fail(ErrorCode::kIo, "cannot listen on ", url_of(host, port), ": ",
              std::generic_category().message(cause),
              cause == EADDRINUSE ? "; stop the other server, which may be Ollama, or give --port" : "");
}

Result<std::pair<Socket, Socket>> Socket::pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0)
    return std::pair(Socket(ends[0]), Socket(ends[1]));
  return fail(ErrorCode::kIo, "cannot make a socket: ", std::generic_category().message(errno));
}

uint16_t Socket::port() const {
  sockaddr_in6 address{};  // Both families keep the port in the same place.
  socklen_t size = sizeof address;
  getsockname(descriptor_, reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

bool Socket::wait_for(short event, double seconds, const Socket& alarm) const {
  std::array<pollfd, 2> watched = {{{descriptor_, event, 0}, {alarm.descriptor_, POLLIN, 0}}};
  const int milliseconds = static_cast<int>(std::clamp(seconds * 1000, 0.0, 1e9));
  while (poll(watched.data(), watched.size(), milliseconds) < 0 && errno == EINTR) continue;
  return watched[0].revents != 0 && watched[1].revents == 0;
}

std::optional<Socket> Socket::accept(double seconds, const Socket& alarm) const {
  if (!wait_for(POLLIN, seconds, alarm)) return std::nullopt;
  Socket made(::accept(descriptor_, nullptr, nullptr));
  if (made.descriptor_ < 0) {
    if (!may_try_again()) sleep_seconds(seconds);  // Out of descriptors, until a connection ends.
    return std::nullopt;
  }
  turn_on(made.descriptor_, IPPROTO_TCP, TCP_NODELAY);
  return made;
}

bool Socket::receive(std::string& buffer, double seconds, const Socket& alarm) const {
  std::array<char, 8192> piece{};
  while (seconds > 0 && wait_for(POLLIN, seconds, alarm)) {
    const ssize_t count = recv(descriptor_, piece.data(), piece.size(), 0);
    if (count > 0) buffer.append(piece.data(), count);
    if (count >= 0 || !may_try_again()) return count > 0;
  }
  return false;
}

bool Socket::send(std::string_view bytes, double seconds, const Socket& alarm) const {
  while (!bytes.empty()) {
    const ssize_t count = ::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count >= 0) bytes.remove_prefix(count);
    if (count < 0 && !(may_try_again() && wait_for(POLLOUT, seconds, alarm))) return false;
  }
  return true;
}

void Socket::ring() const {
  ::send(descriptor_, "!", 1, MSG_NOSIGNAL);
}

bool Socket::has_peer_left() const {
  char byte = 0;
  const ssize_t count = recv(descriptor_, &byte, 1, MSG_PEEK);
  return count == 0 || (count < 0 && !may_try_again());
}

void Socket::linger(double seconds, const Socket& alarm) const {
  shutdown(descriptor_, SHUT_WR);
  const Stopwatch clock;
  for (std::string ignored; receive(ignored, seconds - clock.seconds(), alarm);) ignored.clear();
}

}  // namespace linnet::server
