#include "compiler/planning/shelf.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/buffer.h"
#include "format/directory.h"

namespace linnet {
namespace {

// It is followed by the name and, on the next cache line, the contents.
struct RecordHeader {
  std::array<char, 16> magic = {"linnet progress"};
  uint64_t name_bytes = 0, content_bytes = 0;
  Digest digest{};  // Of both. A temporary shelf is never read back by another process, and leaves it zero.
};

uint64_t contents_offset(uint64_t record, const RecordHeader& header) {
  return round_up(record + sizeof header + header.name_bytes, kCacheLine);
}

}  // namespace

Result<Shelf> Shelf::temporary(const Path& output) {
  Shelf shelf;
  LINNET_ASSIGN(AtomicFile file, AtomicFile::create(output));
  shelf.temporary_.emplace(std::move(file));
  return shelf;
}

Result<Shelf> Shelf::lasting(const Path& path, const Digest& fingerprint) {
  const int descriptor = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
  if (descriptor < 0) return system_error("create", path);
  Shelf shelf;
  shelf.lasting_.emplace(descriptor, path);
  if (flock(descriptor, LOCK_EX | LOCK_NB) != 0) {
    return errno == EWOULDBLOCK ? fail(ErrorCode::kBusy, "another compile is using ", path.string())
                                : system_error("lock", path);
  }
  LINNET_TRY(shelf.recover());
  const std::string mark = to_hex(fingerprint);
  if (!shelf.has(mark)) {
    shelf.was_stale_ = shelf.resumed();
    shelf.records_.clear();
    shelf.end_ = 0;
  }
  if (ftruncate(descriptor, static_cast<off_t>(shelf.end_)) != 0) return system_error("write", path);
  if (!shelf.has(mark)) LINNET_TRY(shelf.put(mark, Bytes()));
  return shelf;
}

Status Shelf::recover() {
  LINNET_ASSIGN(const File::Identity identity, file().identity());
  for (uint64_t at = 0; fits_within(at, 1, identity.size); at = round_up(end_, kCacheLine)) {
    RecordHeader header;
    const bool whole = file().read_at(at, {reinterpret_cast<uint8_t*>(&header), sizeof header}).ok();
    if (at == 0 && header.magic != RecordHeader().magic) {
      return fail(ErrorCode::kInvalidArgument, file().name().string(),
                  " is in the way: it is not a compile's saved progress");
    }
    if (!whole || !fits_within(at + sizeof header, header.name_bytes, identity.size)) break;
    const Record record = {contents_offset(at, header), header.content_bytes};
    if (record.bytes > 0 && !fits_within(record.offset, record.bytes, identity.size)) break;
    LINNET_ASSIGN(const Mapping name, Mapping::of_file(file(), at + sizeof header, header.name_bytes));
    LINNET_ASSIGN(const Mapping contents, Mapping::of_file(file(), record.offset, record.bytes));
    if (digest_of({name.bytes(), contents.bytes()}) != header.digest) break;
    records_[std::string(text_of(name.bytes()))] = record;
    end_ = record.offset + record.bytes;
  }
  return {};
}

Status Shelf::put(const std::string& name, Bytes contents) {
  const RecordHeader header = {.name_bytes = name.size(),
                               .content_bytes = contents.size(),
                               .digest = lasting_ ? digest_of({bytes_of(name), contents}) : Digest()};
  const uint64_t at = round_up(end_, kCacheLine);
  const Record record = {contents_offset(at, header), contents.size()};
  LINNET_TRY(file().write_at(at, bytes_of(std::span(&header, 1))));
  LINNET_TRY(file().write_at(at + sizeof header, bytes_of(name)));
  LINNET_TRY(file().write_at(record.offset, contents));
  records_[name] = record;
  end_ = record.offset + record.bytes;
  return {};
}

Status Shelf::extend(const std::string& name, Bytes more) {
  LINNET_TRY(file().write_at(end_, more));
  records_.at(name).bytes += more.size();
  end_ += more.size();
  return {};
}

Result<Mapping> Shelf::get(const std::string& name) const {
  const Record& record = records_.at(name);
  return Mapping::of_file(file(), record.offset, record.bytes);
}

// The record that has the piece's own name comes last, so a piece is there whole or not at all.
Status Shelf::put(const std::string& name, const Piece& piece) {
  Directory directory = {.plan = {.tensors = piece.tensors}};
  std::vector<uint64_t> indexes;
  for (const auto& [index, op] : piece.ops) {
    indexes.push_back(index);
    directory.plan.ops.push_back(op);
  }
  for (size_t i = 0; i < piece.data.size(); ++i) LINNET_TRY(put(concat(name, '/', i), piece.data[i].bytes()));
  LINNET_TRY(put(name + "/indexes", bytes_of(std::span(indexes))));
  return put(name, bytes_of(write_directory(directory)));
}

Result<Piece> Shelf::piece(const std::string& name) const {
  LINNET_ASSIGN(const Mapping text, get(name));
  LINNET_ASSIGN(const Mapping indexes, get(name + "/indexes"));
  LINNET_ASSIGN(Directory directory, read_directory(text_of(text.bytes())));
  Piece piece = {.tensors = std::move(directory.plan.tensors)};
  for (size_t i = 0; i < directory.plan.ops.size(); ++i) {
    piece.ops[load<uint64_t>(indexes.data() + sizeof(uint64_t) * i)] = directory.plan.ops[i];
  }
  for (size_t i = 0; i < piece.tensors.size(); ++i) {
    LINNET_ASSIGN(piece.data.emplace_back(), get(concat(name, '/', i)));
  }
  return piece;
}

void Shelf::discard() const {
  if (lasting_) unlink(lasting_->name().c_str());
}

}  // namespace linnet
