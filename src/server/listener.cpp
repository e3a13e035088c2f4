#include "server/listener.h"

#include <future>
#include <list>

#include "platform/clock.h"

namespace linnet::server {
namespace {

constexpr double kWatchSeconds = 0.025, kRestSeconds = 1;

struct Visitor {
  Visitor(Socket socket, Connection::Shared& shared) : connection(std::move(socket), shared) {}

  Connection connection;
  std::future<void> thread;
};

}  // namespace

Result<std::unique_ptr<Listener>> Listener::open(std::string_view host, uint16_t port, const Limits& limits) {
  LINNET_ASSIGN(Socket door, Socket::listen_on(host, port));
  LINNET_ASSIGN(auto bell, Socket::pair());
  return std::make_unique<Listener>(std::move(door), std::move(bell), limits);
}

Listener::Listener(Socket door, std::pair<Socket, Socket> bell, const Limits& limits)
    : door_(std::move(door)),
      bell_(std::move(bell.first)),
      shared_{limits, std::move(bell.second), {limits.all_body_bytes(), 0}} {}

void Listener::run(const Handler& handler, const std::function<void()>& tick) {
  std::list<Visitor> visitors;
  while (!shared_.is_stopping || !visitors.empty()) {
    if (shared_.is_stopping) sleep_seconds(kWatchSeconds);
    std::optional<Socket> socket =
        door_.accept(visitors.empty() ? kRestSeconds : kWatchSeconds, shared_.alarm);
    std::erase_if(visitors, [](const Visitor& one) {
      return one.thread.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    for (Visitor& visitor : visitors) visitor.connection.watch();
    tick();
    if (!socket) continue;
    Visitor& visitor = visitors.emplace_back(*std::move(socket), shared_);
    const auto start = [&] {
      try {
        visitor.thread =
            std::async(std::launch::async, &Connection::serve, &visitor.connection, std::cref(handler));
        return true;
      } catch (const std::system_error&) {
        return false;
      }
    };
    if (visitors.size() <= Limits::kConnections && start()) continue;
    visitor.connection.turn_away(kWatchSeconds);
    visitors.pop_back();
  }
}

void Listener::stop() {
  shared_.is_stopping = true;
  bell_.ring();
}

}  // namespace linnet::server
