#include "compiler/import/ternary_weights.h"

#include <algorithm>
#include <cmath>

#include "base/json.h"

namespace linnet {
namespace {

constexpr size_t kTritsPerByte = 4;

class TernaryWeights final : public Weights {
 public:
  explicit TernaryWeights(Checkpoint checkpoint) : checkpoint_(std::move(checkpoint)) {}

  Status add_packed(const std::string& name, bool scale_divides) {
    float scale = 0;
    LINNET_TRY(checkpoint_.read(name + "_scale", 0, {&scale, 1}));
    if (!std::isnormal(scale)) return fail(ErrorCode::kMalformed, "the tensor ", name, "_scale is ", scale);
    const std::vector<uint64_t>& stored = *checkpoint_.shape(name);
    matrices_[name] = {{kTritsPerByte * stored[0], stored[1]}, scale_divides ? 1 / scale : scale, true};
    return {};
  }

  // Its step is the mean magnitude of its weights.
  Status add_unrounded(const std::string& name) {
    const std::vector<uint64_t>& stored = *checkpoint_.shape(name);
    std::vector<float> row(stored[1]);
    double sum = 0;
    for (uint64_t index = 0; index < stored[0]; ++index) {
      LINNET_TRY(checkpoint_.read(name, index * row.size(), row));
      for (const float value : row) sum += std::abs(value);
    }
    const double count = std::max<uint64_t>(stored[0] * stored[1], 1);
    matrices_[name] = {stored, static_cast<float>(std::max(sum / count, 1e-5)), false};
    return {};
  }

  const Checkpoint& checkpoint() const { return checkpoint_; }

  const std::vector<uint64_t>* shape(std::string_view name) const override {
    const auto found = matrices_.find(name);
    return found == matrices_.end() ? checkpoint_.shape(name) : &found->second.shape;
  }

  Status read(std::string_view name, uint64_t first, std::span<float> into) const override {
    const auto found = matrices_.find(name);
    if (found == matrices_.end()) return checkpoint_.read(name, first, into);
    const Matrix& matrix = found->second;
    if (matrix.packed) return unpack(name, matrix, first, into);
    LINNET_TRY(checkpoint_.read(name, first, into));
    for (float& value : into)
      value = std::clamp(std::nearbyint(value / matrix.step), -1.0f, 1.0f) * matrix.step;
    return {};
  }

 private:
  struct Matrix {
    std::vector<uint64_t> shape;
    float step;
    bool packed;
  };

  // Each quarter of the rows has two bits of every byte.
  Status unpack(std::string_view name, const Matrix& matrix, uint64_t first, std::span<float> into) const {
    const uint64_t quarter = matrix.shape[0] / kTritsPerByte * matrix.shape[1];
    std::vector<uint8_t> bytes;
    for (; !into.empty(); first += bytes.size(), into = into.subspan(bytes.size())) {
      bytes.resize(std::min<uint64_t>(into.size(), quarter - first % quarter));
      LINNET_TRY(checkpoint_.read_bytes(name, first % quarter, bytes));
      const uint64_t shift = 2 * (first / quarter);
      for (size_t i = 0; i < bytes.size(); ++i)
        into[i] = static_cast<float>((bytes[i] >> shift & 3) - 1) * matrix.step;
    }
    return {};
  }

  Checkpoint checkpoint_;
  std::map<std::string, Matrix, std::less<>> matrices_;
};

}  // namespace

Result<std::unique_ptr<Weights>> ternary_weights(Checkpoint checkpoint, const Json& settings) {
  LINNET_ASSIGN(const auto kind, member_or<std::string>(settings, "linear_class", "bitlinear"));
  LINNET_ASSIGN(const auto mode, member_or<std::string>(settings, "quantization_mode", "offline"));
  auto weights = std::make_unique<TernaryWeights>(std::move(checkpoint));
  for (const std::string& name : weights->checkpoint().names()) {
    if (!name.ends_with("_proj.weight") || weights->checkpoint().shape(name)->size() != 2) continue;
    if (weights->checkpoint().holds_bytes(name)) {
      LINNET_TRY(weights->add_packed(name, kind == "bitlinear"));
    } else if (mode == "online") {
      LINNET_TRY(weights->add_unrounded(name));
    } else {
      return fail(ErrorCode::kMalformed, "config.json calls for packed ternary weights, and ", name,
                  " is not");
    }
  }
  return std::unique_ptr<Weights>(std::move(weights));
}

}  // namespace linnet
