#include "mock_server.h"

#include <arpa/inet.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <sstream>
#include <stdexcept>

#include "base/strings.h"

namespace linnet::testing {

std::string sample_weights() {
  std::string bytes(300'000, '\0');
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<char>(i % 251);
  return bytes;
}

MockReply ranged_reply(const MockRequest& request, const std::string& contents) {
  if (request.first_byte == 0) return {.body = contents};
  return {206,
          concat("Content-Range: bytes ", request.first_byte, '-', contents.size() - 1, '/', contents.size(),
                 "\r\n"),
          contents.substr(request.first_byte)};
}

MockServer::MockServer(Handler handler)
    : handler_(std::move(handler)), listener_(socket(AF_INET, SOCK_STREAM, 0)) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t length = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(listener_, generic, length) != 0 || getsockname(listener_, generic, &length) != 0) {
    throw std::runtime_error("cannot bind a loopback port");
  }
  url_ = concat("http://127.0.0.1:", ntohs(address.sin_port));
  if (!handler_) return;
  listen(listener_, 16);
  thread_ = std::thread([this] {
    while (!stopping_) {
      if (pollfd waiting{listener_, POLLIN, 0}; poll(&waiting, 1, 5) <= 0) continue;
      const int connection = accept(listener_, nullptr, nullptr);
      answer(connection);
      close(connection);
    }
  });
}

MockServer::~MockServer() {
  stopping_ = true;
  if (thread_.joinable()) thread_.join();
  close(listener_);
}

std::vector<MockRequest> MockServer::requests() const {
  const std::lock_guard lock(mutex_);
  return requests_;
}

void MockServer::answer(int connection) {
  std::string head;
  char letter = 0;
  for (; !head.ends_with("\r\n\r\n"); head += letter) {
    if (read(connection, &letter, 1) != 1) return;
  }
  MockRequest request;
  std::istringstream lines(head);
  lines >> request.method >> request.path;
  for (std::string line; std::getline(lines >> std::ws, line, '\r');) {
    if (line.starts_with("Authorization: ")) request.authorization = line.substr(line.find(' ') + 1);
    if (line.starts_with("Range: bytes=")) request.first_byte = std::stoul(line.substr(line.find('=') + 1));
  }
  {
    const std::lock_guard lock(mutex_);
    requests_.push_back(request);
  }
  const MockReply reply = handler_(request);
  const std::string text = concat(
      "HTTP/1.1 ", reply.status, " Mock\r\nConnection: close\r\nContent-Length: ", reply.body.size(), "\r\n",
      reply.headers, "\r\n", request.method == "HEAD" ? "" : reply.body.substr(0, reply.send_only));
  send(connection, text.data(), text.size(), MSG_NOSIGNAL);
  if (reply.stall) recv(connection, &letter, 1, 0);
}

}  // namespace linnet::testing
