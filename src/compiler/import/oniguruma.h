#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

// Tokenizer files hold patterns for the Oniguruma library, and the runtime has PCRE2.
namespace linnet {

// A PCRE2 pattern with the same matches. Where the dialects differ and no translation is known, kUnsupported
// names the construct.
Result<std::string> pcre2_from_oniguruma(std::string_view pattern);

// A PCRE2 pattern that matches just this text.
std::string pcre2_from_literal(std::string_view text);

}  // namespace linnet
