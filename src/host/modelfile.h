#pragma once

#include "base/json.h"
#include "client/message.h"
#include "store/catalog.h"

namespace linnet::host {

using namespace client;

// Ollama's description of a model that is made from another.
struct Modelfile {
  // Errors name the line.
  static Result<Modelfile> parse(std::string_view text);

  // What it leaves out stays as in `base`.
  Result<Recipe> applied_to(Recipe base) const;

  std::string from, adapter;
  std::optional<std::string> system, licence;
  Json parameters = Json::object();
  std::vector<Message> messages;
};

// A Modelfile that makes the same model again.
Result<std::string> modelfile_text(const Installed& model);
// A line for each, as `ollama show` reads them.
Result<std::string> parameters_text(const Recipe& recipe, std::string_view line_start = "");

}  // namespace linnet::host
