#pragma once

// The fields that Ollama's and OpenAI's requests and replies have in common.

#include "server/generation.h"

namespace linnet::server {

inline constexpr std::string_view kTextOnly = "Linnet's models take only text";

std::optional<double> read_keep_alive(const Fields& value);
// A text, or a list of parts with text.
std::string read_content(const Fields& content);
// With a name and arguments, as a text or an object.
Call read_call(const Fields& function, std::string id);
std::string read_role(const Fields& role);
Message read_message(const Fields& message);
// True, false, or a level of effort.
void read_thinking(const Fields& value, Job& job);
void read_logprobs(bool are_wanted, const Fields& top, Job& job);

// [{"token", "logprob", "bytes", "top_logprobs"}]
Json json_of_odds(const std::vector<Odds>& odds);
// What neither API has a field for: the context, and what was dropped or cut.
Json linnet_report(const Answer& answer);
std::string random_id(std::string_view prefix);

}  // namespace linnet::server
