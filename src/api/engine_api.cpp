#include "api/handles.h"

using namespace linnet;

const char* linnet_version() {
  return LINNET_VERSION;
}

linnet_status linnet_engine_create(const linnet_engine_options* options, linnet_engine** engine,
                                   linnet_error* error) {
  return guarded(error, [&]() -> Status {
    LINNET_TRY(require_pointer(static_cast<void*>(engine), "engine"));
    *engine = nullptr;
    LINNET_ASSIGN(const auto given, read_struct(options, "linnet_engine_options"));
    EngineOptions wanted = {.threads = given.threads,
                            .kernels = given.kernels ? given.kernels : "",
                            .memory = given.memory,
                            .host_memory = given.host_memory,
                            .stream_weights = given.stream_weights};
    if (given.log) {
      wanted.log = [log = given.log, user = given.log_user](LogLevel level, std::string_view message) {
        log(user, level == LogLevel::kWarning ? LINNET_LOG_WARNING : LINNET_LOG_INFO, to_c(message));
      };
    }
    LINNET_ASSIGN(auto made, Engine::create(std::move(wanted)));
    *engine = new linnet_engine{std::move(made)};
    return {};
  });
}

void linnet_engine_close(linnet_engine* engine) {
  delete engine;
}

uint32_t linnet_engine_threads(const linnet_engine* engine) {
  return engine ? engine->engine->pool().threads() : 0;
}

const char* linnet_engine_kernels(const linnet_engine* engine) {
  return engine ? engine->engine->kernels().name : "";
}
