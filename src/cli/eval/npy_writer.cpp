#include "cli/eval/npy_writer.h"

namespace linnet::cli {

Result<NpyWriter> NpyWriter::create(const Path& path, size_t rows, size_t columns) {
  // Version 1.0: magic, version, a 16-bit length, then a Python literal padded so that the data is aligned.
  constexpr size_t kHeaderBytes = 128, kPrefixBytes = 10;
  std::string header =
      concat("\x93NUMPY", '\1', '\0', char{kHeaderBytes - kPrefixBytes}, '\0',
             "{'descr': '<f4', 'fortran_order': False, 'shape': (", rows, ", ", columns, ")}");
  header.resize(kHeaderBytes, ' ');
  header.back() = '\n';

  LINNET_ASSIGN(AtomicFile out, AtomicFile::create(path));
  NpyWriter writer(std::move(out));
  LINNET_TRY(writer.append_bytes(bytes_of(header)));
  return writer;
}

Status NpyWriter::append_bytes(Bytes bytes) {
  LINNET_TRY(out_.file().write_at(written_, bytes));
  written_ += bytes.size();
  return {};
}

}  // namespace linnet::cli
