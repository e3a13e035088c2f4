#pragma once

#include <histedit.h>

#include <memory>

#include "base/result.h"

namespace linnet::cli {

// Reads UTF-8 lines from the terminal, with editing and a history that is never written to a file. It draws
// on standard error. Use it inside an InterruptScope.
class LineEditor {
 public:
  struct Line {
    enum Kind { kText, kInterrupted, kEnd };
    Kind kind;
    std::string text;  // Has line feeds only where they were pasted.
  };

  static Result<std::unique_ptr<LineEditor>> create();
  LineEditor(const LineEditor&) = delete;
  ~LineEditor();

  Line read(std::string_view prompt);

 private:
  LineEditor() = default;
  static char* current_prompt(EditLine* editor);

  EditLine* editor_ = nullptr;  // Points back at this object, which therefore cannot move.
  History* history_ = nullptr;
  std::string prompt_;
};

}  // namespace linnet::cli
