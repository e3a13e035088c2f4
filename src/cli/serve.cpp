#include <charconv>
#include <csignal>

#include "base/json.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/runtime.h"
#include "cli/table.h"
#include "platform/memory.h"
#include "server/listener.h"
#include "server/server.h"
#include "server/times.h"
#include "store/download.h"
#include "store/system.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace linnet::cli {
namespace {

struct ServerAddress {
  std::string host = "127.0.0.1", api_key;
  uint16_t port = 11434;
};

// LINNET_HOST and --host are HOST, HOST:PORT or [IPV6]:PORT, perhaps after "http://".
Result<ServerAddress> address_of(const AddressOptions& options) {
  ServerAddress address = {.api_key = options.api_key.empty() ? environment_variable("LINNET_API_KEY")
                                                              : options.api_key};
  const std::string given = options.host.empty() ? environment_variable("LINNET_HOST") : options.host;
  const auto [host, port] =
      server::split_authority(std::string_view(given).substr(given.starts_with("http://") ? 7 : 0));
  if (!host.empty()) address.host = host;
  const char* end = std::to_address(port.end());
  const auto read = std::from_chars(std::to_address(port.begin()), end, address.port);
  if (!port.empty() && (read.ec != std::errc() || read.ptr != end))
    return fail(ErrorCode::kInvalidArgument, '"', given, "\" has no valid port");
  address.port = options.port.value_or(address.port);
  return address;
}

std::atomic<server::Listener*> listener_to_stop = nullptr;
std::atomic<int> stopping_signal = 0;

void stop_serving(int signal) {
  stopping_signal = signal;
  if (server::Listener* listener = listener_to_stop) listener->stop();
}

// Otherwise each connection's thread keeps what its largest request took.
void keep_the_heap_small() {
#ifdef __GLIBC__
  mallopt(M_ARENA_MAX, 2);
  mallopt(M_MMAP_THRESHOLD, 256 << 10);
#endif
}

}  // namespace

Status execute(const ServeOptions& options) {
  keep_the_heap_small();
  LINNET_ASSIGN(const ServerAddress address, address_of(options.address));
  LINNET_ASSIGN(const double keep_alive, within("--keep-alive", parse_duration(options.keep_alive)));
  LINNET_ASSIGN(const server::SocketAddress place, server::SocketAddress::of(address.host));
  if (!place.is_loopback() && address.api_key.empty()) {
    return fail(ErrorCode::kInvalidArgument, "other machines can reach ", address.host,
                ", so it needs --api-key or LINNET_API_KEY");
  }
  LINNET_ASSIGN(const Home home, Home::locate());
  RuntimeOptions runtime = options.runtime;
  runtime.memory = runtime.memory.value_or(available_memory() / 5 * 4);
  const server::Limits limits = server::Limits::within(*runtime.memory, options.idle_seconds);
  runtime.reserved_bytes = limits.memory_bytes();
  LINNET_ASSIGN(const EngineHandle engine, create_engine(runtime));
  // It has a little less, which leaves room for grammars and for the other threads.
  runtime.reserved_bytes += std::min<uint64_t>(*runtime.memory / 16, 64 << 20);
  runtime.threads = runtime.decode_threads = 1;
  LINNET_ASSIGN(const EngineHandle planner, create_engine(runtime));

  server::Server server({.home = home,
                         .pool = {engine.get(), planner.get(), session_settings(options.runtime),
                                  options.parallel, options.queue, keep_alive},
                         .guard = {address.api_key, options.allowed_hosts, options.allowed_origins},
                         .is_lenient = options.is_lenient,
                         .log = [](std::string_view line) { tell(line); }});
  LINNET_ASSIGN(const auto listener, server::Listener::open(address.host, address.port, limits));
  listener_to_stop = listener.get();
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, stop_serving);
  tell("listening on ", server::url_of(address.host, listener->port()), ", within ",
       format_bytes(*runtime.memory));
  listener->run([&](server::Exchange& exchange) { server.handle(exchange); }, [&] { server.tidy(); });
  listener_to_stop = nullptr;
  if (stopping_signal == SIGINT) return fail(ErrorCode::kCancelled, "interrupted");
  return {};
}

Status execute(const PsOptions& options) {
  LINNET_ASSIGN(const ServerAddress address, address_of(options.address));
  const std::string url =
      server::url_of(address.host == "0.0.0.0" ? "127.0.0.1" : address.host, address.port);
  LINNET_ASSIGN(HttpClient client,
                HttpClient::create({.endpoint = url, .token = address.api_key, .skips_proxy = true}));
  const auto answer = fetch_text(client, "/api/ps", {}, "");
  if (!answer.ok()) return fail(ErrorCode::kIo, "no server answers at ", url, "; `linnet serve` starts one");
  if (const long status = answer->first.status; status != 200)
    return fail(ErrorCode::kIo, url, " refused (HTTP ", status, ')',
                status == 401 ? "; give its key in LINNET_API_KEY" : "");
  LINNET_ASSIGN(const Json report, within(url, parse_json(answer->second)));
  if (options.json) return print_json(report);
  std::vector<std::vector<std::string>> rows = {{"NAME", "ID", "SIZE", "CONTEXT", "UNTIL"}};
  const Json* models = find_member(report, "models");
  for (const Json& model : models ? *models : Json()) {
    const double left = server::seconds_until(model.value("expires_at", ""));
    rows.push_back({model.value("name", ""), model.value("digest", "").substr(0, 12),
                    format_bytes(model.value("size", uint64_t{0})), concat(model.value("context_length", 0)),
                    left > server::kForeverSeconds / 2 ? "forever" : rough_duration(left) + " from now"});
  }
  return print(table_text(rows));
}

}  // namespace linnet::cli
