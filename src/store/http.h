#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/bytes.h"
#include "base/result.h"

namespace linnet {

struct HttpSettings {
  std::string endpoint;  // The base of every request's path.
  std::string token;     // Sent only to the endpoint's own scheme, host and port. May be empty.
  std::chrono::milliseconds stall_limit{30'000};
  std::chrono::milliseconds retry_delay{250};  // Doubles with each failure in a row.
  bool skips_proxy = false;
};

struct HttpReply {
  long status = 0;
  // Names are in lower case. The "x-" headers of redirects are kept, and the first to come wins.
  std::map<std::string, std::string, std::less<>> headers;

  // Empty when absent.
  std::string_view header(std::string_view name) const;
};

struct HttpRequest {
  std::string path;
  uint64_t first_byte = 0;
  // Gets the body of a 200 or 206 in pieces. Without it, the request is a HEAD.
  std::function<Status(const HttpReply&, Bytes)> on_body;
  // Called at least ten times a second. An error ends the request.
  std::function<Status()> on_tick;
  // If set, a redirect that brings this header is the answer, and is not followed.
  std::string_view final_header;
};

// Follows redirects and keeps connections open. Proxies and certificates are taken from the environment.
// One caller at a time.
class HttpClient {
 public:
  static Result<HttpClient> create(HttpSettings settings);

  const HttpSettings& settings() const { return settings_; }
  // A failure that another try may cure, such as a dropped connection or a 503, is kBusy.
  Result<HttpReply> send(const HttpRequest& request);
  // How long the server last asked to be left alone.
  std::chrono::seconds asked_wait() const { return asked_wait_; }

 private:
  using Handle = std::unique_ptr<void, void (*)(void*)>;

  HttpClient(HttpSettings settings, std::string origin, Handle multi)
      : settings_(std::move(settings)), origin_(std::move(origin)), multi_(std::move(multi)) {}
  // One exchange. The target of a redirect comes back, absolute, in the header "location".
  Result<HttpReply> exchange(const std::string& url, const std::string& origin, const HttpRequest& request);

  HttpSettings settings_;
  std::string origin_;
  Handle multi_;
  std::chrono::seconds asked_wait_{0};
  bool ever_answered_ = false;  // Until then, silence means that there is no network and retries are futile.
};

}  // namespace linnet
