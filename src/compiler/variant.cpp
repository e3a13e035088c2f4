#include "compiler/variant.h"

#include "compiler/quantise/lowering.h"

namespace linnet {
namespace {

// What one operation's variants share, each part worked out when it is first needed.
class OpLowering {
 public:
  OpLowering(const Workshop& workshop, const Calibration& calibration, const Stream& stream, size_t index)
      : workshop_(workshop),
        calibration_(calibration),
        stream_(stream),
        index_(index),
        op_(workshop.source.plan().ops[index]) {}

  Result<Piece> lower(const Mix& mix, bool with_feedback) {
    if (std::ranges::all_of(tensors_of(op_), [&](TensorId id) { return coding_of(mix[id]).is_float(); }))
      return lower_float(workshop_, index_);
    if (std::holds_alternative<EmbedOp>(op_)) return lower_embedding(workshop_, index_, mix);
    if (!statistics_) {
      LINNET_ASSIGN(statistics_, InputStatistics::measure(workshop_.source, *input_of(op_), stream_,
                                                          workshop_.engine.kernels()));
      if (calibration_.imatrix && calibration_.imatrix->contains(index_)) {
        // An imatrix caps no token, so the surges are taken out of it.
        std::ranges::transform(calibration_.imatrix->at(index_), statistics_->surge,
                               statistics_->mean_square.begin(), std::divides());
      }
    }
    if (std::holds_alternative<HeadOp>(op_)) return lower_head(workshop_, mix, *statistics_);

    std::vector<TensorId> ternary = matrices_of(op_);
    std::erase_if(ternary, [&](TensorId id) { return mix[id] != WeightType::kTernary; });
    if (!ternary.empty()) {
      // Weights that were trained ternary are carried as they are: a transform would spoil them.
      LINNET_ASSIGN(const bool exact, are_ternary(workshop_, ternary));
      if (exact) return lower_layer(workshop_, index_, mix, {});
    }
    if (!transform_) {
      LINNET_ASSIGN(transform_, layer_transform(workshop_, index_, *statistics_));
    }
    if (!with_feedback) return lower_layer(workshop_, index_, mix, *transform_);
    if (!feedback_) {
      LINNET_ASSIGN(feedback_, measure_feedback(workshop_, *statistics_, *transform_, calibration_.feedback));
    }
    return lower_layer(workshop_, index_, mix, *transform_, &*feedback_, &coded_);
  }

 private:
  const Workshop& workshop_;
  const Calibration& calibration_;
  const Stream& stream_;
  const size_t index_;
  const Op& op_;
  std::optional<InputStatistics> statistics_;
  std::optional<ColumnTransform> transform_;
  std::optional<Feedback> feedback_;
  CodedMatrices coded_;
};

}  // namespace

std::string Variant::piece_name(size_t index) const {
  return concat(name, ' ', to_hex(digest_of({bytes_of(std::span(mix))})), ' ', index);
}

Result<Piece> Variant::piece(const Workshop& workshop, size_t index) const {
  const bool with_head = index == 0 && workshop.source.graph().head_is_tied();
  return workshop.shelf.piece(piece_name(with_head ? workshop.source.plan().ops.size() - 1 : index));
}

Status Variant::run(const Workshop& workshop, Stream& stream, size_t first, size_t end) const {
  for (size_t index = first; index < end; ++index) {
    LINNET_ASSIGN(const Piece next, piece(workshop, index));
    LINNET_TRY(stream.advance(next, index));
  }
  return {};
}

// 5 bits are fine enough for statistics and, without byte dot products, twice as fast as 8.
Variant carrier_variant(const Plan& plan) {
  return {"carrier", uniform_mix(plan, WeightType::kQ5, WeightType::kRows6), false};
}

Status make_variants(const Workshop& workshop, const Calibration& calibration,
                     std::span<const Variant> variants) {
  const Plan& plan = workshop.source.plan();
  const size_t head = plan.ops.size() - 1;
  const auto is_made = [&](const Variant& variant) { return workshop.shelf.has(variant.piece_name(head)); };
  if (std::ranges::all_of(variants, is_made)) return {};

  const Variant carrier = carrier_variant(plan);
  LINNET_ASSIGN(Stream stream, Stream::create(workshop, calibration.samples));
  for (size_t index = 0; index <= head; ++index) {
    workshop.meter.reach(index, head + 1);
    OpLowering lowering(workshop, calibration, stream, index);
    const bool comes_with_head = index == 0 && workshop.source.graph().head_is_tied();
    for (const Variant& variant : variants) {
      if (comes_with_head || workshop.shelf.has(variant.piece_name(index))) continue;
      LINNET_ASSIGN(const Piece piece, lowering.lower(variant.mix, variant.feedback));
      LINNET_TRY(workshop.shelf.put(variant.piece_name(index), piece));
    }
    if (index == head) break;
    LINNET_ASSIGN(const Piece carrying, std::holds_alternative<EmbedOp>(plan.ops[index])
                                            ? lower_float(workshop, index, stream.samples())
                                        : workshop.shelf.has(carrier.piece_name(index))
                                            ? carrier.piece(workshop, index)
                                            : lowering.lower(carrier.mix, false));
    LINNET_TRY(stream.advance(carrying, index));
  }
  return {};
}

}  // namespace linnet
