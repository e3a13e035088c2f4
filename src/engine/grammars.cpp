#include "engine/grammars.h"

#include <algorithm>

#include "engine/model.h"

namespace linnet {
namespace {

// The latest is kept even if it is larger.
constexpr uint64_t kMaxCachedGrammarBytes = uint64_t{16} << 20;

}  // namespace

Grammar::Grammar(std::shared_ptr<const Tokens> tokens, Automaton automaton, std::vector<std::string> ignored,
                 Budget::Claim claim)
    : tokens_(std::move(tokens)),
      automaton_(std::move(automaton)),
      ignored_(std::move(ignored)),
      claim_(std::move(claim)),
      matcher_(automaton_, tokens_->vocabulary) {}

Result<Grammar::Loan> Grammar::lend(Engine& engine) const {
  Loan loan;
  if (!is_lent_.exchange(true)) {
    loan.lent_.reset(&is_lent_);
    loan.matcher_ = &matcher_;
  } else {
    LINNET_ASSIGN(loan.claim_, claim_memory(engine, Matcher::bytes_for(automaton_, tokens_->vocabulary),
                                            "a second answer at once with this grammar needs"));
    loan.spare_ = std::make_unique<Matcher>(automaton_, tokens_->vocabulary);
    loan.matcher_ = loan.spare_.get();
  }
  LINNET_TRY(loan.matcher_->restart());
  return loan;
}

Result<std::shared_ptr<const Grammar::Tokens>> GrammarCache::tokens_of(const Model& model) {
  if (auto known = tokens_.lock()) return known;
  const Tokenizer& tokenizer = model.tokenizer();
  std::vector<Vocabulary::Entry> entries(model.plan().vocabulary());
  for (Token token = 0; token < std::ssize(entries); ++token) {
    if (tokenizer.has(token))
      entries[token] = {tokenizer.piece(token), tokenizer.is_control(token), model.ends_answer(token)};
  }
  Vocabulary vocabulary(entries);
  LINNET_ASSIGN(Budget::Claim claim,
                claim_memory(model.engine(), vocabulary.bytes(), "a grammar's tokens need"));
  auto made =
      std::make_shared<const Grammar::Tokens>(Grammar::Tokens{std::move(vocabulary), std::move(claim)});
  tokens_ = made;
  return made;
}

Result<std::shared_ptr<const Grammar>> GrammarCache::compile(const Model& model,
                                                             const GrammarSource& source) {
  return find_or_build(model, source.key(), std::bind_front(compile_automaton, std::cref(source)));
}

Result<std::shared_ptr<const Grammar>> GrammarCache::compile(const Model& model, const ReplyForm& form) {
  return find_or_build(model, form.key(), std::bind_front(&ReplyForm::compile, &form));
}

Result<std::shared_ptr<const Grammar>> GrammarCache::find_or_build(const Model& model, std::string key,
                                                                   const Build& build) {
  const std::scoped_lock lock(mutex_);
  const auto known = std::ranges::find_if(latest_first_, [&](const auto& one) { return one.first == key; });
  if (known != latest_first_.end()) {
    latest_first_.splice(latest_first_.begin(), latest_first_, known);
    return known->second;
  }
  LINNET_ASSIGN(auto tokens, tokens_of(model));
  std::vector<std::string> ignored;
  LINNET_ASSIGN(Automaton automaton, build(tokens->vocabulary, ignored));
  const uint64_t bytes = key.size() + automaton.bytes() + Matcher::bytes_for(automaton, tokens->vocabulary);
  const auto kept_bytes = [&] {
    uint64_t sum = 0;
    for (const auto& one : latest_first_) sum += one.second->bytes();
    return sum;
  };
  for (;; latest_first_.pop_back()) {
    if (!latest_first_.empty() && kept_bytes() + bytes > kMaxCachedGrammarBytes) continue;
    Result<Budget::Claim> claim = claim_memory(model.engine(), bytes, "the grammar needs");
    if (!claim.ok() && !latest_first_.empty()) continue;
    LINNET_TRY(claim);
    auto made = std::make_shared<const Grammar>(std::move(tokens), std::move(automaton), std::move(ignored),
                                                *std::move(claim));
    latest_first_.emplace_front(std::move(key), made);
    return made;
  }
}

void GrammarCache::release() {
  if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) latest_first_.clear();
}

}  // namespace linnet
