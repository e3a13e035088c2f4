#pragma once

#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "base/strings.h"

namespace linnet {

// The values are those of linnet_status in the C API.
enum class ErrorCode {
  kInvalidArgument = 1,  // The caller's input is wrong.
  kNotFound = 2,
  kIo = 3,
  kMalformed = 4,    // A file or text does not follow its format.
  kUnsupported = 5,  // Well formed, but it asks for something that this build lacks.
  kTruncated = 6,
  kDamaged = 7,  // A hash or signature does not match.
  kUntrusted = 8,
  kOutOfMemory = 9,
  kContextFull = 10,
  kLimit = 11,  // Input past a stated limit.
  kCancelled = 12,
  kNumerical = 13,
  kTemplate = 14,  // The chat template failed, or refused the messages.
  kBusy = 15,
  kInternal = 16,
};

struct Error {
  ErrorCode code;
  std::string message;  // Lower case, no full stop; names the thing, what was expected and what came.

  // The same error, with "where: " in front.
  Error within(std::string_view where) const { return {code, concat(where, ": ", message)}; }
};

template <typename... Parts>
Error fail(ErrorCode code, const Parts&... parts) {
  return {code, concat(parts...)};
}

// A value or an error. Success never allocates.
template <typename T>
class [[nodiscard]] Result {
 public:
  template <typename U = T>
    requires std::is_convertible_v<U&&, T>
  Result(U&& value) : state_(std::in_place_index<0>, std::forward<U>(value)) {}
  Result(Error error) : state_(std::in_place_index<1>, std::move(error)) {}

  bool ok() const { return state_.index() == 0; }
  const Error& error() const { return std::get<1>(state_); }
  T& operator*() & { return std::get<0>(state_); }
  const T& operator*() const& { return std::get<0>(state_); }
  T&& operator*() && { return std::get<0>(std::move(state_)); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }

 private:
  std::variant<T, Error> state_;
};

// `return {};` is success.
class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(Error error) : error_(std::move(error)) {}

  bool ok() const { return !error_; }
  const Error& error() const { return error_.value(); }

 private:
  std::optional<Error> error_;
};

// Puts "where: " in front of the message of a failed Result or Status.
template <typename Outcome>
Outcome within(std::string_view where, Outcome outcome) {
  if (outcome.ok()) return outcome;
  return outcome.error().within(where);
}

}  // namespace linnet

// Returns from the enclosing function if a Status or Result failed.
#define LINNET_TRY(...)                                                                            \
  do {                                                                                             \
    if (const auto& linnet_tried = (__VA_ARGS__); !linnet_tried.ok()) return linnet_tried.error(); \
  } while (false)

// LINNET_ASSIGN(auto name, result) takes a Result's value, or returns its error.
#define LINNET_ASSIGN(target, ...) \
  LINNET_ASSIGN_VIA(LINNET_JOIN(linnet_result_, __LINE__), target, __VA_ARGS__)
#define LINNET_ASSIGN_VIA(result, target, ...) \
  auto result = (__VA_ARGS__);                 \
  if (!result.ok()) return result.error();     \
  target = *std::move(result)
#define LINNET_JOIN(a, b) LINNET_JOIN_EXPANDED(a, b)
#define LINNET_JOIN_EXPANDED(a, b) a##b
