#include "compiler/families/origin.h"

#include "base/strings.h"

namespace linnet {

std::vector<std::string> spellings_of(std::string_view name) {
  constexpr std::string_view kModel = "model.";
  std::vector<std::string> spellings = {std::string(name), concat("language_model.", name)};
  if (!name.starts_with(kModel)) return spellings;
  for (const char* prefix : {"model.language_model.", "model.text_model.", "language_model.", "bert.", ""})
    spellings.push_back(concat(prefix, name.substr(kModel.size())));
  // The first BERT checkpoints name a norm's parts as the paper does.
  for (size_t i = 0, count = spellings.size(); i < count; ++i) {
    const std::string stem = spellings[i].substr(0, spellings[i].rfind('.'));
    if (stem.ends_with("LayerNorm"))
      spellings.push_back(stem + (name.ends_with("bias") ? ".beta" : ".gamma"));
  }
  return spellings;
}

}  // namespace linnet
