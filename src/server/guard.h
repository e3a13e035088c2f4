#pragma once

#include <vector>

#include "server/exchange.h"

namespace linnet::server {

// Who may ask. Any web page can make a browser send to loopback, or point its own name there.
struct Guard {
  Status check_host(std::string_view host_header) const;
  Status check_origin(std::string_view origin, std::string_view host_header) const;
  Status check_key(std::string_view authorization) const;

  std::string api_key;                      // Empty: none is needed.
  std::vector<std::string> hosts, origins;  // Beyond the usual ones. "*" is any.
};

}  // namespace linnet::server
