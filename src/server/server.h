#pragma once

#include <memory>

#include "server/guard.h"
#include "server/pool.h"

namespace linnet::server {

struct Service;

// Checks a request, hands it to its route, and words any error as the client expects it. Thread-safe.
class Server {
 public:
  struct Options {
    Home home;
    Pool::Options pool;
    Guard guard;
    bool is_lenient = false;                    // For schemas and tools.
    std::function<void(std::string_view)> log;  // Gets no text of any client's.
  };

  explicit Server(Options options);
  ~Server();

  void handle(Exchange& exchange);
  void tidy();

 private:
  Options options_;
  std::unique_ptr<Service> service_;
};

}  // namespace linnet::server
