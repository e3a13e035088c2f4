#pragma once

// A random Llama model that compiles in a moment. Tokens 0 to 255 are the bytes.

#include "compiler/compile.h"
#include "linnet/linnet.h"
#include "support/files.h"

namespace linnet::testing {

inline constexpr linnet_token kEndOfText = 256;  // The end token of config.json.
inline constexpr linnet_token kTurnStart = 257;
inline constexpr linnet_token kTurnEnd = 258;  // The end token of the tokenizer.
inline constexpr linnet_token kFirstPadding = 259;
inline constexpr size_t kVocabulary = 270;
inline constexpr uint32_t kContext = 1024;

// In place of a weight type: q4, where a token sees only the last 100.
inline constexpr const char* kWindowed = "windowed";
// The same: q4, where the first layer is a gated delta net.
inline constexpr const char* kRecurrent = "recurrent";

void write_tiny_source(const TemporaryFolder& folder, std::string_view kind = "");

SigningKey tiny_key();

// Compiled once for the whole program.
Path tiny_model(const std::string& weights = "f32");

}  // namespace linnet::testing
