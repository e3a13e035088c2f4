#include "store/http.h"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/ascii.h"
#include "store/system.h"

namespace linnet {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kMaxRedirects = 10;
constexpr int kTickMilliseconds = 50;
constexpr size_t kMaxIgnoredBytes = 65536;

// "scheme://host:port", which unlike a URL holds no password or signature and so may be shown.
// Empty for anything but HTTP and HTTPS.
std::string origin_of(const std::string& url) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl_url(), curl_url_cleanup);
  if (!parsed || curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) return {};
  const auto part = [&](CURLUPart which) {
    char* text = nullptr;
    curl_url_get(parsed.get(), which, &text, CURLU_NO_DEFAULT_PORT);
    std::string copy = text ? text : "";
    curl_free(text);
    return copy;
  };
  const std::string scheme = part(CURLUPART_SCHEME), port = part(CURLUPART_PORT);
  if (scheme != "http" && scheme != "https") return {};
  return concat(scheme, "://", part(CURLUPART_HOST), port.empty() ? "" : ":", port);
}

struct Transfer {
  CURL* easy;
  const HttpRequest& request;
  HttpReply reply;
  Status outcome;  // Of the request's callbacks.
  size_t ignored_bytes = 0;
  Clock::time_point last_heard = Clock::now();
};

size_t receive_header(char* data, size_t, size_t size, void* context) {
  Transfer& transfer = *static_cast<Transfer*>(context);
  transfer.last_heard = Clock::now();
  const std::string_view line(data, size);
  if (line.starts_with("HTTP/")) {
    transfer.reply = {};
  } else if (const size_t colon = line.find(':'); colon != line.npos) {
    transfer.reply.headers[in_lower_case(line.substr(0, colon))] =
        without_outer_space(line.substr(colon + 1));
  }
  curl_easy_getinfo(transfer.easy, CURLINFO_RESPONSE_CODE, &transfer.reply.status);
  return size;
}

size_t receive_body(char* data, size_t, size_t size, void* context) {
  Transfer& transfer = *static_cast<Transfer*>(context);
  if (transfer.reply.status != 200 && transfer.reply.status != 206) {
    transfer.ignored_bytes += size;
    return transfer.ignored_bytes > kMaxIgnoredBytes ? 0 : size;
  }
  transfer.outcome = transfer.request.on_body(transfer.reply, bytes_of(std::string_view(data, size)));
  transfer.last_heard = Clock::now();
  return transfer.outcome.ok() ? size : 0;
}

// The curl program reads these variables, but its library does not.
void use_certificates_from_environment(CURL* easy) {
  std::string bundle = environment_variable("CURL_CA_BUNDLE");
  if (bundle.empty()) bundle = environment_variable("SSL_CERT_FILE");
  if (!bundle.empty()) {
    curl_easy_setopt(easy, CURLOPT_CAINFO, bundle.c_str());
    curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, bundle.c_str());
  }
  if (const std::string folder = environment_variable("SSL_CERT_DIR"); !folder.empty()) {
    curl_easy_setopt(easy, CURLOPT_CAPATH, folder.c_str());
  }
}

// curl_easy_perform would call back only once a second on a silent connection, too seldom for cancelling.
CURLcode run(CURLM* multi, Transfer& transfer, std::chrono::milliseconds stall_limit) {
  while (true) {
    if (transfer.request.on_tick) transfer.outcome = transfer.request.on_tick();
    if (!transfer.outcome.ok()) return CURLE_ABORTED_BY_CALLBACK;
    int count = 0;
    if (curl_multi_perform(multi, &count) != CURLM_OK) return CURLE_FAILED_INIT;
    if (const CURLMsg* done = curl_multi_info_read(multi, &count)) return done->data.result;
    if (Clock::now() - transfer.last_heard > stall_limit) return CURLE_OPERATION_TIMEDOUT;
    if (curl_multi_poll(multi, nullptr, 0, kTickMilliseconds, nullptr) != CURLM_OK) return CURLE_FAILED_INIT;
  }
}

Error explain(CURLcode code, std::string_view origin, std::string_view detail, bool ever_answered) {
  if (detail.empty()) detail = curl_easy_strerror(code);
  switch (code) {
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_OPERATION_TIMEDOUT:
      return fail(ever_answered ? ErrorCode::kBusy : ErrorCode::kIo, "no answer from ", origin, " (", detail,
                  "); check the network connection and any proxy settings");
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
      return fail(ErrorCode::kIo, "cannot verify the certificate of ", origin, " (", detail,
                  "); SSL_CERT_FILE or CURL_CA_BUNDLE can name the authorities to trust");
    case CURLE_PARTIAL_FILE:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
      return fail(ErrorCode::kBusy, "the connection to ", origin, " broke (", detail, ')');
    default: return fail(ErrorCode::kIo, "the request to ", origin, " failed (", detail, ')');
  }
}

constexpr std::chrono::minutes kLongestWait{5};

// Hugging Face gives it as "t=" in RateLimit.
std::chrono::seconds wait_asked_by(const HttpReply& reply) {
  std::string_view text = reply.header("retry-after");
  const std::string_view limit = reply.status == 429 ? reply.header("ratelimit") : "";
  if (const size_t at = limit.find(";t="); text.empty() && at != limit.npos) text = limit.substr(at + 3);
  uint32_t seconds = 0;
  std::from_chars(std::to_address(text.begin()), std::to_address(text.end()), seconds);
  return std::chrono::seconds(seconds);
}

}  // namespace

