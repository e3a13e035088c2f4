#include "sample.h"

namespace linnet::testing {

Sample::Sample() {
  directory.provenance.name = "sample";
  directory.text = {.chat_template = "{{ messages }}", .end_tokens = {2}, .trained_context = 128};
  directory.text.sampling.temperature = 0;
  directory.tokenizer = {kHeaderBytes + 3, 5};
  const Input input = {kResidual, 1e-5f, kGain};
  directory.plan = {
      .tensors = {{"table", WeightType::kRows4, 10, 16, 64},
                  {"gain", WeightType::kRowsF32, 1, 16, 128},
                  {"wide", WeightType::kQ4, 16, 16, 192},
                  {"narrow", WeightType::kQ2, 8, 16, 256}},
      .buffers = {{16, 0}, {16, 16}, {8, 32}, {8, 48}, {16, 64}},
      .caches = {{2, 4}},
      .ropes = {{.frequencies = {1, 0.01f}}},
      .ops = {EmbedOp{.table = {kTable}, .out = kResidual},
              LinearOp{input, {{kWide}, {kNarrow}, {kNarrow}}, {kQueries, kKeys, kValues}},
              AttentionOp{kQueries, kKeys, kValues, kMixed}, GatedOp{{kMixed}, {kWide}, {kWide}, kResidual},
              HeadOp{input, {kTable}}},
  };
}

std::string ContainerTest::seal(std::string_view directory, size_t payload_bytes) {
  std::string body(kHeaderBytes + payload_bytes, 0);
  for (size_t i = 0; i < payload_bytes; ++i) body[kHeaderBytes + i] = static_cast<char>(i % 251);
  const Section section = {body.size(), directory.size()};
  body += directory;
  AtomicFile out = must(AtomicFile::create(path));
  must(out.file().write_at(0, bytes_of(body)));
  must(seal_envelope(out.file(), section, key, pool));
  must(out.commit());
  return contents_of(path);
}

Result<Container> ContainerTest::open(std::string_view contents) {
  std::filesystem::remove(path);
  folder.write("model.linnet", contents);
  return open(trusted);
}

}  // namespace linnet::testing
