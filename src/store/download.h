#pragma once

#include <string>

#include "base/progress.h"
#include "platform/file.h"
#include "store/http.h"

namespace linnet {

struct RemoteFile {
  std::string path;  // Below the client's endpoint.
  uint64_t size = 0;
  std::string
      hash;  // 64 hex digits of SHA-256, or 40 of git's SHA-1 of the blob. Empty: the caller checks the file.
};

// A HEAD request, tried again after passing failures. `stage` is reported while it waits.
Result<HttpReply> probe(HttpClient& client, const std::string& path, const ProgressCallback& progress,
                        std::string_view stage);
// The size and hash that a successful probe names. A file with no hash is refused.
Result<RemoteFile> describe_remote_file(const std::string& path, const HttpReply& reply);

// A GET of up to 16 MiB, tried again in the same way. The body is empty unless the status is 200.
Result<std::pair<HttpReply, std::string>> fetch_text(HttpClient& client, const std::string& path,
                                                     const ProgressCallback& progress,
                                                     std::string_view stage);
// For any server. A signed address may refuse a HEAD, so this starts a GET and breaks it off.
Result<uint64_t> remote_size(HttpClient& client, const std::string& path, const ProgressCallback& progress);
// Whether a file that is here already is that one.
Result<bool> has_contents_of(const RemoteFile& remote, const Path& path, const ProgressCallback& progress);

// What download() has yet to write.
uint64_t bytes_to_download(const RemoteFile& remote, const Path& target);
Status require_free_space(const Path& folder, uint64_t bytes);

// Fills TARGET.part, resuming what is there, and renames it once its hash matches. After a failure or a
// cancellation the part stays, unless it is known to be wrong. A target of the right size is left alone.
// The caller keeps other processes away from the target.
Status download(HttpClient& client, const RemoteFile& remote, const Path& target,
                const ProgressCallback& progress);

}  // namespace linnet
