#pragma once

#include "engine/engine.h"
#include "engine/grammars.h"
#include "engine/offload/loaded_op.h"
#include "engine/pass_sharing.h"
#include "engine/residency.h"
#include "engine/sampler.h"
#include "format/container.h"
#include "reply/tool_style.h"

namespace linnet {

class Evaluator;

// Fails as ChatTemplate::parse does, or with kTemplate if there is none.
Result<ChatTemplate> chat_template_of(const TextSettings& text);

// A model's own defaults over Linnet's.
SamplingOptions sampling_options_of(const SamplingDefaults& stored);

// While it lives, the budget has back what an engine's models took for weights that they could stream. It
// needs the engine's lock.
class StreamedWeightsYield {
 public:
  explicit StreamedWeightsYield(Engine& engine);
  StreamedWeightsYield(const StreamedWeightsYield&) = delete;
  ~StreamedWeightsYield();

 private:
  Engine& engine_;
};

// Takes the engine's lock. A refusal reads "the memory budget ... is too small: WHO_NEEDS 1.0 GiB, and ...".
Result<Budget::Claim> claim_memory(Engine& engine, uint64_t bytes, std::string_view who_needs);

// A container with its tokenizer and template ready for use. What it answers never changes.
class Model : public std::enable_shared_from_this<Model> {
 public:
  // Takes a container from open_directory(), and checks the rest of it once the budget has room.
  static Result<std::shared_ptr<const Model>> load(std::shared_ptr<Engine> engine, Container container);
  Model(std::shared_ptr<Engine> engine, Container container, Tokenizer tokenizer, Budget::Claim claim);
  Model(const Model&) = delete;
  ~Model();

  Engine& engine() const { return *engine_; }
  const Container& container() const { return container_; }
  const Plan& plan() const { return container_.program().plan; }
  const Tokenizer& tokenizer() const { return tokenizer_; }

  Residency& residency() const { return residency_; }
  PassSharing& pass_sharing() const { return pass_sharing_; }
  GrammarCache& grammars() const { return grammars_; }
  // Those of its sessions. It needs the engine's lock.
  std::vector<Evaluator*>& evaluators() const { return evaluators_; }
  // So does this.
  LoadedOps& loaded_ops() const { return loaded_ops_; }

  // Rows of the head that no token has.
  std::span<const Token> padding_ids() const { return padding_ids_; }
  bool ends_answer(Token token) const;
  Result<std::vector<Token>> chat_prompt(const ChatRequest& request) const;
  // Null if its template knows no reasoning.
  const ReasoningMarks* reasoning_marks() const { return reasoning_marks_ ? &*reasoning_marks_ : nullptr; }
  // It must have a template.
  const ToolStyle& tool_style() const;

 private:
  std::shared_ptr<Engine> engine_;
  Container container_;
  Tokenizer tokenizer_;  // Points into container_.
  Result<ChatTemplate> template_;
  std::optional<ReasoningMarks> reasoning_marks_;
  mutable std::once_flag tool_style_is_known_;
  mutable std::unique_ptr<ToolStyle> tool_style_;
  std::vector<Token> padding_ids_;
  mutable Residency residency_;
  mutable PassSharing pass_sharing_{plan(), residency_};
  mutable GrammarCache grammars_;
  mutable std::vector<Evaluator*> evaluators_;
  mutable LoadedOps loaded_ops_;
};

}  // namespace linnet
