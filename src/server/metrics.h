#pragma once

#include <map>
#include <mutex>

#include "server/pool.h"

namespace linnet::server {

// Thread-safe.
class Metrics {
 public:
  // `route` is one of ours, never a client's text.
  void count_request(std::string_view route, int status);
  void count_answer(const linnet_generate_result& result);
  // In Prometheus's text format.
  std::string text(linnet_engine* engine, const Pool::State& pool) const;

 private:
  mutable std::mutex mutex_;
  std::map<std::pair<std::string, int>, uint64_t> requests_;
  uint64_t prompt_tokens_ = 0, cached_tokens_ = 0, generated_tokens_ = 0, cancelled_ = 0;
  double prefill_seconds_ = 0, decode_seconds_ = 0;
};

}  // namespace linnet::server
