#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace linnet::cli {

// The words of `text`, without case, space or punctuation. docs/cli.md has the rules.
std::vector<std::u32string> comparable_words(std::string_view text);

// Whether the words of `answer`, of which there must be some, come together and in order in `reply`.
bool contains_answer(std::string_view reply, std::string_view answer);

}  // namespace linnet::cli
