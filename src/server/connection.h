#pragma once

#include <atomic>
#include <mutex>

#include "engine/budget.h"
#include "server/exchange.h"
#include "server/socket.h"

namespace linnet::server {

struct Limits {
  static constexpr size_t kConnections = 128, kHeaderBytes = 16 << 10;

  static Limits within(uint64_t budget, double idle_seconds);
  // Of all the requests that are being read, waiting or running.
  uint64_t all_body_bytes() const { return 2 * body_bytes; }
  // What connections and their requests may come to.
  uint64_t memory_bytes() const;

  uint64_t body_bytes;
  double idle_seconds;
};

using Handler = std::function<void(Exchange&)>;

// HTTP/1.1 with one client.
class Connection {
 public:
  // What a listener's connections have in common.
  struct Shared {
    Limits limits;
    Socket alarm;  // Can be read once it is stopping.
    Budget bodies;
    std::atomic<bool> is_stopping = false;
  };

  Connection(Socket socket, Shared& shared) : socket_(std::move(socket)), shared_(shared) {}

  // Until the client leaves or falls silent, or the server stops.
  void serve(const Handler& handler);
  // From another thread: cancels the work that nobody wants any more.
  void watch();
  // Replies 503, and reads no request.
  void turn_away(double linger_seconds);

 private:
  class Turn;

  Socket socket_;
  Shared& shared_;
  std::string unread_;
  std::atomic<bool> is_broken_ = false;
  std::mutex mutex_;
  std::function<void()> cancel_;
};

}  // namespace linnet::server
