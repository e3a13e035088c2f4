// to = activation(gates) * values, with the activations in the order of kernels/activation.h.
#version 450
#include "bindings.glsl"

layout(local_size_x = 64) in;
layout(constant_id = 0) const uint kActivation = 0;

layout(push_constant) uniform Arguments {
  uint gates, gate_stride, values, value_stride, to, stride, width;
};

float sigmoid(float x) {
  return 1 / (1 + exp(-max(x, -80.0)));
}

// The normal distribution, by Abramowitz and Stegun's formula 7.1.26, which is within 1.5e-7.
float normal_below(float x) {
  const float z = abs(x) * 0.70710678, t = 1 / (1 + 0.3275911 * z);
  const float series = 0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429)));
  const float tail = t * series * exp(-z * z) / 2;
  return x < 0 ? tail : 1 - tail;
}

float activate(float x) {
  switch (kActivation) {
    case 1: return x * sigmoid(x);
    case 2: return x * normal_below(x);
    case 3: return x * sigmoid(1.59576912 * (x + 0.044715 * x * x * x));
    case 4: return x < 0 ? 0 : x * x;
    case 5: return sigmoid(x);
  }
  return x;
}

void main() {
  const uint row = gl_WorkGroupID.y, i = gl_GlobalInvocationID.x;
  if (row >= chunk.rows || i >= width) return;
  const float value = values == kAbsent ? 1 : arena[values + row * value_stride + i];
  arena[to + row * stride + i] = activate(arena[gates + row * gate_stride + i]) * value;
}
