#pragma once

// A SOURCE is a local folder or GGUF file or, if there is none of that name, a model on the hub.

#include "cli/progress_display.h"
#include "cli/runtime.h"
#include "host/pull.h"

namespace linnet::cli {

// The options with callbacks that use the display.
CompileOptions shown_on(ProgressDisplay& display, CompileOptions options);

// Downloads the source if need be and compiles it, showing progress. The caller sets all the
// options but the source's place and the callbacks.
Status compile_source(const Home& home, const std::string& source, CompileOptions options,
                      const SigningKey& key);
// The same for options.lora alone. From the hub, it needs only config.json.
Status compile_adapter_for(const Home& home, const std::string& source, CompileOptions options,
                           const SigningKey& key);

// What a source would come to once compiled to `weights`. It reads or downloads only config.json, which
// `source` may also name, or a GGUF file's header.
Result<linnet_memory_use> fit_source(const Home& home, linnet_engine* engine, const std::string& source,
                                     const std::string& weights, const RuntimeOptions& runtime);

// As resolve_model, but a source that is not installed yet, or a local one that has changed, is installed
// first.
Result<Installed> find_or_install_model(const Home& home, linnet_engine* engine, const std::string& source,
                                        const RuntimeOptions& runtime);

}  // namespace linnet::cli
