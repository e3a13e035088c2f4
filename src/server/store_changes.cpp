// The routes that change the store. They take names, and never a path or an address.

#include "host/modelfile.h"
#include "host/pull.h"
#include "server/wire.h"

namespace linnet::server {
namespace {

// Tells a stream how the work is going.
class StatusLines {
 public:
  explicit StatusLines(const Request& request)
      : request_(request), streams_(request.body["stream"].flag(true)) {}

  Result<Installed> pull(const std::string& name, bool updates) {
    if (is_address(name))
      return fail(ErrorCode::kInvalidArgument,
                  "the server pulls only from the hub; for an address, run `linnet pull` on its machine");
    std::unique_lock lock(request_.service.pulling, std::defer_lock);
    while (!lock.try_lock()) {
      LINNET_TRY(report(std::bind_front(&StatusLines::tell, this), {"waiting for another pull"}));
      sleep_seconds(kIntervalSeconds);
    }
    const auto warn = [&](std::string_view warning) { tell({concat("warning: ", warning)}); };
    return pull_from_hub(request_.service.home, name,
                         {.compiling = {.progress = std::bind_front(&StatusLines::tell, this), .warn = warn},
                          .updates = updates});
  }

  Status succeed() const {
    const Json line = {{"status", "success"}};
    if (!streams_) return request_.reply(line);
    request_.emit(line);
    return {};
  }

 private:
  static constexpr double kIntervalSeconds = 0.1;

  bool tell(const Progress& progress) {
    const bool is_news = progress.stage != stage_ || since_line_.seconds() >= kIntervalSeconds ||
                         (progress.total > 0 && progress.done == progress.total);
    if (streams_ && is_news) {
      stage_ = progress.stage, since_line_ = {};
      Json line = {{"status", stage_}};
      if (progress.total > 0) line.update({{"total", progress.total}, {"completed", progress.done}});
      // Clients draw a bar of bytes for each digest, and show it as the bar's name.
      if (progress.in_bytes) line["digest"] = stage_.substr(stage_.rfind(' ') + 1);
      request_.emit(line);
    }
    return request_.exchange.still_wanted().ok();
  }

  const Request& request_;
  const bool streams_;
  std::string stage_;
  Stopwatch since_line_;
};

Result<Modelfile> read_creation(const Fields& body) {
  for (const char* key : {"files", "adapters", "draft_files", "path", "remote_host"})
    body[key].refuse("the server takes no files; run `linnet create` on its machine");
  for (const char* key : {"template", "renderer", "parser"})
    body[key].refuse("Ollama's templates are not supported; the model's own is used");
  for (const char* key : {"quantize", "quantization"}) body[key].refuse("use `linnet pull --weights`");
  Modelfile recipe;
  if (const std::string text = body["modelfile"].text(); !text.empty()) {
    LINNET_ASSIGN(recipe, within("modelfile", Modelfile::parse(text)));
    if (!recipe.adapter.empty())
      body["modelfile"].reject("an ADAPTER is a path; run `linnet create` on the server's machine");
  }
  if (recipe.from.empty() || body["from"]) recipe.from = body["from"].required_text();
  if (body["system"]) recipe.system = body["system"].text();
  if (body["parameters"]) recipe.parameters = body["parameters"].json();
  for (const Fields& licence : body["license"].one_or_many())
    recipe.licence = recipe.licence ? concat(*recipe.licence, '\n', licence.text()) : licence.text();
  for (const Fields& message : body["messages"].list()) recipe.messages.push_back(read_message(message));
  return recipe;
}

}  // namespace

Status ollama_pull(const Request& request) {
  const std::string name = request.model_name();
  StatusLines lines(request);
  LINNET_TRY(request.body.status());
  LINNET_TRY(lines.pull(name, true));
  return lines.succeed();
}

Status ollama_create(const Request& request) {
  const Home& home = request.service.home;
  const std::string name = request.model_name();
  StatusLines lines(request);
  LINNET_ASSIGN(const Modelfile recipe, read_creation(request.body));
  LINNET_TRY(request.body.status());
  LINNET_TRY(home.manifest_path(name));
  LINNET_TRY(recipe.applied_to({}));
  LINNET_ASSIGN(const std::optional<Installed> base, find_installed(home, recipe.from));
  LINNET_ASSIGN(Installed model, base ? *base : lines.pull(recipe.from, false));
  model.parent = std::exchange(model.name, name);
  LINNET_ASSIGN(model.recipe, recipe.applied_to(model.recipe));
  LINNET_TRY(record_installed(home, std::move(model)));
  return lines.succeed();
}

Status ollama_copy(const Request& request) {
  const std::string from = request.body["source"].required_text(),
                    to = request.body["destination"].required_text();
  LINNET_TRY(request.body.status());
  LINNET_TRY(copy_installed(request.service.home, from, to));
  request.exchange.send(200, "", "");
  return {};
}

Status ollama_delete(const Request& request) {
  const std::string name = request.model_name();
  LINNET_TRY(request.body.status());
  LINNET_ASSIGN(const bool was_there, remove_installed(request.service.home, name));
  request.service.pool.unload(name);
  const auto is_wanted = [&](const Progress&) { return request.exchange.still_wanted().ok(); };
  LINNET_ASSIGN(const bool had_download, remove_download(request.service.home, name, is_wanted));
  if (!was_there && !had_download) return fail(ErrorCode::kNotFound, "model \"", name, "\" not found");
  request.exchange.send(200, "", "");
  return {};
}

}  // namespace linnet::server
