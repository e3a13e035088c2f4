#pragma once

// What the routes that generate have in common: each reads a Job, and words an Answer.

#include "client/message.h"
#include "host/parameters.h"
#include "server/routes.h"

namespace linnet::server {

struct Job {
  struct Form {
    uint32_t kind;  // LINNET_GRAMMAR_...
    std::string source;
  };

  std::string model;
  std::optional<double> keep_alive;
  // With no messages, this text or these tokens are continued. The text may spell control tokens.
  std::vector<Message> messages;
  std::string raw_text;
  Tokens raw_tokens;
  bool continues_last_message = false;
  bool rolls = false;
  Parameters parameters;
  uint32_t choice = 0;  // Added to any seed.
  std::optional<Form> form;
  std::string tools, tool_name, template_variables;
  uint32_t tool_choice = LINNET_TOOLS_AUTO, think = LINNET_THINK_DEFAULT, reasoning_tokens = 0;
  bool one_tool_call = false;
};

struct Odds {
  std::string bytes;
  float logprob;
  std::vector<Odds> top;
};

// A piece of an answer, or all of it.
struct Output {
  std::string text, reasoning;
  std::vector<Call> calls;
  size_t first_call = 0;  // The index of calls[0] in the answer.
  std::vector<Odds> odds;
};

struct Answer {
  Output output;  // Without its odds, if it was streamed.
  linnet_generate_result result = {.size = sizeof result};
  uint32_t context = 0;
  double load_seconds = 0;  // The wait in the queue included.
};

// Returns false to cancel.
using OnPiece = std::function<bool(const Output&)>;

// `on_piece` may be empty. It hears nothing until the request is known to be good.
Result<Answer> generate(const Request& request, const Job& job, const OnPiece& on_piece);
// Makes a model ready for such jobs.
Status preload(const Request& request, const Job& job);

}  // namespace linnet::server
