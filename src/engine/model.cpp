#include "engine/model.h"

#include <algorithm>

#include "engine/fit.h"

namespace linnet {

Result<ChatTemplate> chat_template_of(const TextSettings& text) {
  if (!text.chat_template) {
    return fail(ErrorCode::kTemplate, "this model has no chat template, so it can only continue raw text");
  }
  std::vector<std::pair<std::string, std::string>> tokens;
  tokens.reserve(text.named_tokens.size());
  for (const NamedToken& token : text.named_tokens) tokens.emplace_back(token.name, token.text);
  return within("chat template", ChatTemplate::parse(*text.chat_template, std::move(tokens)));
}

namespace {

Footprint footprint_of(const Engine& engine, const Container& container) {
  return Footprint::of(container.program().plan, container.bytes().size(), engine.streams_weights());
}

}  // namespace

StreamedWeightsYield::StreamedWeightsYield(Engine& engine) : engine_(engine) {
  for (const Model* model : engine_.models()) model->residency().keep_none();
}

StreamedWeightsYield::~StreamedWeightsYield() {
  for (const Model* model : engine_.models()) model->residency().keep_what_fits(engine_.budget());
}

Result<Budget::Claim> claim_memory(Engine& engine, uint64_t bytes, std::string_view who_needs) {
  const auto locked = engine.lock();
  const StreamedWeightsYield yield(engine);
  if (auto claim = engine.budget().claim(bytes)) return *std::move(claim);
  return fail(ErrorCode::kOutOfMemory, name_budget(engine), " is too small: ", who_needs, ' ',
              format_bytes(bytes), ", and ", format_bytes(engine.budget().used()), " is already in use");
}

Result<std::shared_ptr<const Model>> Model::load(std::shared_ptr<Engine> engine, Container container) {
  LINNET_TRY(container.require_model());
  const uint64_t bytes = footprint_of(*engine, container).least_bytes;
  LINNET_ASSIGN(Budget::Claim claim, claim_memory(*engine, bytes, "the weights alone need"));
  LINNET_TRY(container.verify_rest(engine->pool(), bytes));
  LINNET_ASSIGN(Tokenizer tokenizer, Tokenizer::load(container.tokenizer()));
  return std::make_shared<const Model>(std::move(engine), std::move(container), std::move(tokenizer),
                                       std::move(claim));
}

Model::~Model() {
  const auto locked = engine_->lock();
  std::erase(engine_->models(), this);
}

Model::Model(std::shared_ptr<Engine> engine, Container container, Tokenizer tokenizer, Budget::Claim claim)
    : engine_(std::move(engine)),
      container_(std::move(container)),
      tokenizer_(std::move(tokenizer)),
      template_(chat_template_of(container_.text())),
      reasoning_marks_(ReasoningMarks::find(container_.text().chat_template.value_or(""), tokenizer_)),
      residency_(container_, footprint_of(*engine_, container_), std::move(claim)) {
  const auto vocabulary = static_cast<Token>(plan().vocabulary());
  for (Token token = 0; token < vocabulary; ++token) {
    if (!tokenizer_.has(token)) padding_ids_.push_back(token);
  }
  const auto locked = engine_->lock();
  engine_->models().push_back(this);
}

bool Model::ends_answer(Token token) const {
  return std::ranges::count(container_.text().end_tokens, token) > 0;
}

SamplingOptions sampling_options_of(const SamplingDefaults& stored) {
  return {.temperature = stored.temperature.value_or(0.6f),
          .top_k = stored.top_k.value_or(40),
          .top_p = stored.top_p.value_or(0.9f),
          .min_p = stored.min_p.value_or(0),
          .repeat_penalty = stored.repeat_penalty.value_or(1),
          // A penalty from the source was chosen for transformers, which looks all the way back.
          .repeat_last_n = stored.repeat_penalty ? -1 : 64};
}

Result<std::vector<Token>> Model::chat_prompt(const ChatRequest& request) const {
  LINNET_TRY(template_);
  LINNET_ASSIGN(const MarkedText text, involves_tools(request) ? tool_style().render(*template_, request)
                                                               : template_->render(request));
  return tokenizer_.encode(text);
}

const ToolStyle& Model::tool_style() const {
  std::call_once(tool_style_is_known_,
                 [&] { tool_style_ = std::make_unique<ToolStyle>(*template_, tokenizer_); });
  return *tool_style_;
}

}  // namespace linnet
