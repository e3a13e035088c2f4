#pragma once

#include "base/json_fwd.h"
#include "client/handles.h"

namespace linnet::host {

using namespace client;

// An absent value leaves the model's own default.
struct Sampling {
  std::optional<int32_t> max_tokens, repeat_last_n;
  std::optional<float> temperature, top_p, min_p, repeat_penalty, frequency_penalty, presence_penalty;
  std::optional<uint32_t> top_k, logprobs;
  std::optional<uint64_t> seed;
  std::vector<std::string> stops;
  std::vector<linnet_token_value> logit_bias;
};

// It points into `given`, and into `stops`, which it fills.
linnet_generate_options settings_for(const linnet_model* model, const Sampling& given,
                                     std::vector<linnet_text>& stops);

// What Ollama calls options, and a Modelfile parameters.
struct Parameters {
  // A name that Ollama does not have is passed over. One that would change the answer is read or refused.
  static Result<Parameters> read(const Json& object);
  static bool is_known(std::string_view name);
  // Takes what is absent here from a model's own, which are JSON.
  Status complete_with(std::string_view stored);

  Sampling sampling;
  uint32_t context = 0, keep = 0;
  bool names_seed = false, names_stops = false, names_keep = false;  // Even to turn them off.
};

// Seconds, from a number of them or a text such as "1h30m". A negative one is infinity.
Result<double> parse_duration(std::string_view text);

}  // namespace linnet::host
