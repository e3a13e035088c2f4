#pragma once

// CLI11 is slow to compile, so only arguments.cpp includes this.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <limits>

#include "base/strings.h"
#include "cli/byte_size.h"

namespace linnet::cli {

// CLI11's own conversions read 010 as octal and depend on the locale.
template <typename T>
T parse_number(std::string_view text, T least, T most) {
  T value{};
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (problem == std::errc() && end == text.data() + text.size() && value >= least && value <= most) {
    return value;
  }
  std::string wanted = std::is_integral_v<T> ? "a whole number" : "a number";
  if (most != std::numeric_limits<T>::max()) {
    wanted += concat(" from ", least, " to ", most);
  } else if (least > std::numeric_limits<T>::lowest()) {
    wanted += concat(" of at least ", least);
  }
  throw CLI::ValidationError(concat("expected ", wanted, ", not \"", text, '"'));
}

template <typename T>
struct Unwrapped {
  using Type = T;
};
template <typename T>
struct Unwrapped<std::optional<T>> {
  using Type = T;
};

// Declares one command's arguments. Targets must outlive the parse.
class Arguments {
 public:
  Arguments(CLI::App& parent, const char* name, const char* help)
      : app_(*parent.add_subcommand(name, help)) {}

  CLI::App& app() { return app_; }

  // `take` sees each occurrence in turn, so that a later one overrides an earlier one or adds to it.
  CLI::Option* value(const char* name, const char* kind, const char* help,
                     const std::function<void(std::string)>& take) {
    CLI::Option* option = app_.add_option(name)->description(help)->type_name(kind)->each(take);
    return option->get_positional() ? option : option->take_all();
  }

  // A file or a name, which cannot be empty.
  CLI::Option* word(const char* name, const char* kind, std::string& target, const char* help) {
    return value(name, kind, help, [&target](std::string text) {
      if (text.empty()) throw CLI::ValidationError("it cannot be empty");
      target = std::move(text);
    });
  }

  CLI::Option* text(const char* name, std::optional<std::string>& target, const char* help) {
    return value(name, "TEXT", help, [&target](std::string text) { target = std::move(text); });
  }

  template <typename Target, typename T = typename Unwrapped<Target>::Type>
  CLI::Option* number(const char* name, Target& target, const char* help,
                      std::type_identity_t<T> least = std::numeric_limits<T>::lowest(),
                      std::type_identity_t<T> most = std::numeric_limits<T>::max()) {
    return value(
        name, std::is_integral_v<T> ? "N" : "X", help,
        [&target, least, most](const std::string& text) { target = parse_number(text, least, most); });
  }

  CLI::Option* size(const char* name, std::optional<uint64_t>& target, const char* help) {
    return value(name, "SIZE", help, [&target](const std::string& text) {
      target = parse_byte_size(text);
      if (!target)
        throw CLI::ValidationError(concat("expected a size such as 300M or 1.5G, not \"", text, '"'));
    });
  }

  CLI::Option* either(const char* name, const char* usual, const char* other, bool& is_other,
                      const char* help) {
    return value(
        name, concat(usual, '|', other).c_str(), help, [usual, other, &is_other](const std::string& text) {
          if (text != usual && text != other)
            throw CLI::ValidationError(concat("expected ", usual, " or ", other, ", not \"", text, '"'));
          is_other = text == other;
        });
  }

  // `target` becomes the place of the word among `words`.
  CLI::Option* choice(const char* name, const std::vector<std::string>& words, uint32_t& target,
                      const char* help) {
    std::string kind, listed;
    for (const std::string& word : words) {
      listed += concat(kind.empty() ? "" : &word == &words.back() ? " or " : ", ", word);
      kind += concat(kind.empty() ? "" : "|", word);
    }
    return value(name, kind.c_str(), help, [words, listed, &target](const std::string& text) {
      target = std::ranges::find(words, text) - words.begin();
      if (target == words.size())
        throw CLI::ValidationError(concat("expected ", listed, ", not \"", text, '"'));
    });
  }

  CLI::Option* flag(const char* name, bool& target, const char* help) {
    return app_.add_flag(name, target, help);
  }

  void positional(const char* name, std::string& target, const char* help) {
    word(name, "", target, help)->required();
  }
  CLI::Option* json(bool& target) { return flag("--json", target, "Print one JSON object"); }
  void threads(uint32_t& target) { number("--threads", target, "Threads to use (0: choose)", 0, 256); }

 private:
  CLI::App& app_;
};

}  // namespace linnet::cli
