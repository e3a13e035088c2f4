#include "store/home.h"

#include <algorithm>

#include "base/ascii.h"
#include "format/signing.h"
#include "store/system.h"

namespace linnet {
namespace {

constexpr size_t kMaxNameBytes = 200;
constexpr size_t kMaxReceiptBytes = 65536;
constexpr std::string_view kManifestSuffix = ".json";
constexpr std::string_view kDefaultTag = ":latest";

bool same_but_for_case(std::string_view a, std::string_view b) {
  return in_lower_case(a) == in_lower_case(b);
}

bool is_valid_name(std::string_view name) {
  bool starts_part = true;
  for (const char letter : in_lower_case(name)) {
    const bool word = (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9') || letter == '_';
    const bool separator = letter == '/' || letter == ':' || letter == '@';
    if (!word && (starts_part || !(separator || letter == '.' || letter == '-'))) return false;
    starts_part = separator;
  }
  return !starts_part && name.size() <= kMaxNameBytes && std::ranges::count(name, ':') <= 1;
}

// A name becomes one file name. No name holds '+' or '=', so no two share it.
Result<Path> entry_for(const Path& folder, std::string_view name, std::string_view suffix) {
  if (!is_valid_name(name)) {
    return fail(ErrorCode::kInvalidArgument, '"', name, "\" is not a model name: use up to ", kMaxNameBytes,
                " letters, digits, dots, dashes and underscores, as in name, name:tag or owner/name");
  }
  if (same_but_for_case(name.substr(std::min(name.find(':'), name.size())), kDefaultTag)) {
    name.remove_suffix(kDefaultTag.size());
  }
  std::string entry = concat(name, suffix);
  std::ranges::replace(entry, '/', '+');
  std::ranges::replace(entry, ':', '=');
  LINNET_TRY(make_folder(folder));
  // Some file systems ignore case, so it is ignored on all.
  LINNET_ASSIGN(const auto present, list_folder(folder));
  const auto found =
      std::ranges::find_if(present, [&](const auto& other) { return same_but_for_case(other, entry); });
  return folder / (found == present.end() ? entry : *found);
}

std::optional<Path> receipt_path(const Path& root, const Path& model) {
  std::error_code problem;
  const Path canonical = std::filesystem::weakly_canonical(model, problem);
  if (problem) return std::nullopt;
  return root / "receipts" / to_hex(digest_of({bytes_of(canonical.native())}));
}

}  // namespace

std::string with_tag(std::string_view name) {
  return concat(name, name.find(':') == name.npos ? kDefaultTag : "");
}

bool is_same_name(std::string_view a, std::string_view b) {
  return same_but_for_case(with_tag(a), with_tag(b));
}

Result<Home> Home::locate() {
  if (const Path chosen = environment_variable("LINNET_HOME"); !chosen.empty()) return Home(chosen);
#ifdef __APPLE__
  const Path below_user = "Library/Application Support/Linnet";
#else
  // The XDG rules have a relative path ignored.
  if (const Path data = environment_variable("XDG_DATA_HOME"); data.is_absolute())
    return Home(data / "linnet");
  const Path below_user = ".local/share/linnet";
#endif
  if (const Path user = environment_variable("HOME"); !user.empty()) return Home(user / below_user);
  return fail(ErrorCode::kNotFound, "there is no folder for models and keys: set LINNET_HOME or HOME");
}

Result<Path> Home::incoming_path(std::string_view name) const {
  return entry_for(blob_folder(), in_lower_case(name), ".incoming");
}

Result<Path> Home::manifest_path(std::string_view name) const {
  return entry_for(root_ / "models", name, kManifestSuffix);
}

std::string Home::name_of_manifest(const Path& path) {
  std::string name = path.stem();
  std::ranges::replace(name, '+', '/');
  std::ranges::replace(name, '=', ':');
  return name;
}

Result<std::vector<std::string>> Home::model_names() const {
  LINNET_ASSIGN(const auto entries, list_folder(root_ / "models"));
  std::vector<std::string> names;
  for (const std::string& entry : entries) {
    if (!entry.ends_with(kManifestSuffix)) continue;
    std::string name = name_of_manifest(entry);
    if (is_valid_name(name)) names.push_back(std::move(name));
  }
  std::ranges::sort(names);
  return names;
}

Result<Path> Home::source_folder(std::string_view name) const {
  return entry_for(root_ / "sources", name, "");
}

std::optional<std::vector<uint8_t>> Home::load_receipt(const Path& model) const {
  const std::optional<Path> path = receipt_path(root_, model);
  if (!path) return std::nullopt;
  const Result<std::string> contents = read_file(*path, kMaxReceiptBytes);
  if (!contents.ok()) return std::nullopt;
  return std::vector<uint8_t>(contents->begin(), contents->end());
}

void Home::save_receipt(const Path& model, Bytes receipt) const {
  const std::optional<Path> path = receipt_path(root_, model);
  // Whoever can write a receipt can have verification skipped, so only the user may.
  if (path && make_folder(path->parent_path(), 0700).ok()) (void)write_file_atomically(*path, receipt, 0600);
}

void Home::remove_receipt(const Path& model) const {
  if (const std::optional<Path> path = receipt_path(root_, model)) (void)remove_tree(*path);
}

}  // namespace linnet
