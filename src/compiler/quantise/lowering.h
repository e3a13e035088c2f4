#pragma once

// Turns the graph's operations into those of the compiled model.

#include "compiler/calibration/statistics.h"
#include "compiler/planning/mix.h"
#include "compiler/quantise/matrix.h"

namespace linnet {

// Operation `index` as it is in the source. If `only_tokens` are given, an embedding has just their rows.
Result<Piece> lower_float(const Workshop& workshop, size_t index, std::span<const Sample> only_tokens = {});

// The same, with the types that carried_mix gives.
Result<Piece> lower_carried(const Workshop& workshop, size_t index, const Mix& mix);

// Matrices as they were coded with one transform and one feedback.
using CodedMatrices = std::map<std::pair<TensorId, WeightType>, std::vector<uint8_t>>;

// A linear or gated operation. If `coded` is given, matrices are taken from it, or else added to it.
Result<Piece> lower_layer(const Workshop& workshop, size_t index, const Mix& mix,
                          const ColumnTransform& transform, const Feedback* feedback = nullptr,
                          CodedMatrices* coded = nullptr);
Result<ColumnTransform> layer_transform(const Workshop& workshop, size_t index,
                                        const InputStatistics& statistics);

// An embedding that is not tied.
Result<Piece> lower_embedding(const Workshop& workshop, size_t index, const Mix& mix);
// The head, with the embedding if they are tied.
Result<Piece> lower_head(const Workshop& workshop, const Mix& mix, const InputStatistics& statistics);

}  // namespace linnet
