#include "server/connection.h"

#include <fmt/core.h>

#include <boost/beast/core/buffers_to_string.hpp>
#include <boost/beast/http/fields.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "platform/clock.h"

namespace linnet::server {
namespace {

namespace http = boost::beast::http;

constexpr double kLingerSeconds = 1;
// A body may take this many idle times in all, however it trickles.
constexpr double kIdleTimesForBody = 4;

// Once it is parsed and read, a value of JSON takes as much as this many bytes of text do.
uint64_t weight_of(std::string_view json) {
  constexpr uint64_t kPerValue = 12;
  return json.size() + kPerValue * std::ranges::count_if(json, [](char mark) {
                         return mark == ',' || mark == '[' || mark == '{';
                       });
}

}  // namespace

Limits Limits::within(uint64_t budget, double idle_seconds) {
  return {std::clamp<uint64_t>(budget / 512, 256 << 10, 8 << 20), idle_seconds};
}

uint64_t Limits::memory_bytes() const {
  constexpr uint64_t kPerConnection = 128 << 10;
  constexpr uint64_t kPerBodyByte = 24;  // Parsed, rendered and tokenised.
  return kConnections * kPerConnection + all_body_bytes() * kPerBodyByte;
}

class Connection::Turn final : public Exchange {
 public:
  explicit Turn(Connection& connection) : own_(connection), limits_(connection.shared_.limits) {
    parser_.header_limit(Limits::kHeaderBytes);
    parser_.body_limit(UINT64_MAX);  // read_body() checks, once the route is known.
  }

  // False if there is no request to handle.
  bool read_head() {
    const Stopwatch clock;
    while (!parser_.is_header_done()) {
      const boost::beast::error_code problem = parse_some();
      if (problem == http::error::need_more && receive(limits_.idle_seconds - clock.seconds())) continue;
      if (problem == http::error::header_limit) {
        refuse(431, concat("the headers are past the limit of ", format_bytes(Limits::kHeaderBytes)));
      } else if (problem == http::error::need_more) {
        if (parser_.got_some() && !own_.shared_.is_stopping) refuse(408, "the request stopped coming");
      } else if (problem) {
        refuse(400, concat("this is not HTTP: ", problem.message()));
      }
      if (problem) return false;
    }
    return true;
  }

  // `reason` needs no escapes.
  void refuse(int status, std::string_view reason) {
    send(status, "application/json", concat(R"({"error":")", reason, "\"}"));
  }

  // Whether another request may follow.
  bool finish() {
    if (is_chunked_) write("0\r\n\r\n");
    return stays_open_ && !own_.is_broken_;
  }

  std::string_view method() const override { return parser_.get().method_string(); }

  std::string_view path() const override {
    const std::string_view target = parser_.get().target();
    return target.substr(0, target.find('?'));
  }

  std::optional<std::string_view> header(std::string_view name) const override {
    const auto found = parser_.get().find(name);
    if (found == parser_.get().end()) return std::nullopt;
    return std::string_view(found->value());
  }

  Result<std::string> read_body() override {
    const Error too_long =
        fail(ErrorCode::kLimit, "the request's body is past the limit of ", format_bytes(limits_.body_bytes));
    if (parser_.content_length().value_or(0) > limits_.body_bytes) return too_long;
    if (boost::beast::iequals(header("Expect").value_or(""), "100-continue"))
      write("HTTP/1.1 100 Continue\r\n\r\n");
    std::string& body = parser_.get().body();
    const Stopwatch clock;
    for (size_t weighed = 0; !parser_.is_done();) {
      const boost::beast::error_code problem = parse_some();
      if (body.size() > limits_.body_bytes || own_.unread_.size() > 2 * Limits::kHeaderBytes) return too_long;
      if (problem && problem != http::error::need_more)
        return fail(ErrorCode::kMalformed, "the request's body: ", problem.message());
      if (body.size() > weighed) {
        const uint64_t weight =
            room_.bytes() + weight_of(std::string_view(body).substr(std::exchange(weighed, body.size())));
        if (weight > limits_.all_body_bytes())
          return fail(ErrorCode::kLimit, "the request's body has too many values");
        room_ = {};
        std::optional<Budget::Claim> room = own_.shared_.bodies.claim(weight);
        if (!room) return fail(ErrorCode::kBusy, "the server is busy with other long requests; try again");
        room_ = *std::move(room);
      }
      if (problem && !receive(std::min(limits_.idle_seconds,
                                       kIdleTimesForBody * limits_.idle_seconds - clock.seconds())))
        return fail(ErrorCode::kTruncated, "the request's body stopped coming");
    }
    return std::move(body);
  }

