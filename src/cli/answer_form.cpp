#include "cli/answer_form.h"

#include "base/json.h"
#include "base/utf8.h"

namespace linnet::cli {
namespace {

// Enough for the library's own limit in UTF-16.
constexpr size_t kMaxFormFileBytes = size_t{4} << 20;

const std::string& file_of(const FormOptions& options) {
  return options.schema.empty() ? options.grammar : options.schema;
}

}  // namespace

Result<std::string> read_form(const FormOptions& options) {
  if (file_of(options).empty()) return options.regex.value_or("");
  LINNET_ASSIGN(const std::string text, read_text_file(file_of(options), kMaxFormFileBytes));
  if (!options.schema.empty()) LINNET_TRY(within(options.schema, parse_json(text)));
  return with_unix_line_ends(text);
}

Result<std::string> read_tools_file(const ToolOptions& options) {
  if (options.file.empty()) return "";
  LINNET_ASSIGN(std::string text, read_text_file(options.file, kMaxFormFileBytes));
  LINNET_TRY(within(options.file, parse_json(text)));
  return text;
}

Result<GrammarHandle> compile_form(const linnet_model* model, const FormOptions& options,
                                   std::string_view source) {
  if (file_of(options).empty() && !options.regex && !options.is_json) return GrammarHandle();
  const linnet_grammar_options settings = {.size = sizeof settings,
                                           .kind = options.is_json          ? LINNET_GRAMMAR_JSON_OBJECT
                                                   : options.regex          ? LINNET_GRAMMAR_REGEX
                                                   : options.schema.empty() ? LINNET_GRAMMAR_GBNF
                                                                            : LINNET_GRAMMAR_JSON_SCHEMA,
                                           .lenient = options.is_lenient,
                                           .source = as_text(source)};
  linnet_grammar* grammar = nullptr;
  const Status status = call(linnet_grammar_compile, model, &settings, &grammar);
  LINNET_TRY(file_of(options).empty() ? status : within(file_of(options), status));
  return GrammarHandle(grammar);
}

}  // namespace linnet::cli
