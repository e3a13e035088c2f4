#pragma once

#include "format/container.h"
#include "support/files.h"
#include "support/results.h"

namespace linnet::testing {

// A hand-made model of one layer. Its tensors share their bytes, to keep the file small.
struct Sample {
  enum : TensorId { kTable, kGain, kWide, kNarrow };
  enum : BufferId { kResidual, kQueries, kKeys, kValues, kMixed };
  static constexpr size_t kPayloadBytes = 1024;

  Sample();

  EmbedOp& embed() { return std::get<EmbedOp>(directory.plan.ops[0]); }
  LinearOp& linear() { return std::get<LinearOp>(directory.plan.ops[1]); }
  AttentionOp& attention() { return std::get<AttentionOp>(directory.plan.ops[2]); }
  GatedOp& gated() { return std::get<GatedOp>(directory.plan.ops[3]); }
  HeadOp& head() { return std::get<HeadOp>(directory.plan.ops[4]); }

  Directory directory;
};

class ContainerTest : public ::testing::Test {
 protected:
  // Writes a correctly signed file, in which byte i of the payload is i % 251, and returns its bytes.
  std::string seal(std::string_view directory, size_t payload_bytes = Sample::kPayloadBytes);
  std::string seal(const Sample& sample = {}) { return seal(write_directory(sample.directory)); }
  Result<Container> open(const Trust& trust) { return Container::open(path, trust, pool); }
  Result<Container> open(std::string_view contents);

  TemporaryFolder folder;
  Path path = folder / "model.linnet";
  ThreadPool pool{2};
  SigningKey key{SigningKey::Seed{1}}, other_key{SigningKey::Seed{2}};
  Trust trusted = {.signers = {key.public_key()}};
};

}  // namespace linnet::testing
