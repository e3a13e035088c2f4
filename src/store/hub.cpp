#include "store/hub.h"

#include <unistd.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "base/json.h"
#include "store/download.h"
#include "store/system.h"

namespace linnet {
namespace {

constexpr std::string_view kConfig = "config.json";
constexpr std::string_view kWeights = "model.safetensors";
constexpr std::string_view kIndex = "model.safetensors.index.json";
constexpr std::string_view kOptionalFiles[] = {"generation_config.json", "tokenizer.json",
                                               "tokenizer_config.json",  "special_tokens_map.json",
                                               "chat_template.jinja",    "README.md"};
// Of a sentence-transformers model.
constexpr std::string_view kSentenceFiles[] = {"sentence_bert_config.json",
                                               "config_sentence_transformers.json", "1_Pooling/config.json"};
constexpr std::string_view kRecord = "complete";
constexpr size_t kMaxListBytes = size_t{64} << 20;

// Safe both as a file name and in a URL.
bool is_plain_word(std::string_view word) {
  constexpr std::string_view kAllowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
  return !word.empty() && word.front() != '.' && word.front() != '-' &&
         word.find_first_not_of(kAllowed) == word.npos;
}

bool is_commit(std::string_view text) {
  return text.size() == 40 && from_hex(text);
}

struct HubName {
  std::string repo;
  std::string revision;  // Escaped for a URL.
};

Result<HubName> parse_hub_name(std::string_view name) {
  const size_t at = name.find('@');
  const std::string_view repo = name.substr(0, at);
  std::string_view rest = at == name.npos ? "main" : name.substr(at + 1);
  const size_t slash = repo.find('/');
  bool valid =
      slash != repo.npos && is_plain_word(repo.substr(0, slash)) && is_plain_word(repo.substr(slash + 1));
  std::string revision;
  for (size_t end = 0; (end = rest.find('/')) != rest.npos; rest.remove_prefix(end + 1)) {
    valid = valid && is_plain_word(rest.substr(0, end));
    revision += concat(rest.substr(0, end), "%2F");
  }
  if (valid && is_plain_word(rest)) return HubName{std::string(repo), concat(revision, rest)};
  return fail(ErrorCode::kInvalidArgument, '"', name,
              "\" is not a Hugging Face name, such as owner/name or owner/name@revision");
}

// One commit of one repository on the hub.
class Repository {
 public:
  static Result<Repository> open(const HubName& name, const ProgressCallback& progress) {
    HttpSettings settings{.endpoint = environment_variable("HF_ENDPOINT"),
                          .token = environment_variable("HF_TOKEN")};
    if (settings.endpoint.empty()) settings.endpoint = "https://huggingface.co";
    settings.token.erase(settings.token.find_last_not_of(" \r\n") + 1);
    Result<HttpClient> client = HttpClient::create(std::move(settings));
    if (!client.ok() && client.error().code == ErrorCode::kUnsupported) return client.error();
    if (!client.ok()) return client.error().within("HF_ENDPOINT or HF_TOKEN");
    Repository repository(*std::move(client), name, progress);
    LINNET_ASSIGN(const HttpReply reply, repository.ask(kConfig));
    if (!is_success(reply)) return repository.refusal(reply);
    repository.revision_ = reply.header("x-repo-commit");
    if (is_commit(repository.revision_)) return repository;
    return fail(ErrorCode::kMalformed,
                "the server names no commit, so it is no Hugging Face hub; check "
                "HF_ENDPOINT, and whether this network wants a sign-in");
  }

  const std::string& commit() const { return revision_; }

  // Empty if the commit has no such file.
  Result<std::optional<RemoteFile>> find(std::string_view file) {
    LINNET_ASSIGN(const HttpReply reply, ask(file));
    if (reply.status == 404) return std::nullopt;
    if (!is_success(reply)) return refusal(reply).within(file);
    LINNET_ASSIGN(RemoteFile remote, within(file, describe_remote_file(path_of(file), reply)));
    return remote;
  }

  Status fetch(const RemoteFile& remote, const Path& target) {
    Status status = download(client_, remote, target, progress_);
    if (status.ok() || status.error().code == ErrorCode::kCancelled) return status;
    return status.error().within(target.filename().string());
  }

 private:
  Repository(HttpClient client, const HubName& name, const ProgressCallback& progress)
      : client_(std::move(client)), repo_(name.repo), revision_(name.revision), progress_(progress) {}

  static bool is_success(const HttpReply& reply) { return reply.status >= 200 && reply.status < 400; }

  std::string path_of(std::string_view file) const {
    return concat('/', repo_, "/resolve/", revision_, '/', file);
  }

