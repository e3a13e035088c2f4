#pragma once

#include <array>
#include <span>
#include <vector>

#include "kernels/kernels.h"

namespace linnet {

// Lets each column's rounding make up for the errors of those before it (GPTQ, in its LDL form).
struct Feedback {
  // Errors are shared within each run of this many columns, a multiple of 64.
  size_t reach;
  std::vector<float> gains;  // [column][reach]: how much to add of the error of each earlier one in its run.
  std::vector<float> importance;  // [column]: the cost of the error that remains.
};

// Codes 16 rows at a time. Holds scratch space, so each thread needs its own.
class PanelQuantiser {
 public:
  // `columns` is padded.
  PanelQuantiser(const Kernels& kernels, size_t columns);

  // `rows` is [up to 16][columns]. Writes one panel, or that many rows. `feedback` may be null.
  void quantise(std::span<const float> rows, const Coding& coding, const Feedback* feedback, uint8_t* out);

 private:
  using Lanes = std::array<float, kPanelRows>;

  void choose_row_scales(const Coding& coding, const float* importance);
  void choose_codes(const Coding& coding, const Feedback* feedback);
  void pack(const Coding& coding, size_t rows, uint8_t* out) const;

  const Kernels& kernels_;
  const size_t columns_;
  std::vector<float> values_, errors_;  // [column][row]
  std::vector<float> even_importance_;
  std::vector<uint8_t> codes_;      // [column][row]
  std::vector<int8_t> sub_scales_;  // [group][row]
  std::vector<uint8_t> scratch_;
  Lanes row_scales_{};
};

}  // namespace linnet
