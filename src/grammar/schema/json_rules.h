#pragma once

#include "grammar/rules.h"
#include "grammar/schema/notation.h"
#include "grammar/schema/schema.h"

namespace linnet {

// Writes rules for the shapes of JSON, in some notation. White space is what printers write, and bounded:
// after a bracket or a comma, a space or one new line with its indent; after a colon, a space.
class JsonRules {
 public:
  struct Member {
    std::string name;
    RuleId value;
    bool is_required;
  };
  struct OtherMembers {
    RuleId name, value;
  };

  // The notation must outlive it.
  JsonRules(Rules& rules, const Notation& notation);

  // Whose characters `texts` accepts, if it is given; it then has the lengths built in.
  RuleId string(Schema::Count length, std::optional<Result<Dfa>> texts = {});
  // The same between tags, for a parameter that may have these kinds.
  RuleId unquoted_string(Schema::Count length, std::optional<Result<Dfa>> texts, uint8_t kinds);
  // Of a member. Nothing means any.
  RuleId names(std::optional<Result<Dfa>> texts, bool is_outermost);
  RuleId array(std::span<const RuleId> first_items, RuleId later_items, Schema::Count count);
  // The members come in order, and then any others, whose names may repeat and so count as one at least.
  RuleId object(std::span<const Member> members, const std::optional<OtherMembers>& others,
                Schema::Count count, bool is_outermost);

 private:
  Notation::Kind kind_of_object(bool is_outermost) const;
  RuleId escapes(const SymbolSet& characters);
  RuleId escaped(Result<Dfa> texts);
  // Characters with no escapes, among which `ender` does not come.
  RuleId verbatim(Schema::Count length, std::optional<Result<Dfa>> texts, std::string_view ender);
  RuleId member(Expression& name, RuleId value, Notation::Kind kind);
  RuleId bracketed(char open, RuleId contents, bool may_be_empty, char close);

  Rules& rules_;
  const Notation& notation_;
  RuleId nothing_, space_, comma_, colon_, any_character_;
  std::map<SymbolSet, RuleId> escapes_;
};

}  // namespace linnet
