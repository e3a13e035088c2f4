#pragma once

#include <cstddef>
#include <cstdint>

namespace linnet {

enum class Activation : uint8_t { kNone, kSilu, kGelu, kGeluTanh, kReluSquared, kSigmoid };
inline constexpr size_t kActivations = 6;
inline constexpr const char* kActivationNames[kActivations] = {"none",      "silu",         "gelu",
                                                               "gelu_tanh", "relu_squared", "sigmoid"};

}  // namespace linnet