  Result<HttpReply> ask(std::string_view file) {
    return probe(client_, path_of(file), progress_, concat("looking up ", repo_));
  }

  Error refusal(const HttpReply& reply) const {
    const std::string_view reason = reply.header("x-error-code");
    const std::string_view advice = client_.settings().token.empty()
                                        ? "set HF_TOKEN to an access token"
                                        : "check that HF_TOKEN is valid and gives access";
    const std::string status = concat(" (HTTP ", reply.status, ')');
    if (reason == "GatedRepo") {
      return fail(ErrorCode::kNotFound, "the model is gated", status,
                  ": accept its terms at https://huggingface.co/", repo_, " and ", advice);
    }
    if (reason == "RevisionNotFound")
      return fail(ErrorCode::kNotFound, "the model has no such revision", status);
    if (reason == "EntryNotFound") {
      return fail(ErrorCode::kNotFound, "the repository has no config.json", status,
                  ", so it is not a model in the transformers layout");
    }
    if (reply.status == 401 || reply.status == 403) {
      return fail(ErrorCode::kNotFound, "the model is unknown, private or gated", status,
                  ": check its name, or ", advice);
    }
    if (reply.status == 404)
      return fail(ErrorCode::kNotFound, "the hub has no such model", status, ": check its name");
    return fail(ErrorCode::kIo, "the hub refused the request", status);
  }

