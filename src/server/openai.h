#pragma once

// What OpenAI's three routes that generate have in common.

#include "server/wire.h"

namespace linnet::server {

// The model, sampling, and the fields that other servers have added.
Job read_openai_job(const Fields& body);
// `schema_holder` has the "schema", if the format's type calls for one.
void read_openai_format(const Fields& format, const Fields& schema_holder, Job& job);
void read_openai_tools(const Fields& body, Job& job);

// The answers to one request of chat or plain completions, one after another.
class Choices {
 public:
  // The fields of a choice, from a piece or from all of its output.
  using Wording = std::function<Json(const Output&, bool is_first)>;

  Choices(const Request& request, std::string_view id_prefix, std::string_view whole_kind,
          std::string_view chunk_kind);

  bool streams() const { return streams_; }
  // Adds `n` of them.
  Status add(Job job, const Wording& wording);
  Status finish();

 private:
  Json envelope(Json choices) const;
  Json usage() const;

  const Request& request_;
  const bool streams_, reports_usage_;
  const uint32_t each_;
  Json head_, choices_ = Json::array(), report_;
  size_t count_ = 0;
  uint64_t prompt_tokens_ = 0, cached_tokens_ = 0, generated_tokens_ = 0, reasoning_tokens_ = 0;
};

}  // namespace linnet::server
