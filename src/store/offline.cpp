// In place of http.cpp and download.cpp, in a build with no libcurl and no OpenSSL. With no client, nothing
// reaches the functions after the first.

#include "store/download.h"

namespace linnet {
namespace {

Error cannot_download() {
  return fail(ErrorCode::kUnsupported,
              "this build of linnet cannot download; compile the model elsewhere, or copy its files here");
}

}  // namespace

Result<HttpClient> HttpClient::create(HttpSettings) {  // NOLINT(performance-unnecessary-value-param)
  return cannot_download();
}

std::string_view HttpReply::header(std::string_view) const {
  return {};
}

Result<HttpReply> probe(HttpClient&, const std::string&, const ProgressCallback&, std::string_view) {
  return cannot_download();
}

Result<std::pair<HttpReply, std::string>> fetch_text(HttpClient&, const std::string&, const ProgressCallback&,
                                                     std::string_view) {
  return cannot_download();
}

Result<uint64_t> remote_size(HttpClient&, const std::string&, const ProgressCallback&) {
  return cannot_download();
}

Result<bool> has_contents_of(const RemoteFile&, const Path&, const ProgressCallback&) {
  return cannot_download();
}

Result<RemoteFile> describe_remote_file(const std::string&, const HttpReply&) {
  return cannot_download();
}

uint64_t bytes_to_download(const RemoteFile& remote, const Path&) {
  return remote.size;
}

Status require_free_space(const Path&, uint64_t) {
  return cannot_download();
}

Status download(HttpClient&, const RemoteFile&, const Path&, const ProgressCallback&) {
  return cannot_download();
}

}  // namespace linnet
