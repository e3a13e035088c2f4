#include "cli/chat.h"

#include <algorithm>

#include "cli/console.h"
#include "cli/interrupt.h"
#include "cli/line_editor.h"

namespace linnet::cli {
namespace {

constexpr std::string_view kQuotes = R"(""")";
constexpr std::string_view kBlanks = " \t\n";
constexpr std::string_view kHelp = R"(  /clear        Forget the conversation
  /system TEXT  Set the system message; with no TEXT, go back to the model's own
  /stats        Show the speed of the last answer, and how full the context is
  /help         Show this list
  /bye          Leave, as Ctrl-D does

Put """ before and after a message of several lines. Pasted lines stay one message.
Ctrl-C stops an answer. The up arrow brings back earlier messages.)";

std::string_view trimmed(std::string_view text, std::string_view letters = kBlanks) {
  text.remove_prefix(std::min(text.find_first_not_of(letters), text.size()));
  return text.substr(0, text.find_last_not_of(letters) + 1);
}

// "/clear" and "/system text" are commands. "/etc/hosts is missing" and "/* why? */" are messages.
bool is_command(std::string_view line) {
  const std::string_view word = line.substr(0, line.find_first_of(kBlanks));
  return word == "/?" || (word.size() > 1 && word.front() == '/' &&
                          word.find_first_not_of("abcdefghijklmnopqrstuvwxyz", 1) == word.npos);
}

class Chat {
 public:
  Chat(const Generator& generator, Conversation& conversation, LineEditor& editor)
      : generator_(generator), conversation_(conversation), editor_(editor) {}

  Status converse() {
    tell("Type a message. /help lists the commands, and Ctrl-D leaves.");
    if (conversation_.messages() > 0)
      tell("The conversation goes on after ", conversation_.messages(), " saved messages.");
    LINNET_TRY(answer_calls());
    while (!leaving_) {
      const std::optional<std::string> line = read_line(">>> ");
      if (!line) continue;
      if (is_command(trimmed(*line))) {
        obey(trimmed(*line));
      } else if (const auto message = unquote(*line); message && !trimmed(*message).empty()) {
        LINNET_TRY(reply({{"user", *message}}));
        LINNET_TRY(answer_calls());
      }
    }
    return {};
  }

 private:
  // Absent after Ctrl-C, and at the end of the input.
  std::optional<std::string> read_line(std::string_view prompt) {
    LineEditor::Line line = editor_.read(prompt);
    if (line.kind == LineEditor::Line::kText) return std::move(line.text);
    leaving_ = line.kind == LineEditor::Line::kEnd;
    tell(leaving_ ? "" : "\nCtrl-D or /bye leaves.");
    return std::nullopt;
  }

  // If `start` opens with triple quotes, reads on until they close.
  std::optional<std::string> unquote(std::string_view start) {
    if (!trimmed(start).starts_with(kQuotes)) return std::string(start);
    std::string text(start.substr(start.find(kQuotes) + kQuotes.size()));
    while (!trimmed(text).ends_with(kQuotes)) {
      const std::optional<std::string> line = read_line("... ");
      if (!line) return std::nullopt;
      text += concat('\n', *line);
    }
    text.resize(text.rfind(kQuotes));
    return std::string(trimmed(text, "\n"));
  }

  void obey(std::string_view line) {
    const std::string_view command = line.substr(0, line.find_first_of(kBlanks));
    if (command == "/bye" || command == "/exit") {
      leaving_ = true;
    } else if (command == "/help" || command == "/?") {
      tell(kHelp);
    } else if (command == "/clear") {
      report_unsaved(conversation_.clear());
      statistics_.reset();
      tell("The conversation is forgotten.");
    } else if (command == "/system") {
      set_system(trimmed(line.substr(command.size())));
    } else if (command == "/stats") {
      tell(statistics_.value_or("There is no answer yet."));
    } else {
      tell("There is no command ", command, ". /help lists them.");
    }
  }

  void set_system(std::string_view argument) {
    if (generator_.options().raw) return tell("With --raw there is no system message.");
    const std::optional<std::string> text = unquote(argument);
    if (!text) return;
    report_unsaved(conversation_.set_system(text->empty() ? std::nullopt : text));
    tell(!text->empty() ? "The system message is set." : "The system message is the model's own.");
  }

  // The user plays the tools, until the model is done with them or Ctrl-C gives up on its calls.
  Status answer_calls() {
    while (!conversation_.open_calls().empty()) {
      std::vector<Message> results;
      for (const Call& call : conversation_.open_calls()) {
        const std::optional<std::string> line = read_line(concat(escaped(call.name), " returns: "));
        if (line && is_command(trimmed(*line))) {
          obey(trimmed(*line));
          return {};
        }
        const std::optional<std::string> result = line ? unquote(*line) : std::nullopt;
        if (!result) return {};
        results.push_back({"tool", *result});
      }
      LINNET_TRY(reply(results));
    }
    return {};
  }

  Status reply(const std::vector<Message>& asked) {
    const Result<Answer> answer = generator_.answer(conversation_.followed_by(asked));
    if (!answer.ok()) return recover(answer.error());

    report_unsaved(conversation_.add(asked, *answer));
    generator_.report_cuts(*answer);
    statistics_ = generator_.statistics(*answer);
    if (generator_.options().verbose) tell(*statistics_);
    if (answer->filled_context) tell_context_is_full();
    tell("");
    return {};
  }

  // The chat goes on without the message, unless no other message could fare better.
  Status recover(const Error& error) const {
    if (error.code == ErrorCode::kIo || error.code == ErrorCode::kInvalidArgument) return error;
    tell("error: ", error.message);
    if (error.code == ErrorCode::kContextFull) tell_context_is_full();
    return {};
  }

  // The chat goes on, and the next save may succeed.
  static void report_unsaved(const Status& saved) {
    if (!saved.ok()) tell("error: the session was not saved: ", saved.error().message);
  }

  void tell_context_is_full() const {
    tell("The context of ", generator_.context(),
         " tokens is full. /clear empties it, and --context sets its size.",
         generator_.options().runtime.rolls ? "" : " With --overflow roll, the oldest turns make room.");
  }

  const Generator& generator_;
  Conversation& conversation_;
  LineEditor& editor_;
  std::optional<std::string> statistics_;
  bool leaving_ = false;
};

}  // namespace

Status chat(const Generator& generator, Conversation& conversation) {
  // Held throughout, so that Ctrl-C between an answer and the next prompt does not end the program.
  const InterruptScope interrupts;
  LINNET_ASSIGN(const std::unique_ptr<LineEditor> editor, LineEditor::create());
  return Chat(generator, conversation, *editor).converse();
}

}  // namespace linnet::cli
