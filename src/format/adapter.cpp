#include "format/adapter.h"

#include <map>

namespace linnet {

Status check_adapter(std::span<const AdapterPair> pairs, uint64_t file_bytes) {
  if (pairs.empty()) return fail(ErrorCode::kMalformed, "it changes no matrix");
  for (const AdapterPair& pair : pairs) {
    if (pair.rank == 0 || pair.rank > kMaxRank)
      return fail(ErrorCode::kLimit, pair.matrix, ": its rank is ", pair.rank, ", outside 1 to ", kMaxRank);
    if (!fits_within(pair.down, pair.down_bytes(), file_bytes) ||
        !fits_within(pair.up, pair.up_bytes(), file_bytes))
      return fail(ErrorCode::kMalformed, pair.matrix, ": it lies outside the file");
  }
  return {};
}

Result<BoundAdapter> BoundAdapter::bind(std::span<const AdapterPair> pairs, const uint8_t* file,
                                        const Plan& plan) {
  std::map<std::string_view, TensorId> matrices;
  for (const Op& op : plan.ops) {
    for (const TensorId id : matrices_of(op)) matrices[plan.tensors[id].name] = id;
  }
  BoundAdapter bound = {file, std::vector<const AdapterPair*>(plan.tensors.size())};
  for (const AdapterPair& pair : pairs) {
    const auto found = matrices.find(pair.matrix);
    if (found == matrices.end())
      return fail(ErrorCode::kUnsupported, "the adapter is for another model: this one has no ", pair.matrix);
    const Tensor& tensor = plan.tensors[found->second];
    if (tensor.rows != pair.rows || tensor.columns != pair.columns) {
      return fail(ErrorCode::kUnsupported, "the adapter is for another model: its ", pair.matrix, " is ",
                  pair.rows, " by ", pair.columns, ", and this one's is ", tensor.rows, " by ",
                  tensor.columns);
    }
    if (std::exchange(bound.pairs[found->second], &pair))
      return fail(ErrorCode::kMalformed, "the adapter changes ", pair.matrix, " twice");
    bound.most_rank = std::max(bound.most_rank, pair.padded_rank());
  }
  return bound;
}

}  // namespace linnet
