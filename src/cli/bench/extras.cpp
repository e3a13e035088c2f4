#include "cli/bench/extras.h"

#include <algorithm>
#include <thread>

#include "base/mix.h"
#include "platform/clock.h"

namespace linnet::cli {
namespace {

constexpr size_t kShortPrompt = 16;

Tokens fixed_tokens(const linnet_model* model, size_t count) {
  Tokens tokens;
  for (size_t i = 0; i < count; ++i) tokens.push_back(mix_bits(i) % linnet_model_vocabulary_size(model));
  return tokens;
}

Result<double> time_start(const Home& home, linnet_engine* engine, const Path& path,
                          const RuntimeOptions& runtime) {
  const Stopwatch clock;
  LINNET_ASSIGN(const ModelHandle model, open_model(home, engine, path));
  LINNET_ASSIGN(const SessionHandle session, create_session(model.get(), runtime));
  const Tokens prompt = fixed_tokens(model.get(), kShortPrompt);
  const linnet_generate_options greedy = {
      .size = sizeof greedy, .max_tokens = 1, .top_p = 1, .repeat_penalty = 1};
  LINNET_TRY(call(linnet_session_generate, session.get(), prompt.data(), prompt.size(), &greedy, nullptr));
  return 1000 * clock.seconds();
}

}  // namespace

Result<StartTimes> time_starts(const Home& home, linnet_engine* engine, const Path& path,
                               const RuntimeOptions& runtime) {
  LINNET_ASSIGN(const File file, File::open(path));
  file.drop_cached_pages();
  home.remove_receipt(path);
  StartTimes times{};
  LINNET_ASSIGN(times.cold, time_start(home, engine, path, runtime));
  if (!home.load_receipt(path)) {
    std::this_thread::sleep_for(kTimestampTick);
    LINNET_TRY(time_start(home, engine, path, runtime));
  }
  LINNET_ASSIGN(times.warm, time_start(home, engine, path, runtime));
  return times;
}

Result<std::array<double, kPassTokens.size()>> time_passes(const linnet_model* model,
                                                           linnet_session* session) {
  constexpr int kRounds = 9;
  const Tokens tokens = fixed_tokens(model, kShortPrompt + kPassTokens.back());
  std::vector<float> logits(kPassTokens.back() * linnet_model_vocabulary_size(model));
  std::array<std::vector<double>, kPassTokens.size()> samples;
  LINNET_TRY(call(linnet_session_logits, session, tokens.data(), kShortPrompt, 0, nullptr));
  for (int round = 0; round < kRounds; ++round) {
    for (size_t i = 0; i < samples.size(); ++i) {
      const Stopwatch clock;
      LINNET_TRY(call(linnet_session_logits, session, tokens.data(), kShortPrompt + kPassTokens[i],
                      kPassTokens[i], logits.data()));
      samples[i].push_back(1000 * clock.seconds());
    }
  }
  std::array<double, kPassTokens.size()> medians{};
  std::ranges::transform(samples, medians.begin(), median);
  return medians;
}

Result<std::string> logits_hash(const linnet_model* model, linnet_session* session) {
  const Tokens tokens = fixed_tokens(model, kExtrasContext);
  std::vector<float> logits(linnet_model_vocabulary_size(model));
  LINNET_TRY(call(linnet_session_reset, session));
  LINNET_TRY(call(linnet_session_logits, session, tokens.data(), tokens.size(), 1, logits.data()));
  return to_hex(digest_of({bytes_of(std::span(logits))})).substr(0, 16);
}

}  // namespace linnet::cli
