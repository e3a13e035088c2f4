#include "compiler/quantise/lowering.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "compiler/quantise/carry.h"
#include "kernels/packing.h"

namespace linnet {
namespace {

// Plain rounding errs least with a quarter and a quarter; ideal error feedback with 0 and a half, since it
// spares the large inputs by itself. Real feedback is between.
constexpr ColumnTransform::Powers kTablePowers = {0.25, 0.25}, kLayerPowers = {0.1, 0.35};
// A column that surges on a few tokens gets a larger scale, or int8 would round the rest of those tokens to
// zero. Past this factor, it would coarsen the weights that share its rows.
constexpr float kMaxSurgeScale = 8;

Result<TensorId> add_matrix(const Workshop& workshop, TensorId id, WeightType type,
                            const ColumnTransform& transform, const Feedback* feedback, Piece& piece) {
  Tensor tensor = workshop.source.plan().tensors[id];
  tensor.type = type;
  if (tensor.coding().is_grouped()) {
    LINNET_ASSIGN(Mapping carried, carry_matrix(workshop, id, type));
    return piece.add(tensor, std::move(carried));
  }
  LINNET_ASSIGN(const TensorId added, piece.add(tensor));
  uint8_t* data = piece.data[added].data();
  if (type == WeightType::kRowsF32 && tensor.rows == 1) {
    LINNET_TRY(workshop.source.read_rows(id, 0, {reinterpret_cast<float*>(data), tensor.columns}));
  } else {
    LINNET_TRY(for_each_block(workshop, id, transform,
                              [&](const RowBlock& block) { block.write(tensor, data, feedback); }));
  }
  return added;
}

// Adds the operation to the piece, with each tensor replaced by what add(id) returns.
Status add_op(size_t index, Op op, Piece& piece, const std::function<Result<TensorId>(TensorId)>& add) {
  std::map<TensorId, TensorId> added;
  for (const TensorId id : tensors_of(op)) {
    LINNET_ASSIGN(added[id], add(id));
  }
  for_each_tensor(op, [&](TensorId& id) { id = added.at(id); });
  piece.ops[index] = std::move(op);
  return {};
}

// The graph's input with the transform undone: its gain becomes a tensor of the piece.
Result<Input> lower_input(const Source& source, Input input, const ColumnTransform& transform,
                          const std::string& name, Piece& piece) {
  std::vector<float> gain;
  if (input.gain) {
    LINNET_ASSIGN(gain, source.read_vector(*input.gain));
  }
  if (input.gain && transform.rotate) {
    LINNET_ASSIGN(input.norm_weight,
                  piece.add_vector(source.plan().tensors[*input.gain].name + ".plain", gain));
  }
  gain = transform.divide(std::move(gain));
  if (!gain.empty()) {
    LINNET_ASSIGN(
        input.gain,
        piece.add_vector(input.gain ? source.plan().tensors[*input.gain].name : name + ".gain", gain));
  }
  input.rotate = transform.rotate;
  return input;
}

// The graph's embedding `index`, reading a table of the piece.
Status add_embedding(const Source& source, size_t index, const Table& table, const ColumnTransform& transform,
                     Piece& piece) {
  EmbedOp embed = std::get<EmbedOp>(source.plan().ops[index]);
  embed.table = table;
  embed.rotate = transform.rotate;
  if (!transform.scales.empty()) {
    LINNET_ASSIGN(embed.gain,
                  piece.add_vector(piece.tensors[table.rows].name + ".gain", transform.divide({})));
  }
  if (embed.bias) {
    LINNET_ASSIGN(const std::vector<float> bias, source.read_vector(*embed.bias));
    LINNET_ASSIGN(embed.bias, piece.add_vector(source.plan().tensors[*embed.bias].name, bias));
  }
  piece.ops[index] = embed;
  return {};
}

// The graph's operation with no transform. A tied head brings the embedding with it.
Status add_plain_op(const Source& source, size_t index, Piece& piece,
                    const std::function<Result<TensorId>(TensorId)>& add) {
  LINNET_TRY(add_op(index, source.plan().ops[index], piece, add));
  const auto* head = std::get_if<HeadOp>(&piece.ops[index]);
  return head && source.graph().head_is_tied() ? add_embedding(source, 0, head->table, {}, piece) : Status();
}

// Balances the rows, less their mean, against inputs with these variances.
Result<ColumnTransform> table_transform(const Workshop& workshop, TensorId table,
                                        std::span<const float> variances) {
  LINNET_ASSIGN(ColumnMoments moments, column_moments(workshop, std::array{table}));
  for (size_t i = 0; i < variances.size(); ++i) {
    moments.mean_square[i] = std::max(0.0f, moments.mean_square[i] - moments.mean[i] * moments.mean[i]);
  }
  ColumnTransform transform = ColumnTransform::balance(variances, moments.mean_square, kTablePowers);
  transform.centre = std::move(moments.mean);
  return transform;
}

Result<TensorId> add_mean_row(const Workshop& workshop, const Tensor& table, const ColumnTransform& transform,
                              Piece& piece) {
  std::vector<float> mean(table.padded_columns());
  workshop.engine.kernels().transform(transform.centre.data(), table.columns,
                                      {.gain = bytes_of(std::span(transform.scales)).data(), .rotate = true},
                                      mean.data());
  return piece.add_vector(table.name + ".mean", mean);
}

}  // namespace

Result<Piece> lower_float(const Workshop& workshop, size_t index, std::span<const Sample> only_tokens) {
  const Plan& plan = workshop.source.plan();
  Piece piece;
  const auto add = [&](TensorId id) -> Result<TensorId> {
    const Tensor& tensor = plan.tensors[id];
    const auto* embed = std::get_if<EmbedOp>(&plan.ops[index]);
    if (!embed || embed->by_position || id != embed->table.rows || only_tokens.empty())
      return add_matrix(workshop, id, tensor.type, {}, nullptr, piece);
    LINNET_ASSIGN(const TensorId added, piece.add(tensor));
    auto* rows = reinterpret_cast<float*>(piece.data[added].data());
    for (const Sample& sample : only_tokens) {
      for (const Token token : sample) {
        LINNET_TRY(
            workshop.source.read_rows(id, token, {rows + token * tensor.padded_columns(), tensor.columns}));
      }
    }
    return added;
  };
  LINNET_TRY(add_plain_op(workshop.source, index, piece, add));
  return piece;
}

Result<Piece> lower_carried(const Workshop& workshop, size_t index, const Mix& mix) {
  Piece piece;
  LINNET_TRY(add_plain_op(workshop.source, index, piece, [&](TensorId id) {
    return add_matrix(workshop, id, mix[id], {}, nullptr, piece);
  }));
  return piece;
}

Result<ColumnTransform> layer_transform(const Workshop& workshop, size_t index,
                                        const InputStatistics& statistics) {
  LINNET_ASSIGN(const ColumnMoments weights,
                column_moments(workshop, matrices_of(workshop.source.plan().ops[index])));
  ColumnTransform transform =
      ColumnTransform::balance(statistics.mean_square, weights.mean_square, kLayerPowers);
  for (size_t i = 0; i < transform.scales.size(); ++i)
    transform.scales[i] *= std::min(std::sqrt(std::sqrt(statistics.surge[i])), kMaxSurgeScale);
  return transform;
}

Result<Piece> lower_layer(const Workshop& workshop, size_t index, const Mix& mix,
                          const ColumnTransform& transform, const Feedback* feedback, CodedMatrices* coded) {
  const Plan& plan = workshop.source.plan();
  Op op = plan.ops[index];
  Piece piece;
  LINNET_ASSIGN(const Input input, lower_input(workshop.source, *input_of(op), transform,
                                               plan.tensors[matrices_of(op)[0]].name, piece));
  input_of(op)->gain.reset();
  LINNET_TRY(add_op(index, op, piece, [&](TensorId id) -> Result<TensorId> {
    const std::pair key(id, mix[id]);
    if (coded && coded->contains(key)) {
      Tensor tensor = plan.tensors[id];
      tensor.type = mix[id];
      LINNET_ASSIGN(const TensorId added, piece.add(tensor));
      std::ranges::copy(coded->at(key), piece.data[added].data());
      return added;
    }
    LINNET_ASSIGN(const TensorId added, add_matrix(workshop, id, mix[id], transform, feedback, piece));
    if (coded)
      (*coded)[key].assign(piece.data[added].data(), piece.data[added].data() + piece.tensors[added].bytes());
    return added;
  }));
  *input_of(piece.ops[index]) = input;
  return piece;
}

Result<Piece> lower_embedding(const Workshop& workshop, size_t index, const Mix& mix) {
  const Plan& plan = workshop.source.plan();
  const TensorId id = std::get<EmbedOp>(plan.ops[index]).table.rows;
  LINNET_ASSIGN(const ColumnTransform transform,
                table_transform(workshop, id, std::vector<float>(plan.tensors[id].columns, 1)));
  Piece piece;
  Table table;
  LINNET_ASSIGN(table.rows, add_matrix(workshop, id, mix[id], transform, nullptr, piece));
  LINNET_ASSIGN(table.mean, add_mean_row(workshop, plan.tensors[id], transform, piece));
  LINNET_TRY(add_embedding(workshop.source, index, table, transform, piece));
  return piece;
}

// logits = rows . state is split so that coding errors meet only what varies: the logits of the mean state
// are an exact bias, and the mean row is kept as floats. Of the rest, the screen holds two bits and the
// rows hold what the screen misses.
Result<Piece> lower_head(const Workshop& workshop, const Mix& mix, const InputStatistics& statistics) {
  const Plan& plan = workshop.source.plan();
  const TensorId id = plan.head().table.rows;
  const Tensor& original = plan.tensors[id];
  const size_t columns = original.columns, padded = original.padded_columns();
  std::vector<float> variances(columns);
  for (size_t i = 0; i < columns; ++i) {
    variances[i] = std::max(0.0f, statistics.mean_square[i] - statistics.mean[i] * statistics.mean[i]);
  }
  LINNET_ASSIGN(const ColumnTransform transform, table_transform(workshop, id, variances));

  Piece piece;
  HeadOp head = {.cap = plan.head().cap};
  const Tensor screen = {original.name + ".screen", WeightType::kScreen, original.rows, original.columns};
  const Tensor rows = {original.name, mix[id], original.rows, original.columns};
  LINNET_ASSIGN(head.input, lower_input(workshop.source, plan.head().input, transform, original.name, piece));
  head.input.norm_weight.reset();  // The head takes no adapter.
  LINNET_ASSIGN(head.input.shift,
                piece.add_vector(original.name + ".shift", transform.divide(statistics.mean)));
  LINNET_ASSIGN(head.table.mean, add_mean_row(workshop, original, transform, piece));
  LINNET_ASSIGN(head.table.screen, piece.add(screen));
  LINNET_ASSIGN(head.table.rows, piece.add(rows));
  uint8_t* screen_data = piece.data[*head.table.screen].data();
  std::vector<float> bias(original.rows);
  LINNET_TRY(for_each_block(workshop, id, transform, [&](const RowBlock& block) {
    block.write(screen, screen_data);
    std::vector<float> screened(padded);
    for (size_t row = 0; row < block.original.size() / columns; ++row) {
      bias[block.first_row + row] = static_cast<float>(std::inner_product(
          statistics.mean.begin(), statistics.mean.end(), &block.original[row * columns], 0.0));
      read_row(screen.coding(), screen_data, padded, block.first_row + row, screened.data());
      for (size_t i = 0; i < padded; ++i) block.transformed[row * padded + i] -= screened[i];
    }
    block.write(rows, piece.data[head.table.rows].data());
  }));
  LINNET_ASSIGN(head.bias, piece.add_vector(original.name + ".bias", bias));
  if (workshop.source.graph().head_is_tied())
    LINNET_TRY(add_embedding(workshop.source, 0, head.table, transform, piece));
  piece.ops[plan.ops.size() - 1] = head;
  return piece;
}

}  // namespace linnet
