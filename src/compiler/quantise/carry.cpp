#include "compiler/quantise/carry.h"

#include <algorithm>
#include <cmath>

#include "base/half.h"
#include "compiler/gguf/blocks.h"

namespace linnet {
namespace {

constexpr size_t kCarriedBytesAtOnce = size_t{2} << 20;

// `values` are whole groups.
void round_to_strips(std::span<const float> values, std::span<Strip> strips) {
  for (size_t index = 0; index < strips.size(); ++index) {
    const auto group = values.subspan(index * Strip::kWeights / kGroupColumns * kGroupColumns, kGroupColumns);
    Strip& strip =
        strips[index] = {float_to_half(std::max(std::ranges::max(group), -std::ranges::min(group)) / 127)};
    const float scale = strip.scale();
    for (size_t i = 0; i < Strip::kWeights; ++i) {
      const float level = scale > 0 ? std::round(values[index * Strip::kWeights + i] / scale) : 0;
      strip.codes[i] = static_cast<uint8_t>(128 + std::clamp(level, -127.0f, 127.0f));
    }
  }
}

// `strips` are for the padded row.
Status read_row_strips(const Source& source, TensorId id, WeightType type, size_t row,
                       std::span<Strip> strips) {
  const Tensor& tensor = source.plan().tensors[id];
  const std::optional<Weights::Blocks> blocks = source.blocks(id, row);
  if (blocks && block_type(blocks->type)->carrier == type) {
    read_strips(blocks->type, blocks->bytes, strips);
    const auto is_finite = [](const Strip& strip) { return std::isfinite(strip.scale() + strip.offset()); };
    if (std::ranges::all_of(strips, is_finite)) return {};
    return fail(ErrorCode::kNumerical, "the tensor ", tensor.name,
                " has a scale that is NaN or infinity in row ", row);
  }
  if (type != WeightType::kGgufQ80)
    return fail(ErrorCode::kUnsupported, "the rows of the tensor ", tensor.name, " are not all of one type");
  std::vector<float> values(tensor.padded_columns());
  LINNET_TRY(source.read_rows(id, row, std::span(values).first(tensor.columns)));
  round_to_strips(values, strips);
  return {};
}

Status carry_panel(const Source& source, TensorId id, WeightType type, size_t panel, uint8_t* out) {
  const Tensor& tensor = source.plan().tensors[id];
  const size_t row_strips = tensor.padded_columns() / Strip::kWeights, first = panel * kPanelRows;
  std::vector<Strip> strips(kPanelRows * row_strips);
  for (size_t row = 0; row < std::min(kPanelRows, tensor.rows - first); ++row)
    LINNET_TRY(read_row_strips(source, id, type, first + row,
                               std::span(strips).subspan(row * row_strips, row_strips)));
  pack_strips(coding_of(type), strips, out);
  return {};
}

// Hands over the matrix's bytes in order, a few panels at a time.
Status carry_panels(const Workshop& workshop, TensorId id, WeightType type,
                    const std::function<Status(Bytes)>& take) {
  const Tensor& tensor = workshop.source.plan().tensors[id];
  const size_t panels = divide_up(tensor.rows, kPanelRows),
               panel_bytes = coding_of(type).unit_bytes(tensor.columns);
  ThreadPool& pool = workshop.engine.pool();
  const size_t at_once = std::max(4 * pool.threads(), kCarriedBytesAtOnce / panel_bytes);
  std::vector<uint8_t> bytes;
  for (size_t first = 0; first < panels; first += at_once) {
    LINNET_TRY(workshop.meter.proceed());
    std::vector<Status> outcomes(std::min(at_once, panels - first));
    bytes.resize(outcomes.size() * panel_bytes);
    pool.run(outcomes.size(), [&](size_t i, size_t) {
      outcomes[i] = carry_panel(workshop.source, id, type, first + i, &bytes[i * panel_bytes]);
    });
    for (const Status& outcome : outcomes) LINNET_TRY(outcome);
    LINNET_TRY(take(bytes));
  }
  return {};
}

}  // namespace

Result<Mapping> carry_matrix(const Workshop& workshop, TensorId id, WeightType type) {
  const Tensor& tensor = workshop.source.plan().tensors[id];
  if (tensor.coding().by_rows) {
    LINNET_TRY(workshop.shelf.put(tensor.name, Bytes()));
    LINNET_TRY(carry_panels(workshop, id, type,
                            [&](Bytes bytes) { return workshop.shelf.extend(tensor.name, bytes); }));
    return workshop.shelf.get(tensor.name);
  }
  LINNET_ASSIGN(Mapping memory,
                Mapping::anonymous(coding_of(type).matrix_bytes(tensor.rows, tensor.columns)));
  uint8_t* end = memory.data();
  LINNET_TRY(carry_panels(workshop, id, type, [&](Bytes bytes) {
    end = std::ranges::copy(bytes, end).out;
    return Status();
  }));
  return memory;
}

}  // namespace linnet