  void add_header(std::string_view name, std::string_view value) override { reply_.set(name, value); }

  void send(int status, std::string_view type, std::string_view body) override {
    if (status != 204) reply_.set(http::field::content_length, concat(body.size()));
    write(concat(begin(status, type, true), method() == "HEAD" ? "" : body));
  }

  bool stream(std::string_view type, std::string_view piece) override {
    std::string bytes;
    if (status_ == 0) {
      is_chunked_ = parser_.get().version() >= 11;
      if (is_chunked_) reply_.set(http::field::transfer_encoding, "chunked");
      bytes = begin(200, type, is_chunked_);
    }
    if (!piece.empty())
      bytes += is_chunked_ ? fmt::format("{:x}\r\n{}\r\n", piece.size(), piece) : std::string(piece);
    write(bytes);
    return !own_.is_broken_ && !own_.shared_.is_stopping;
  }

  int status() const override { return status_; }

  Status still_wanted() const override {
    if (own_.shared_.is_stopping) return fail(ErrorCode::kCancelled, "the server is stopping");
    if (own_.is_broken_ || own_.socket_.has_peer_left())
      return fail(ErrorCode::kCancelled, "the client has left");
    return {};
  }

  void when_unwanted(std::function<void()> cancel) override {
    const std::scoped_lock lock(own_.mutex_);
    own_.cancel_ = std::move(cancel);
  }

 private:
  boost::beast::error_code parse_some() {
    if (own_.unread_.empty()) return http::error::need_more;
    boost::beast::error_code problem;
    own_.unread_.erase(0, parser_.put(boost::asio::buffer(own_.unread_), problem));
    return problem;
  }

  bool receive(double seconds) { return own_.socket_.receive(own_.unread_, seconds, own_.shared_.alarm); }

  void write(std::string_view bytes) {
    if (!own_.is_broken_ && !own_.socket_.send(bytes, limits_.idle_seconds, own_.shared_.alarm))
      own_.is_broken_ = true;
  }

  std::string begin(int status, std::string_view type, bool has_known_end) {
    status_ = status;
    stays_open_ = has_known_end && parser_.is_done() && parser_.keep_alive() && !own_.shared_.is_stopping;
    reply_.set(http::field::connection, stays_open_ ? "keep-alive" : "close");
    if (!type.empty()) reply_.set(http::field::content_type, type);

    return boost::beast::buffers_to_string(http::fields::writer(reply_, 11, status).get());
  }

  Connection& own_;
  const Limits& limits_;
  http::request_parser<http::string_body> parser_;
  Budget::Claim room_;
  http::fields reply_;
  int status_ = 0;
  bool is_chunked_ = false, stays_open_ = false;
};

void Connection::serve(const Handler& handler) {
  for (bool goes_on = true; goes_on;) {
    Turn turn(*this);
    if (turn.read_head()) handler(turn);
    if (turn.status() == 0) return;
    goes_on = turn.finish();
  }
  socket_.linger(kLingerSeconds, shared_.alarm);
}

void Connection::watch() {
  const std::scoped_lock lock(mutex_);
  if (cancel_ && (shared_.is_stopping || is_broken_ || socket_.has_peer_left())) cancel_();
}

void Connection::turn_away(double linger_seconds) {
  Turn(*this).refuse(503, "the server has too many connections; try again");
  socket_.linger(linger_seconds, shared_.alarm);
}

}  // namespace linnet::server
