#pragma once

#include <optional>
#include <string>
#include <vector>

#include "platform/file.h"

namespace linnet {

// "name:latest" for "name", as Ollama lists it.
std::string with_tag(std::string_view name);
bool is_same_name(std::string_view a, std::string_view b);

// The folder of one user's state. Its parts are made when first needed:
//   models/NAME.json     what is installed under a name; see catalog.h
//   blobs/               the files that those name
//   sources/NAME/        downloads from the hub
//   receipts/HASH        verification receipts
//   profiles/            what tuning found
//   cache/               compiled graphs, and markers of drivers that crashed
//   keys/                see keys.h
//
// A name has letters, digits and ". _ - / : @". As in Ollama, case does not count and NAME:latest is NAME.
class Home {
 public:
  // LINNET_HOME, or else the platform's data folder.
  static Result<Home> locate();
  explicit Home(Path root) : root_(std::move(root)) {}

  const Path& root() const { return root_; }
  Path profile_folder() const { return root_ / "profiles"; }
  Path cache_folder() const { return root_ / "cache"; }
  Path blob_folder() const { return root_ / "blobs"; }

  // Where the name's manifest is, or would be. The parent folder exists.
  Result<Path> manifest_path(std::string_view name) const;
  static std::string name_of_manifest(const Path& path);
  // Where a file for the name is made, before it becomes a blob. The same holds.
  Result<Path> incoming_path(std::string_view name) const;
  // Sorted, and spelt as at installation.
  Result<std::vector<std::string>> model_names() const;
  // Where the source's files are, or would be, downloaded. The parent folder exists.
  Result<Path> source_folder(std::string_view name) const;

  // Receipts only save time, so failures are not reported. They are found by the file's canonical path.
  std::optional<std::vector<uint8_t>> load_receipt(const Path& model) const;
  void save_receipt(const Path& model, Bytes receipt) const;
  void remove_receipt(const Path& model) const;

 private:
  Path root_;
};

}  // namespace linnet
