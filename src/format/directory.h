#pragma once

// The JSON document inside a container that says what everything else in it is.

#include "base/json_fwd.h"
#include "format/adapter.h"

namespace linnet {

// What the model's makers recommend. An absent value leaves Linnet's own.
struct SamplingDefaults {
  std::optional<float> temperature, top_p, min_p, repeat_penalty;
  std::optional<uint32_t> top_k;
};

struct NamedToken {
  std::string name, text;  // Such as "bos_token" and "<s>".
};

// How closely the model predicts what its source does, on text that took no part in quantising it.
struct Quality {
  double kl = 0;    // The mean Kullback-Leibler divergence from the source, in nats.
  double top1 = 0;  // The share of positions where both rank the same token first.
  uint32_t tokens = 0;

  // A plain warning if the model is badly damaged; otherwise empty.
  std::string warning() const;
};

// For people only: nothing in it changes an answer.
struct Provenance {
  std::string name, family;
  std::string source, revision;  // A hub name and commit, or a folder's name and nothing.
  std::string licence;           // Empty if the source does not say.
  std::string weights;           // As `compile --weights` names them.
  uint64_t parameters = 0;
  uint32_t layers = 0;
  std::optional<Quality> quality;  // Absent for float weights.
};

struct TextSettings {
  std::optional<std::string> chat_template;
  std::vector<NamedToken> named_tokens;
  std::vector<int32_t> end_tokens;
  uint32_t trained_context = 0;
  bool context_is_limit = false;  // The plan is wrong past trained_context, not merely untrained.
  SamplingDefaults sampling;
};

struct Section {
  uint64_t offset = 0, bytes = 0;
};

struct Directory {
  Provenance provenance;
  TextSettings text;
  Section tokenizer;
  Plan plan;
  std::optional<std::vector<AdapterPair>>
      adapter;  // Only in an adapter's file, whose plan and text are empty.
};

std::string write_directory(const Directory& directory);
// Refuses by name any required feature, operation, weight type or field that this build does not know.
Result<Directory> read_directory(std::string_view text);

// The directory as it is stored, for `show`.
Json directory_to_json(const Directory& directory);

}  // namespace linnet
