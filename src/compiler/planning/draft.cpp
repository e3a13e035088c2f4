#include "compiler/planning/draft.h"

#include "base/buffer.h"
#include "format/plan_check.h"

namespace linnet {

Draft::Draft(const File& file, const Plan& graph) : file_(file), plan_(graph) {
  plan_.tensors.clear();
}

Result<Section> Draft::append(Bytes bytes) {
  const Section section = {round_up(end_, kCacheLine), bytes.size()};
  LINNET_TRY(file_.write_at(section.offset, bytes));
  end_ = section.offset + section.bytes;
  return section;
}

Status Draft::add(const Piece& piece) {
  std::map<TensorId, TensorId> placed;
  // Backwards, so that a tied table lies as the head reads it.
  for (auto entry = piece.ops.rbegin(); entry != piece.ops.rend(); ++entry) {
    for (const TensorId id : tensors_of(entry->second)) {
      if (!placed.emplace(id, plan_.tensors.size()).second) continue;
      LINNET_ASSIGN(const Section section, append(piece.data[id].bytes()));
      plan_.tensors.push_back(piece.tensors[id]);
      plan_.tensors.back().offset = section.offset;
    }
    Op& op = plan_.ops[entry->first] = entry->second;
    for_each_tensor(op, [&](TensorId& id) { id = placed.at(id); });
  }
  return {};
}

Status Draft::seal(Directory directory, Bytes tokenizer, const SigningKey& key, ThreadPool& pool) {
  LINNET_TRY(check_plan(plan_, end_));
  directory.plan = plan_;
  LINNET_ASSIGN(directory.tokenizer, append(tokenizer));
  LINNET_ASSIGN(const Section section, append(bytes_of(write_directory(directory))));
  return seal_envelope(file_, section, key, pool);
}

}  // namespace linnet
