#pragma once

#include <map>

#include "backends/onnx/graph.h"

namespace linnet::onnx {

enum class Provider { kQnn, kCoreMl, kCpu };

struct NpuSettings {
  // From {"provider", "plugin", "form", "options"}, each of which may be left out, as may all the text.
  static Result<NpuSettings> parse(std::string_view text);

  const char* provider_name() const;
  const char* form_name() const;

  Provider provider;
  Form form;
  std::string plugin;                          // The provider's library, if it is not built in.
  std::map<std::string, std::string> options;  // The provider's own.
};

}  // namespace linnet::onnx
