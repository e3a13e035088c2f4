#include "compiler/gguf/model.h"

#include "base/json.h"
#include "base/utf8.h"
#include "compiler/gguf/architectures.h"
#include "compiler/gguf/vocabulary.h"
#include "compiler/gguf/weights.h"
#include "engine/model.h"

namespace linnet {
namespace {

Result<TextFiles> gguf_text_files(const GgufHeader& header) {
  const Json settings = header.settings();
  const auto setting = [&](const char* key) { return settings.value(key, Json()); };
  LINNET_ASSIGN(GgufVocabulary vocabulary, gguf_vocabulary(header));
  TextFiles files;
  LINNET_ASSIGN(files.tokenizer, serialize_tokenizer(vocabulary.spec));
  files.settings.end_tokens = std::move(vocabulary.end_tokens);
  for (const auto& [name, text] : vocabulary.named_tokens)
    files.settings.named_tokens.push_back({name, text});
  if (find_member(settings, "tokenizer.chat_template")) {
    LINNET_ASSIGN(const auto source, member<std::string>(settings, "tokenizer.chat_template"));
    if (!is_valid_utf8(source)) return fail(ErrorCode::kMalformed, "its chat template is not UTF-8");
    files.settings.chat_template = source;
    LINNET_TRY(chat_template_of(files.settings));
  }
  const Json generation = {{"temperature", setting("general.sampling.temp")},
                           {"top_k", setting("general.sampling.top_k")},
                           {"top_p", setting("general.sampling.top_p")},
                           {"min_p", setting("general.sampling.min_p")},
                           {"repetition_penalty", setting("general.sampling.penalty_repeat")}};
  LINNET_ASSIGN(files.settings.sampling, within("general.sampling", sampling_defaults_of(generation)));
  for (const char* key : {"general.license", "general.license.name"}) {
    if (setting(key).is_string()) files.licence = setting(key).get<std::string>();
  }
  return files;
}

Result<Source> import_gguf(GgufParts parts) {
  constexpr std::string_view kConfigName = "its metadata";
  LINNET_ASSIGN(const Json config, gguf_config(parts.header));
  const bool has_head = parts.header.tensors.contains("output.weight");
  const auto has_tensor = [&](std::string_view name) { return name != "lm_head.weight" || has_head; };
  LINNET_ASSIGN(const Graph graph, within(kConfigName, build_graph(config, has_tensor)));
  LINNET_ASSIGN(TextFiles text, gguf_text_files(parts.header));
  LINNET_ASSIGN(auto weights, gguf_weights(std::move(parts), graph));
  return Source::create(config, kConfigName, std::move(weights), std::move(text));
}

}  // namespace

bool is_gguf_source(const Path& path) {
  std::error_code ignored;
  if (path.extension() == ".gguf") return !std::filesystem::is_directory(path, ignored);
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  const Result<File> file = File::open(path);
  std::array<uint8_t, 4> magic{};
  return file.ok() && file->read_at(0, magic).ok() && text_of(magic) == "GGUF";
}

Result<Source> open_gguf_model(const Path& path) {
  LINNET_ASSIGN(GgufParts parts, GgufParts::open(path));
  return within(path.string(), import_gguf(std::move(parts)));
}

}  // namespace linnet
