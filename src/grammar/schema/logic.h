#pragma once

#include "grammar/schema/schema.h"

namespace linnet {

// Schemas that must all hold, in the order in which their properties come.
using Conjunction = std::vector<SchemaId>;

// Takes allOf, anyOf, oneOf and not apart, with the help of schemas that it adds.
class SchemaLogic {
 public:
  explicit SchemaLogic(Schemas& schemas) : schemas_(schemas) {}

  // With all that they require outright, and with no repeats.
  Conjunction expand(const Conjunction& ids);
  // The options of the first choice that an expanded conjunction has not made. None, if it plainly cannot
  // hold.
  std::optional<std::vector<SchemaId>> open_choice(const Conjunction& ids);

  // Choices within choices multiply. Once this is true, nothing that it gave can be relied on.
  bool is_exhausted() const { return work_ > kMaxGrammarWork; }

 private:
  // All values that it allows fail `id`. It may not allow all that do.
  SchemaId opposite(SchemaId id);
  void fill_opposite(SchemaId id);
  // Each option of a oneOf, with the others shut out.
  const std::vector<SchemaId>& exclusive_options(SchemaId id);
  // A property that no object could have if it met both, as a tagged union's tag.
  std::optional<std::string> tag_between(const Conjunction& own, const Conjunction& both);
  Conjunction with_all_of(SchemaId id);
  // These are true only where it is easy to see.
  bool values_clash(const Conjunction& ids);
  bool clash(const Conjunction& ids, const std::string* also_required = nullptr);

  Schemas& schemas_;
  std::map<SchemaId, SchemaId> opposites_;
  std::map<SchemaId, SchemaId> unfilled_;  // Opposites are worked out when they are first needed.
  std::map<SchemaId, std::vector<SchemaId>> exclusive_;
  size_t work_ = 0;
};

}  // namespace linnet
