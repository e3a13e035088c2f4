#pragma once

#include "compiler/planning/piece.h"
#include "format/envelope.h"

namespace linnet {

// A container being written. Pieces come in the plan's order, so weights lie in the order of their use.
class Draft {
 public:
  // `file` must outlive it.
  Draft(const File& file, const Plan& graph);

  Status add(const Piece& piece);
  // Adds the tokenizer and the directory, whose plan and tokenizer it fills in, and signs the file.
  Status seal(Directory directory, Bytes tokenizer, const SigningKey& key, ThreadPool& pool);

 private:
  Result<Section> append(Bytes bytes);

  const File& file_;
  Plan plan_;
  uint64_t end_ = kHeaderBytes;
};

}  // namespace linnet
