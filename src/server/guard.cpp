#include "server/guard.h"

#include <sodium.h>
#include <unistd.h>

#include "base/ascii.h"
#include "format/signing.h"
#include "server/address.h"

namespace linnet::server {
namespace {

// No web page can have these. They are desktop and phone apps' own.
constexpr std::array kAppSchemes = {"app", "file", "tauri", "capacitor", "vscode-webview", "vscode-file"};

bool is_listed(const std::vector<std::string>& list, std::string_view wanted) {
  return std::ranges::any_of(list, [&](const std::string& one) {
    return one == "*" || in_lower_case(one) == wanted || in_lower_case(one) == concat(wanted, '/');
  });
}

bool names_loopback(std::string_view host) {
  const Result<SocketAddress> address = SocketAddress::of(host);
  return address.ok() ? address->is_loopback() : host.ends_with(".localhost");
}

std::string own_host_name() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? in_lower_case(name.data()) : "localhost";
}

}  // namespace

Status Guard::check_host(std::string_view host_header) const {
  const std::string host = in_lower_case(split_authority(host_header).host);
  // Nobody on the internet can make one of these lead here.
  const bool is_private = names_loopback(host) || host.ends_with(".local") || host.ends_with(".internal");
  if (is_private || SocketAddress::of(host).ok() || host == own_host_name() || is_listed(hosts, host))
    return {};
  return fail(ErrorCode::kUntrusted, "the host \"", host,
              "\" is not this server's; --allow-host would make it so");
}

Status Guard::check_origin(std::string_view origin, std::string_view host_header) const {
  const std::string lower = in_lower_case(origin);
  if (is_listed(origins, lower)) return {};
  if (const size_t end = lower.find("://"); end != lower.npos) {
    const std::string scheme = lower.substr(0, end), authority = lower.substr(end + 3);
    if (std::ranges::count(kAppSchemes, scheme) > 0 || authority == in_lower_case(host_header) ||
        names_loopback(split_authority(authority).host))
      return {};
  }
  return fail(ErrorCode::kUntrusted, "pages from \"", origin,
              "\" may not use this server; --allow-origin would let them");
}

Status Guard::check_key(std::string_view authorization) const {
  constexpr std::string_view kScheme = "bearer ";
  if (api_key.empty()) return {};
  if (!in_lower_case(authorization).starts_with(kScheme))
    return fail(ErrorCode::kUntrusted, "this server needs its API key, as \"Authorization: Bearer KEY\"");
  // The time that this takes tells nothing of the key.
  const Digest given = digest_of({bytes_of(without_outer_space(authorization.substr(kScheme.size())))}),
               wanted = digest_of({bytes_of(api_key)});
  if (sodium_memcmp(given.data(), wanted.data(), given.size()) == 0) return {};
  return fail(ErrorCode::kUntrusted, "the API key is wrong");
}

}  // namespace linnet::server
