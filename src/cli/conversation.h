#pragma once

#include "cli/generator.h"
#include "store/catalog.h"

namespace linnet::cli {

// The messages of `run` so far. With --session they are kept in that file, as its note, beside the cache.
class Conversation {
 public:
  // Restores the session if the file exists, and otherwise starts as the recipe says. It borrows what it is
  // given.
  static Result<Conversation> open(const RunOptions& options, const Recipe& recipe, linnet_session* session);

  std::vector<Message> followed_by(const std::vector<Message>& more) const;
  // Those of the last answer, which await their results.
  std::span<const Call> open_calls() const;
  size_t messages() const { return turns_.size(); }

  // Each of these saves.
  Status add(const std::vector<Message>& asked, const Answer& answer);
  Status set_system(std::optional<std::string> text);
  Status clear();

 private:
  Conversation(const RunOptions& options, linnet_session* session) : options_(&options), session_(session) {}
  Status read_note(std::string_view note);
  Status save() const;

  const RunOptions* options_;
  linnet_session* session_;
  std::optional<std::string> system_;
  std::vector<Message> turns_;
};

}  // namespace linnet::cli
