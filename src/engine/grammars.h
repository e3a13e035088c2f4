#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>

#include "engine/budget.h"
#include "grammar/matcher.h"
#include "reply/form.h"

namespace linnet {

class Engine;
class Model;

// A grammar compiled for one model, which must outlive it. Any number of threads may share one.
class Grammar {
 public:
  struct Tokens {
    Vocabulary vocabulary;
    Budget::Claim claim;
  };
  // A matcher for one answer.
  class Loan {
   public:
    Matcher* get() const { return matcher_; }

   private:
    friend Grammar;
    struct GiveBack {
      void operator()(std::atomic<bool>* is_lent) const { *is_lent = false; }
    };

    Matcher* matcher_ = nullptr;
    std::unique_ptr<std::atomic<bool>, GiveBack> lent_;  // If it is the grammar's own.
    std::unique_ptr<Matcher> spare_;
    Budget::Claim claim_;
  };

  Grammar(std::shared_ptr<const Tokens> tokens, Automaton automaton, std::vector<std::string> ignored,
          Budget::Claim claim);

  // Allocates only if another answer has the grammar's own matcher.
  Result<Loan> lend(Engine& engine) const;
  std::span<const std::string> ignored() const { return ignored_; }
  uint64_t bytes() const { return claim_.bytes(); }

 private:
  std::shared_ptr<const Tokens> tokens_;
  Automaton automaton_;
  std::vector<std::string> ignored_;
  Budget::Claim claim_;
  mutable std::atomic<bool> is_lent_ = false;
  mutable Matcher matcher_;
};

// Compiles a model's grammars, and keeps the latest. Thread-safe.
class GrammarCache {
 public:
  Result<std::shared_ptr<const Grammar>> compile(const Model& model, const GrammarSource& source);
  Result<std::shared_ptr<const Grammar>> compile(const Model& model, const ReplyForm& form);
  // Lets go of what no one else holds. It never waits, so the engine's lock may be held.
  void release();

 private:
  using Build = std::function<Result<Automaton>(const Vocabulary&, std::vector<std::string>& ignored)>;

  Result<std::shared_ptr<const Grammar>> find_or_build(const Model& model, std::string key,
                                                       const Build& build);
  Result<std::shared_ptr<const Grammar::Tokens>> tokens_of(const Model& model);

  std::mutex mutex_;
  std::weak_ptr<const Grammar::Tokens> tokens_;
  std::list<std::pair<std::string, std::shared_ptr<const Grammar>>> latest_first_;
};

}  // namespace linnet
