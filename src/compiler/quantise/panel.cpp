#include "compiler/quantise/panel.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/bytes.h"
#include "kernels/packing.h"

namespace linnet {
namespace {

constexpr float kTinyScale = 1e-18f;  // For a row of zeros. Its square is still a normal float.

// The best spacing of 2^bits even levels for a unit Gaussian, which rotated weights nearly are (Max, 1960).
constexpr float kGaussianSpacing[] = {0, 0, 0.996f, 0.586f, 0.335f, 0.188f, 0.104f, 0.057f, 0.031f};

float centre_of(const Coding& coding) {
  return static_cast<float>(coding.zero) / coding.step;
}

}  // namespace

PanelQuantiser::PanelQuantiser(const Kernels& kernels, size_t columns)
    : kernels_(kernels),
      columns_(columns),
      values_(columns * kPanelRows),
      errors_(values_.size()),
      even_importance_(columns, 1),
      codes_(values_.size()),
      sub_scales_(columns / kGroupColumns * kPanelRows),
      scratch_(matmul_scratch_bytes(columns)) {}

void PanelQuantiser::quantise(std::span<const float> rows, const Coding& coding, const Feedback* feedback,
                              uint8_t* out) {
  const size_t count = rows.size() / columns_;
  if (coding.is_float()) {
    for (size_t row = 0; row < count; ++row) {
      uint8_t* unit = out + row / coding.unit_rows() * coding.unit_bytes(columns_);
      pack_float_row(coding, rows.subspan(row * columns_, columns_), row % coding.unit_rows(), unit);
    }
    return;
  }
  for (size_t column = 0; column < columns_; ++column) {
    for (size_t row = 0; row < kPanelRows; ++row)
      values_[column * kPanelRows + row] = row < count ? rows[row * columns_ + column] : 0;
  }
  choose_row_scales(coding, feedback ? feedback->importance.data() : even_importance_.data());
  choose_codes(coding, feedback);
  pack(coding, count, out);
}

// Tries spacings from the one that clips nothing down to the one that suits a Gaussian.
void PanelQuantiser::choose_row_scales(const Coding& coding, const float* importance) {
  const size_t group = coding.sub_scale_bits > 0 ? kGroupColumns : columns_;
  Lanes largest{}, spread{};
  for (size_t first = 0; first < columns_; first += group) {
    Lanes squares{};
    for (size_t column = first; column < first + group; ++column) {
      for (size_t row = 0; row < kPanelRows; ++row) {
        const float value = values_[column * kPanelRows + row];
        largest[row] = std::max(largest[row], std::abs(value));
        squares[row] += value * value;
      }
    }
    for (size_t row = 0; row < kPanelRows; ++row)
      spread[row] = std::max(spread[row], std::sqrt(squares[row] / group));
  }
  const float reach =
      std::min(centre_of(coding), static_cast<float>((1 << coding.bits) - 1) - centre_of(coding));
  const int top_sub_scale = coding.lowest_sub_scale + (1 << coding.sub_scale_bits) - 1;
  const int candidates =
      coding.sub_scale_bits > 0 ? 4 : 6;  // Sub-scales make up for a row scale that is off.
  Lanes least;
  least.fill(std::numeric_limits<float>::infinity());
  row_scales_.fill(1);
  for (int candidate = 0; candidate < candidates; ++candidate) {
    Lanes scales, errors{}, unused;
    for (size_t row = 0; row < kPanelRows; ++row) {
      const float widest = std::max(largest[row] / reach, kTinyScale);
      const float ratio = std::clamp(kGaussianSpacing[coding.bits] * spread[row] / widest, 0.05f, 0.75f);
      scales[row] = widest * std::pow(ratio, candidate / (candidates - 1.0f)) / (top_sub_scale * coding.step);
    }
    for (size_t first = 0; first < columns_; first += group) {
      kernels_.search_scales({&values_[first * kPanelRows], importance + first, group, scales.data(), coding,
                              unused.data(), errors.data()});
    }
    for (size_t row = 0; row < kPanelRows; ++row) {
      if (errors[row] < least[row]) row_scales_[row] = scales[row];
      least[row] = std::min(least[row], errors[row]);
    }
  }
}

void PanelQuantiser::choose_codes(const Coding& coding, const Feedback* feedback) {
  const float centre = centre_of(coding), top_code = static_cast<float>((1 << coding.bits) - 1);
  const float* importance = feedback ? feedback->importance.data() : even_importance_.data();
  for (size_t first = 0; first < columns_; first += kGroupColumns) {
    std::array<Lanes, kGroupColumns> targets;
    std::memcpy(targets.data(), &values_[first * kPanelRows], sizeof targets);
    const size_t earlier = feedback ? first % feedback->reach : 0;
    if (earlier > 0) {  // Their errors are laid out as a float panel.
      kernels_.matmul_float[static_cast<size_t>(WeightType::kF32)](
          {bytes_of(std::span(errors_).subspan((first - earlier) * kPanelRows)).data(), 1, earlier,
           bytes_of(std::span(feedback->gains).subspan(first * feedback->reach)).data(),
           sizeof(float) * feedback->reach, kGroupColumns, targets[0].data(), kPanelRows, true,
           scratch_.data()});
    }
    Lanes sub_scales, spacing, inverse, unused{};
    sub_scales.fill(1);
    if (coding.sub_scale_bits > 0) {
      kernels_.search_scales({targets[0].data(), importance + first, kGroupColumns, row_scales_.data(),
                              coding, sub_scales.data(), unused.data()});
    }
    for (size_t row = 0; row < kPanelRows; ++row) {
      sub_scales_[first / kGroupColumns * kPanelRows + row] = static_cast<int8_t>(sub_scales[row]);
      spacing[row] = row_scales_[row] * sub_scales[row] * coding.step;
      inverse[row] = 1 / spacing[row];
    }
    for (size_t i = 0; i < kGroupColumns; ++i) {
      const size_t at = (first + i) * kPanelRows;
      Lanes codes, errors;
      for (size_t row = 0; row < kPanelRows; ++row) {
        // Adding and taking away 2^23 rounds to a whole number.
        codes[row] =
            (std::min(top_code, std::max(0.0f, targets[i][row] * inverse[row] + centre)) + 0x1p23f) - 0x1p23f;
        errors[row] = values_[at + row] - (codes[row] - centre) * spacing[row];
      }
      std::ranges::copy(codes, &codes_[at]);
      std::ranges::copy(errors, &errors_[at]);
      for (size_t later = i + 1; feedback && later < kGroupColumns; ++later) {
        const float gain = feedback->gains[(first + later) * feedback->reach + earlier + i];
        for (size_t row = 0; row < kPanelRows; ++row) targets[later][row] += gain * errors[row];
      }
    }
  }
}

void PanelQuantiser::pack(const Coding& coding, size_t rows, uint8_t* out) const {
  const size_t blocks = columns_ / kBlockColumns;
  const auto block_at = [&](uint8_t* unit, size_t block) {
    return unit + coding.scale_bytes() + block * coding.block_bytes();
  };
  if (!coding.by_rows) {
    for (size_t row = 0; row < kPanelRows; ++row)
      store(out + sizeof(float) * row, row < rows ? row_scales_[row] : 0.0f);
    for (size_t block = 0; block < blocks; ++block) {
      pack_panel_block(coding, &codes_[block * kBlockColumns * kPanelRows],
                       &sub_scales_[2 * block * kPanelRows], block_at(out, block));
    }
    return;
  }
  for (size_t row = 0; row < rows; ++row, out += coding.unit_bytes(columns_)) {
    store(out, row_scales_[row]);
    for (size_t block = 0; block < blocks; ++block) {
      uint8_t codes[kBlockColumns];
      for (size_t i = 0; i < kBlockColumns; ++i)
        codes[i] = codes_[(block * kBlockColumns + i) * kPanelRows + row];
      pack_row_block(coding, codes, block_at(out, block));
    }
  }
}

}  // namespace linnet