std::string_view HttpReply::header(std::string_view name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? std::string_view() : found->second;
}

Result<HttpClient> HttpClient::create(HttpSettings settings) {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  Handle multi(started == CURLE_OK ? curl_multi_init() : nullptr,
               [](void* handle) { curl_multi_cleanup(handle); });
  if (!multi) return fail(ErrorCode::kInternal, "cannot start libcurl");
  settings.endpoint.erase(settings.endpoint.find_last_not_of('/') + 1);
  std::string origin = origin_of(settings.endpoint);
  if (origin.empty())
    return fail(ErrorCode::kInvalidArgument, "the endpoint is not an http:// or https:// address");
  if (std::ranges::any_of(settings.token, [](uint8_t byte) { return byte <= ' ' || byte > '~'; })) {
    return fail(ErrorCode::kInvalidArgument, "the token holds a space or an unprintable character");
  }
  return HttpClient(std::move(settings), std::move(origin), std::move(multi));
}

Result<HttpReply> HttpClient::send(const HttpRequest& request) {
  std::string url = settings_.endpoint + request.path, origin = origin_;
  decltype(HttpReply::headers) kept;
  asked_wait_ = {};
  for (int hop = 0; hop <= kMaxRedirects; ++hop) {
    LINNET_ASSIGN(HttpReply reply, exchange(url, origin, request));
    for (const auto& [name, value] : reply.headers) {
      if (name.starts_with("x-")) kept.emplace(name, value);
    }
    for (const auto& [name, value] : kept) reply.headers[name] = value;
    if (reply.status == 408 || reply.status == 429 || reply.status >= 500) {
      asked_wait_ = wait_asked_by(reply);
      if (asked_wait_ > kLongestWait)
        return fail(ErrorCode::kIo, origin, " limits the rate of requests; try again in ",
                    asked_wait_.count() / 60, " minutes");
      return fail(ErrorCode::kBusy, origin, " is busy or out of order (HTTP ", reply.status, ')');
    }
    url = reply.header("location");
    if (url.empty() || reply.headers.contains(request.final_header)) return reply;
    std::string next = origin_of(url);
    if (next.empty() || (origin.starts_with("https:") && !next.starts_with("https:"))) {
      return fail(ErrorCode::kIo, origin, " redirects to an address that is not secure HTTP");
    }
    origin = std::move(next);
  }
  return fail(ErrorCode::kIo, origin_, " redirects more than ", kMaxRedirects, " times");
}

Result<HttpReply> HttpClient::exchange(const std::string& url, const std::string& origin,
                                       const HttpRequest& request) {
  std::array<char, CURL_ERROR_SIZE> detail{};
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> authorization(
      origin == origin_ && !settings_.token.empty()
          ? curl_slist_append(nullptr, concat("Authorization: Bearer ", settings_.token).c_str())
          : nullptr,
      curl_slist_free_all);
  const Handle handle(curl_easy_init(), curl_easy_cleanup);
  CURL* easy = handle.get();
  if (!easy) return fail(ErrorCode::kInternal, "cannot start libcurl");
  Transfer transfer{.easy = easy, .request = request};
  curl_easy_setopt(easy, CURLOPT_URL, url.c_str());
  curl_easy_setopt(easy, CURLOPT_NOBODY, request.on_body ? 0L : 1L);
  curl_easy_setopt(easy, CURLOPT_HTTPHEADER, authorization.get());
  curl_easy_setopt(easy, CURLOPT_USERAGENT, "linnet");
  curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, 256L * 1024);
  curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, detail.data());
  curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, receive_header);
  curl_easy_setopt(easy, CURLOPT_HEADERDATA, &transfer);
  curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, receive_body);
  curl_easy_setopt(easy, CURLOPT_WRITEDATA, &transfer);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
  curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);  // Cancelling does not wait for a stuck name look-up.
#endif
  if (request.first_byte != 0) curl_easy_setopt(easy, CURLOPT_RANGE, concat(request.first_byte, '-').c_str());
  if (settings_.skips_proxy) curl_easy_setopt(easy, CURLOPT_NOPROXY, "*");
  use_certificates_from_environment(easy);

  if (curl_multi_add_handle(multi_.get(), easy) != CURLM_OK)
    return fail(ErrorCode::kInternal, "cannot start libcurl");
  const CURLcode code = run(multi_.get(), transfer, settings_.stall_limit);
  curl_multi_remove_handle(multi_.get(), easy);
  ever_answered_ |= transfer.reply.status != 0;
  LINNET_TRY(transfer.outcome);
  if (code != CURLE_OK && transfer.ignored_bytes <= kMaxIgnoredBytes) {
    return explain(code, origin, detail.data(), ever_answered_);
  }
  char* target = nullptr;
  curl_easy_getinfo(easy, CURLINFO_REDIRECT_URL, &target);
  transfer.reply.headers["location"] = target ? target : "";
  return std::move(transfer.reply);
}

}  // namespace linnet
