// Makes a matrix's input, as InputTransform says. Each row is then divided by its root mean square, which is
// kept beside it, so that halves can hold it. A workgroup takes one row.
#version 450
#include "reduce.glsl"
#include "bindings.glsl"

layout(push_constant) uniform Arguments {
  uint from, stride, width, to, columns, row_scales, gain, shift, rotates, normalises;
  float epsilon;
};

shared float blocks[8 * kThreads];

float value_at(uint row, uint column, float factor) {
  if (column >= width) return 0;
  return arena[from + row * stride + column] * factor * vector_at(gain, column, 1) - vector_at(shift, column, 0);
}

vec4 hadamard(vec4 v) {
  v = v.xxzz + v.yyww * vec4(1, -1, 1, -1);
  return v.xyxy + v.zwzw * vec4(1, 1, -1, -1);
}

// The transform of 64 values is one of 8 neighbours, and then one of every eighth.
void turn_eight(uint first, uint step) {
  const uvec4 at = first + step * uvec4(0, 1, 2, 3), next = at + 4 * step;
  const vec4 a = hadamard(vec4(blocks[at.x], blocks[at.y], blocks[at.z], blocks[at.w]));
  const vec4 b = hadamard(vec4(blocks[next.x], blocks[next.y], blocks[next.z], blocks[next.w]));
  for (int i = 0; i < 4; ++i) {
    blocks[at[i]] = a[i] + b[i];
    blocks[next[i]] = a[i] - b[i];
  }
}

void main() {
  const uint row = gl_WorkGroupID.y, id = gl_LocalInvocationIndex;
  if (row >= chunk.rows) return;
  float squares = 0;
  for (uint i = id; normalises != 0 && i < width; i += kThreads) {
    const float value = arena[from + row * stride + i];
    squares += value * value;
  }
  squares = sum_of_all(squares);
  const float factor = normalises != 0 ? inversesqrt(squares / width + epsilon) : 1;

  squares = 0;
  for (uint i = id; i < width; i += kThreads) {
    const float value = value_at(row, i, factor);
    squares += value * value;
  }
  const float size = sqrt(sum_of_all(squares) / width) + 1e-30;
  if (id == 0) arena[row_scales + 4 * row] = size;

  const float shrink = (rotates != 0 ? 0.125 : 1) / size;
  for (uint first = 0; first < columns; first += 8 * kThreads) {
    for (uint i = 8 * id; i < 8 * id + 8; ++i) blocks[i] = value_at(row, first + i, factor) * shrink;
    if (rotates != 0) turn_eight(8 * id, 1);
    barrier();
    const uint start = id / 8 * 64 + id % 8;
    if (rotates != 0) turn_eight(start, 8);
    for (uint i = start; i < start + 64 && first + i < columns; i += 8) arena[to + row * columns + first + i] = blocks[i];
    barrier();
  }
}
