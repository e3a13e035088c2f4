#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "environment.h"

namespace linnet::testing {

// Byte i is i % 251. The hash is from Python's hashlib.
std::string sample_weights();
inline constexpr char kSampleSha256[] = "3c65ea93424a9c362fec0e3a69ea36031e8a358441479dd665cc6110eabe7b08";

struct MockRequest {
  std::string method, path, authorization;
  size_t first_byte = 0;
};

struct MockReply {
  int status = 200;
  std::string headers;  // Each line ends in CRLF. Content-Length is added.
  std::string body;
  size_t send_only = std::string::npos;  // Of the body's bytes.
  bool stall = false;                    // Then stay silent until the client leaves.
};

// A 200, or a 206 if the request has a range.
MockReply ranged_reply(const MockRequest& request, const std::string& contents);

// An HTTP server on 127.0.0.1 that answers one request per connection, on its own thread.
class MockServer {
 public:
  using Handler = std::function<MockReply(const MockRequest&)>;

  // With no handler it holds its port but refuses connections.
  explicit MockServer(Handler handler);
  ~MockServer();

  const std::string& url() const { return url_; }
  std::vector<MockRequest> requests() const;

 private:
  void answer(int connection);

  ScopedVariable no_proxy_{"no_proxy", "127.0.0.1"};
  Handler handler_;
  int listener_;
  std::string url_;
  mutable std::mutex mutex_;
  std::vector<MockRequest> requests_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace linnet::testing
