#include "client.h"

#include <random>
#include <stdexcept>

#include "kernels/kernels.h"

namespace linnet::testing {
namespace {

struct Recorder {
  Answer answer;
  Client::OnChunk on_chunk;

  linnet_generate_options attach(linnet_generate_options options) {
    options.user = this;
    options.on_chunk = [](void* user, const linnet_chunk* chunk) {
      auto& self = *static_cast<Recorder*>(user);
      if (chunk->token >= 0) self.answer.tokens.push_back(chunk->token);
      self.answer.text += self.answer.chunks.emplace_back(view(chunk->text));
      return !self.on_chunk || self.on_chunk(*chunk);
    };
    return options;
  }
};

}  // namespace

Tokens spell(std::string_view bytes) {
  return {bytes_of(bytes).begin(), bytes_of(bytes).end()};
}

Tokens random_tokens(size_t count, unsigned seed) {
  std::mt19937 random(seed);
  Tokens tokens(count);
  for (linnet_token& token : tokens) token = static_cast<linnet_token>(random() % 256);
  return tokens;
}

std::vector<const char*> tier_names() {
  std::vector<const char*> names;
  for (const Kernels& tier : available_kernels()) names.push_back(tier.name);
  return names;
}

linnet_generate_options greedy(int32_t max_tokens) {
  return {.size = sizeof(linnet_generate_options),
          .max_tokens = max_tokens,
          .top_p = 1,
          .repeat_penalty = 1,
          .repeat_last_n = -1,
          .ignore_end_tokens = true};
}

Client::Client(const Path& path, linnet_session_options session_options,
               linnet_engine_options engine_options) {
  engine_options.size = sizeof engine_options;
  linnet_engine* new_engine = nullptr;
  must(linnet_engine_create(&engine_options, &new_engine, &error));
  engine.reset(new_engine);
  model = open(path);
  new_session(session_options);
}

Owned<linnet_model, linnet_model_close> Client::open(const Path& path) {
  const linnet_model_options trust = {.size = sizeof trust, .trust_any_signer = true};
  linnet_model* opened = nullptr;
  must(linnet_model_open(engine.get(), path.c_str(), &trust, &opened, &error));
  return Owned<linnet_model, linnet_model_close>(opened);
}

Owned<linnet_grammar, linnet_grammar_close> Client::regex(std::string_view pattern) {
  const linnet_grammar_options options = {
      .size = sizeof options, .kind = LINNET_GRAMMAR_REGEX, .source = text(pattern)};
  linnet_grammar* grammar = nullptr;
  must(linnet_grammar_compile(model.get(), &options, &grammar, &error));
  return Owned<linnet_grammar, linnet_grammar_close>(grammar);
}

void Client::new_session(linnet_session_options options) {
  options.size = sizeof options;
  linnet_session* made = nullptr;
  must(linnet_session_create(model.get(), &options, &made, &error));
  session.reset(made);
}

std::vector<float> Client::logits(const Tokens& tokens, size_t rows) {
  std::vector<float> out(rows * kVocabulary);
  must(linnet_session_logits(session.get(), tokens.data(), tokens.size(), rows, out.data(), &error));
  return out;
}

Answer Client::generate(const Tokens& prompt, const linnet_generate_options& options,
                        const OnChunk& on_chunk) {
  Recorder recorder = {.on_chunk = on_chunk};
  const linnet_generate_options attached = recorder.attach(options);
  must(linnet_session_generate(session.get(), prompt.data(), prompt.size(), &attached,
                               &recorder.answer.result, &error));
  return recorder.answer;
}

Answer Client::chat(const Messages& messages, const linnet_generate_options& options) {
  Recorder recorder;
  const linnet_generate_options attached = recorder.attach(options);
  const linnet_chat conversation = chat_of(messages);
  must(linnet_session_chat(session.get(), &conversation, &attached, &recorder.answer.result, &error));
  return recorder.answer;
}

Tokens Client::held() {
  Tokens tokens(linnet_session_context(session.get()));
  size_t count = 0;
  must(linnet_session_tokens(session.get(), tokens.data(), tokens.size(), &count, &error));
  tokens.resize(count);
  return tokens;
}

Tokens Client::tokenize(std::string_view words, uint32_t flags) {
  size_t count = 0;
  must(linnet_tokenize(model.get(), text(words), flags, nullptr, 0, &count, &error));
  Tokens tokens(count);
  must(linnet_tokenize(model.get(), text(words), flags, tokens.data(), count, &count, &error));
  return tokens;
}

Tokens Client::tokenize_chat(const Messages& messages) {
  const linnet_chat conversation = chat_of(messages);
  size_t count = 0;
  must(linnet_tokenize_chat(model.get(), &conversation, nullptr, 0, &count, &error));
  Tokens tokens(count);
  must(linnet_tokenize_chat(model.get(), &conversation, tokens.data(), count, &count, &error));
  return tokens;
}

void Client::must(linnet_status status) const {
  if (status != LINNET_OK) throw std::runtime_error(error.message);
}

::testing::AssertionResult Client::failed(linnet_status status, linnet_status expected,
                                          std::string_view part) const {
  if (status == expected && std::string_view(error.message).find(part) != std::string_view::npos)
    return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "status " << status << ": " << error.message;
}

}  // namespace linnet::testing
