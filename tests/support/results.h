#pragma once

#include <gtest/gtest.h>

#include <stdexcept>

#include "base/result.h"

namespace linnet::testing {

// The value of a Result that must have succeeded; otherwise the test fails with the error's message.
template <typename T>
T must(Result<T> result) {
  if (!result.ok()) throw std::runtime_error(result.error().message);
  return *std::move(result);
}

inline void must(const Status& status) {
  if (!status.ok()) throw std::runtime_error(status.error().message);
}

// EXPECT_TRUE(fails_with(result, ErrorCode::kMalformed, "part of the message"))
template <typename Outcome>
::testing::AssertionResult fails_with(const Outcome& outcome, ErrorCode code, std::string_view part) {
  if (outcome.ok()) return ::testing::AssertionFailure() << "it succeeded";
  const Error& error = outcome.error();
  if (error.code == code && error.message.find(part) != std::string::npos)
    return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "code " << static_cast<int>(error.code) << ": " << error.message;
}

}  // namespace linnet::testing
