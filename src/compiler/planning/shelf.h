#pragma once

#include "compiler/planning/piece.h"
#include "format/signing.h"

namespace linnet {

// Where a compile keeps its finished work, out of memory, by name.
//
// It is a file of checksummed records that only grows. A lasting shelf outlives an interruption or a kill,
// and the next compile with the same fingerprint finds there every record that was written whole.
class Shelf {
 public:
  // Has no name, and leaves nothing behind. It takes its space beside `output`.
  static Result<Shelf> temporary(const Path& output);
  // Starts afresh if what is there has another fingerprint. Fails if another compile is using it.
  static Result<Shelf> lasting(const Path& path, const Digest& fingerprint);

  // Whether it holds work, beyond its fingerprint.
  bool resumed() const { return records_.size() > 1; }
  // Whether it dropped work that had another fingerprint.
  bool was_stale() const { return was_stale_; }

  bool has(const std::string& name) const { return records_.contains(name); }
  Status put(const std::string& name, Bytes contents);
  // Adds to the contents of the record that was put last. Only on a temporary shelf.
  Status extend(const std::string& name, Bytes more);
  // The name must be there. The contents start on a cache line.
  Result<Mapping> get(const std::string& name) const;

  Status put(const std::string& name, const Piece& piece);
  Result<Piece> piece(const std::string& name) const;

  // Removes a lasting shelf's file.
  void discard() const;

 private:
  struct Record {
    uint64_t offset, bytes;
  };

  const File& file() const { return lasting_ ? *lasting_ : temporary_->file(); }
  Status recover();

  std::optional<File> lasting_;
  std::optional<AtomicFile> temporary_;
  std::map<std::string, Record> records_;
  uint64_t end_ = 0;
  bool was_stale_ = false;
};

}  // namespace linnet
