// A NormOp. A workgroup takes one group of one row.
#version 450
#include "reduce.glsl"
#include "bindings.glsl"

layout(push_constant) uniform Arguments {
  uint from, to, stride, group, gain, bias, scale, centres, accumulates;
  float epsilon;
};

void main() {
  const uint row = gl_WorkGroupID.y, id = gl_LocalInvocationIndex;
  if (row >= chunk.rows) return;
  const uint first = row * stride + gl_WorkGroupID.x * group;
  float sum = 0, squares = 0;
  for (uint i = id; centres != 0 && i < group; i += kThreads) sum += arena[from + first + i];
  const float mean = sum_of_all(sum) / group;
  for (uint i = id; i < group; i += kThreads) {
    const float value = arena[from + first + i] - mean;
    squares += value * value;
  }
  const float factor = inversesqrt(sum_of_all(squares) / group + epsilon);
  for (uint i = id; i < group; i += kThreads) {
    float value = (arena[from + first + i] - mean) * factor * vector_at(gain, i, 1) + vector_at(bias, i, 0);
    if (accumulates != 0) value += arena[to + first + i];
    arena[to + first + i] = value * vector_at(scale, 0, 1);
  }
}