  HttpClient client_;
  std::string repo_, revision_;
  const ProgressCallback& progress_;
};

// Ordered by file name.
using FileList = std::map<std::string, RemoteFile, std::less<>>;

Result<std::set<std::string>> shards_in(const Path& index_path) {
  LINNET_ASSIGN(const std::string text, read_text_file(index_path, kMaxListBytes));
  LINNET_ASSIGN(const Json index, parse_json(text));
  const Json* weight_map = find_member(index, "weight_map");
  if (!weight_map || !weight_map->is_object() || weight_map->empty()) {
    return fail(ErrorCode::kMalformed, "\"weight_map\" is missing or lists no tensors");
  }
  std::set<std::string> shards;
  for (const Json& value : *weight_map) {
    LINNET_ASSIGN(std::string shard, json_as<std::string>(value));
    if (!is_plain_word(shard) || !shard.ends_with(".safetensors")) {
      return fail(ErrorCode::kMalformed, "the shard \"", shard,
                  "\" is not a safetensors file in the model's folder");
    }
    shards.insert(std::move(shard));
  }
  return shards;
}

// Returns all that the folder then holds.
Result<FileList> fetch_files(Repository& repository, const Path& folder, const SourceCheck& before_weights) {
  FileList files, weights;
  const auto fetch_if_there = [&](std::string_view name) -> Result<bool> {
    LINNET_ASSIGN(const auto remote, repository.find(name));
    if (!remote) return false;
    LINNET_TRY(repository.fetch(*remote, folder / name));
    files.emplace(name, *remote);
    return true;
  };
  LINNET_ASSIGN(const bool has_config, fetch_if_there(kConfig));
  if (!has_config)
    return fail(ErrorCode::kNotFound, "the hub has no config.json at commit ", repository.commit());
  for (const std::string_view name : kOptionalFiles) LINNET_TRY(fetch_if_there(name));
  LINNET_ASSIGN(const bool has_modules, fetch_if_there("modules.json"));
  if (has_modules) {
    LINNET_TRY(make_folder(folder / "1_Pooling"));
    for (const std::string_view name : kSentenceFiles) LINNET_TRY(fetch_if_there(name));
  }
  if (before_weights) LINNET_TRY(before_weights(folder));

  LINNET_ASSIGN(const auto single, repository.find(kWeights));
  if (single) {
    weights.emplace(kWeights, *single);
  } else {
    LINNET_ASSIGN(const bool has_index, fetch_if_there(kIndex));
    if (!has_index) {
      return fail(ErrorCode::kUnsupported, "the model has no ", kWeights, " or ", kIndex,
                  "; only safetensors weights are downloaded");
    }
    LINNET_ASSIGN(const auto shards, within(kIndex, shards_in(folder / kIndex)));
    for (const std::string& shard : shards) {
      LINNET_ASSIGN(const auto remote, repository.find(shard));
      if (!remote)
        return fail(ErrorCode::kNotFound, "the shard ", shard, " is listed in the index but not on the hub");
      weights.emplace(shard, *remote);
    }
  }
  uint64_t needed = 0;
  for (const auto& [name, remote] : weights) {
    needed += std::min(bytes_to_download(remote, folder / name), UINT64_MAX - needed);
  }
  LINNET_TRY(require_free_space(folder, needed));
  for (const auto& [name, remote] : weights) LINNET_TRY(repository.fetch(remote, folder / name));
  files.merge(weights);
  return files;
}

// The record is the commit, then a line "NAME SIZE" for each file.
Status record_complete(const Path& base, const std::string& commit, const FileList& files) {
  std::string record = concat(commit, '\n');
  for (const auto& [name, remote] : files) record += concat(name, ' ', remote.size, '\n');
  return write_file_atomically(base / kRecord, bytes_of(record));
}

// Empty too if a file has since been deleted or cut.
std::optional<HubSource> complete_copy(const Path& base) {
  const Result<std::string> record = read_file(base / kRecord, kMaxListBytes);
  if (!record.ok()) return std::nullopt;
  std::istringstream words(*record);
  std::string commit;
  if (!(words >> commit) || !is_commit(commit)) return std::nullopt;
  for (std::string name, size; words >> name >> size;) {
    std::error_code problem;
    if (concat(std::filesystem::file_size(base / commit / name, problem)) != size) return std::nullopt;
  }
  return HubSource{base / commit, commit};
}

// The lock is beside the source's folder, so that it can cover the folder's removal.
Result<FileLock> lock_source(const Path& base, const ProgressCallback& progress) {
  const Path path = base.parent_path() / concat('.', base.filename().string(), ".lock");
  return FileLock::acquire(path, progress, "waiting for another download of this model");
}

Result<HubSource> synchronise(const Path& base, const HubName& name, const ProgressCallback& progress,
                              const SourceCheck& before_weights) {
  LINNET_ASSIGN(Repository repository, Repository::open(name, progress));
  HubSource source{base / repository.commit(), repository.commit()};
  LINNET_TRY(make_folder(source.folder));
  LINNET_ASSIGN(const FileList files, fetch_files(repository, source.folder, before_weights));
  LINNET_TRY(record_complete(base, source.commit, files));
  LINNET_ASSIGN(const auto entries, list_folder(base));
  for (const std::string& entry : entries) {
    if (is_commit(entry) && entry != source.commit) LINNET_TRY(remove_tree(base / entry));
  }
  return source;
}

}  // namespace

bool is_hub_name(std::string_view name) {
  return parse_hub_name(name).ok();
}

Result<HubSource> fetch_hub_source(const Home& home, std::string_view name, const ProgressCallback& progress,
                                   const SourceCheck& before_weights) {
  LINNET_ASSIGN(const HubName parsed, parse_hub_name(name));
  LINNET_ASSIGN(const Path base, home.source_folder(name));
  // Looked for before locking too, since the home may be read-only or an update may be running.
  if (const auto copy = complete_copy(base)) return *copy;
  LINNET_ASSIGN(const FileLock lock, lock_source(base, progress));
  if (const auto copy = complete_copy(base)) return *copy;
  return within(name, synchronise(base, parsed, progress, before_weights));
}

Result<HubSource> update_hub_source(const Home& home, std::string_view name, const ProgressCallback& progress,
                                    const SourceCheck& before_weights) {
  LINNET_ASSIGN(const HubName parsed, parse_hub_name(name));
  LINNET_ASSIGN(const Path base, home.source_folder(name));
  LINNET_ASSIGN(const FileLock lock, lock_source(base, progress));
  return within(name, synchronise(base, parsed, progress, before_weights));
}

Status with_hub_config(const Home& home, std::string_view name, const ProgressCallback& progress,
                       const std::function<Status(const Path& file)>& use) {
  LINNET_ASSIGN(const HubName parsed, parse_hub_name(name));
  LINNET_ASSIGN(Repository repository, within(name, Repository::open(parsed, progress)));
  LINNET_ASSIGN(const auto remote, within(name, repository.find(kConfig)));
  if (!remote) return fail(ErrorCode::kNotFound, name, ": the hub has no config.json");
  const Path folder = home.root() / concat("config-", getpid());
  LINNET_TRY(make_folder(folder));
  Status status = repository.fetch(*remote, folder / kConfig);
  if (status.ok()) status = use(folder / kConfig);
  LINNET_TRY(remove_tree(folder));
  return within(name, status);
}

Result<std::string> latest_hub_commit(std::string_view name, const ProgressCallback& progress) {
  LINNET_ASSIGN(const HubName parsed, parse_hub_name(name));
  LINNET_ASSIGN(const Repository repository, within(name, Repository::open(parsed, progress)));
  return repository.commit();
}

Result<bool> remove_hub_source(const Home& home, std::string_view name, const ProgressCallback& progress) {
  LINNET_ASSIGN(const Path base, home.source_folder(name));
  LINNET_ASSIGN(const FileLock lock, lock_source(base, progress));
  return remove_tree(base);
}

}  // namespace linnet
