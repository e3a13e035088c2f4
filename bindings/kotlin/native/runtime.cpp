#include "calls.h"

namespace linnet::bridge {
namespace {

Result<Json> close_handle(const Json& request) {
  LINNET_ASSIGN(const uint64_t number, member<uint64_t>(request, "handle"));
  forget(number);
  return Json();
}

constexpr std::pair<std::string_view, Handler*> kCalls[] = {{"create_engine", create_engine},
                                                            {"engine_status", engine_status},
                                                            {"describe_engine", describe_engine},
                                                            {"report_heat", report_heat},
                                                            {"pause", pause_engine},
                                                            {"release_memory", release_memory},
                                                            {"set_governor", set_governor},
                                                            {"add_profile", add_profile},
                                                            {"open_model", open_model},
                                                            {"open_adapter", open_adapter},
                                                            {"fit", fit},
                                                            {"embed", embed},
                                                            {"tune", tune},
                                                            {"create_session", create_session},
                                                            {"describe_session", describe_session},
                                                            {"generate", generate},
                                                            {"cancel", cancel_session},
                                                            {"save", save_session},
                                                            {"restore", restore_session},
                                                            {"close", close_handle}};

Result<Json> dispatch(const Json& request) {
  LINNET_ASSIGN(const std::string wanted, member<std::string>(request, "call"));
  for (const auto& [name, handler] : kCalls) {
    if (name == wanted) return handler(request);
  }
  return fail(ErrorCode::kInternal, "the native library has no call \"", wanted, '"');
}

}  // namespace
}  // namespace linnet::bridge

void linnet_bridge_run(const void* request, size_t length, linnet_bridge_listener listener, void* user) {
  linnet::bridge::serve(linnet::bridge::dispatch, request, length, listener, user);
}
