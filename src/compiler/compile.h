#pragma once

#include "base/progress.h"
#include "format/signing.h"
#include "platform/file.h"

namespace linnet {

struct CompileOptions {
  Path source;  // A folder in Hugging Face's layout, or a GGUF file.
  Path lora;    // A PEFT adapter's folder, to merge into the weights. May be empty.
  Path output;
  std::string hub_name, revision;    // Where the folder came from, if from the hub.
  std::string weights;               // A type's name. Empty: the model's usual one, unless there is a size.
  std::optional<uint64_t> size;      // The most bytes for the file. It gets the best mix of types that fits.
  std::vector<std::string> tensors;  // Rules of the form PATTERN=TYPE. A later one wins.
  // Slower and better. Saves its progress in progress_path(output), and carries on from there.
  bool thorough = false;
  Path calibration;    // Text or JSON Lines to use in place of the built-in text. May be empty.
  Path imatrix;        // llama.cpp's column statistics, to use in place of ours. May be empty.
  size_t threads = 0;  // 0: all that the process may use. Never changes the output.
  ProgressCallback progress;
  std::function<void(std::string_view)> warn, note;  // Each may be empty.
};

Path progress_path(const Path& output);

// Refuses options or a model that compile() would, from the folder's small files alone.
Status check_source(const CompileOptions& options);

// The output appears whole or not at all. The same source, options, key and kernel tier give the same bytes.
Status compile(const CompileOptions& options, const SigningKey& key);

}  // namespace linnet
