#pragma once

#include "server/address.h"

namespace linnet::server {

// A stream socket on which nothing waits for ever. Each wait also ends once `alarm` can be read.
class Socket {
 public:
  static Result<Socket> listen_on(std::string_view host, uint16_t port);
  // What is written to one can be read from the other.
  static Result<std::pair<Socket, Socket>> pair();

  Socket(Socket&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  ~Socket();

  uint16_t port() const;
  std::optional<Socket> accept(double seconds, const Socket& alarm) const;
  // Adds to `buffer`. False if nothing came, or ever will.
  bool receive(std::string& buffer, double seconds, const Socket& alarm) const;
  // False if the peer has gone, or took nothing for so long.
  bool send(std::string_view bytes, double seconds, const Socket& alarm) const;
  // Sends a byte. Safe in a signal handler.
  void ring() const;
  // Any thread may ask.
  bool has_peer_left() const;
  // Closing with bytes unread would reset the connection, and the peer could lose our reply.
  void linger(double seconds, const Socket& alarm) const;

 private:
  explicit Socket(int descriptor);
  bool wait_for(short event, double seconds, const Socket& alarm) const;

  int descriptor_;
};

}  // namespace linnet::server
