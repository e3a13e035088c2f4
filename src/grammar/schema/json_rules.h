#pragma once

#include "grammar/rules.h"
#include "grammar/schema/schema.h"

namespace linnet {

// Writes rules for the shapes of JSON. White space is what printers write, and bounded: after a bracket or a
// comma, a space or one new line with its indent; after a colon, a space.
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

  explicit JsonRules(Rules& rules);

  RuleId string(Schema::Count length);
  // Whose characters `texts` accepts.
  RuleId string(Result<Dfa> texts);
  RuleId array(std::span<const RuleId> first_items, RuleId later_items, Schema::Count count);
  // The members come in order, and then any others, whose names may repeat and so count as one at least.
  RuleId object(std::span<const Member> members, const std::optional<OtherMembers>& others,
                Schema::Count count);

 private:
  RuleId escapes(const SymbolSet& characters);
  RuleId quoted(RuleId contents);
  RuleId bracketed(char open, RuleId contents, bool may_be_empty, char close);

  Rules& rules_;
  RuleId nothing_, space_, comma_, colon_, any_character_;
  std::map<SymbolSet, RuleId> escapes_;
};

}  // namespace linnet
