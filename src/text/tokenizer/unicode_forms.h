#pragma once

#include "text/tokenizer/traced_text.h"

namespace linnet::tokenizing {

struct NormalForm {
  bool compatibility;  // The K of NFKC and NFKD.
  bool composed;
};

// A character that is composed from several has the origins of them all.
TracedText to_normal_form(const TracedText& text, NormalForm form);

// Character by character, so a final sigma is like any other.
TracedText to_lowercase(const TracedText& text);

}  // namespace linnet::tokenizing
