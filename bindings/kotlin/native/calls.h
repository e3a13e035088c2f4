#pragma once

// Each does what the C function of a like name does.

#include "registry.h"

namespace linnet::bridge {

Handler create_engine, engine_status, describe_engine, report_heat, pause_engine, release_memory,
    set_governor, add_profile;
Handler open_model, open_adapter, fit, embed, tune;
Handler create_session, describe_session, generate, cancel_session, save_session, restore_session;

// A request's "settings", with the handles that they point to.
struct SessionRequest {
  static Result<SessionRequest> of(const Json& request);

  linnet_session_options options = {.size = sizeof options};
  std::shared_ptr<linnet_model> draft;
  std::shared_ptr<linnet_adapter> adapter;
};

Json json_of_memory(const linnet_memory_use& use);

}  // namespace linnet::bridge
