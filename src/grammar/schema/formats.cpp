#include "grammar/schema/formats.h"

#include <map>

#include "base/strings.h"

namespace linnet {
namespace {

std::string date_pattern() {
  const std::string_view by_four = "(0[48]|[2468][048]|[13579][26])";
  return concat(R"((([1-9]\d{3}|0[1-9]\d\d|00[1-9]\d|000[1-9])-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8]))",
                R"(|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)|(\d\d)", by_four, "|", by_four,
                "00)-02-29)");
}

std::string ipv6_pattern() {
  const auto groups = [](int most) {
    return most == 0 ? std::string() : concat("([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,", most - 1, "})?");
  };
  std::string pattern = "([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){7}";
  for (int before = 0; before <= 7; ++before)
    pattern += concat('|', groups(before), "::", groups(7 - before));
  return pattern + ')';
}

std::string uuid_pattern(std::string_view version, std::string_view variant) {
  return concat("[0-9a-fA-F]{8}-[0-9a-fA-F]{4}-", version, "[0-9a-fA-F]{3}-", variant,
                "[0-9a-fA-F]{3}-[0-9a-fA-F]{12}");
}

}  // namespace

std::optional<std::string> format_pattern(std::string_view format) {
  // These speak of numbers, or say how a string is used.
  for (const std::string_view free :
       {"password", "binary", "path", "file-path", "directory-path", "int32", "int64", "uint8", "uint16",
        "uint32", "uint64", "uint", "float", "double"}) {
    if (format == free) return "";
  }
  if (format.size() == 5 && format.starts_with("uuid") && format[4] >= '1' && format[4] <= '8')
    return uuid_pattern(format.substr(4), "[89abAB]");

  const std::string time = R"(([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,9})?(Z|[+-]([01]\d|2[0-3]):[0-5]\d))";
  const std::string byte = R"((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d))",
                    ipv4 = concat(byte, R"((\.)", byte, "){3}");
  const std::string label = "[A-Za-z0-9]([A-Za-z0-9-]{0,38}[A-Za-z0-9])?";
  const std::string name = R"([A-Za-z0-9]+(-[A-Za-z0-9]+)*)";
  const std::string part = R"(([\w.~!$&'()*+,;=:@-]|%[0-9A-Fa-f]{2}))";
  const std::string tail = concat(R"((\?()", part, R"(|[/?])*)?(#()", part, "|[/?])*)?");
  const std::string uri = concat("[a-z][a-z0-9+.-]{0,15}://", name, R"((\.)", name, R"()*(:[1-9]\d{0,3})?(/)",
                                 part, "*)*", tail, "|(mailto|tel|urn):", part, "+");
  const std::string reference = concat(uri, R"(|([\w.~-]*(/)", part, "+)*/?)", tail);
  const std::string email = concat(R"([\w+-]+(\.[\w+-]+)*@()", name, R"(\.)+[A-Za-z]{2,24})");
  const std::string host = concat(label, R"((\.)", label, "){0,5}"), pointer = "(/([^/~]|~[01])*)*";
  const std::string clock = R"(T(\d{1,9}H(\d{1,9}M(\d{1,9}S)?)?|\d{1,9}M(\d{1,9}S)?|\d{1,9}S))";
  const std::map<std::string_view, std::string> patterns = {
      {"date", date_pattern()},
      {"time", time},
      {"date-time", concat(date_pattern(), 'T', time)},
      {"duration", concat(R"(P((\d{1,4}Y(\d{1,4}M(\d{1,6}D)?)?|\d{1,4}M(\d{1,6}D)?|\d{1,6}D)()", clock, ")?|",
                          clock, R"(|\d{1,5}W))")},
      {"email", email},
      {"idn-email", email},
      {"hostname", host},
      {"idn-hostname", host},
      {"ipv4", ipv4},
      {"ipv6", ipv6_pattern()},
      {"ipvanyaddress", concat(ipv4, '|', ipv6_pattern())},
      {"uri", uri},
      {"url", uri},
      {"iri", uri},
      {"uri-reference", reference},
      {"iri-reference", reference},
      {"uri-template", R"(([\w.~:/?#@!$&()*+,;=-]|\{\w+\})*)"},
      {"uuid", uuid_pattern("[0-9a-fA-F]", "[0-9a-fA-F]")},
      {"json-pointer", pointer},
      {"relative-json-pointer", concat(R"((0|[1-9]\d{0,8})(#|)", pointer, ")")},
      {"base64", "([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"}};
  const auto found = patterns.find(format);
  return found == patterns.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace linnet
