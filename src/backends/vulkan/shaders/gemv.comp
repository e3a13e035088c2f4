// A matrix times a few tokens. A workgroup takes one panel, whose strips its 8 lanes share. A token's result
// does not depend on the others, so speculation changes no answer.
#version 450
#include "matrix.glsl"

layout(local_size_x = 128) in;

shared float lanes[8][16];

void main() {
  const uint panel = gl_WorkGroupID.x, id = gl_LocalInvocationIndex, row = id % 16, lane = id / 16;
  for (uint token = 0; token < chunk.rows; ++token) {
    vec4 sums = vec4(0);
    for (uint index = lane; index < columns / 16; index += 8) {
      const Strip strip = strip_at(panel, row, index);
      for (uint i = 0; i < 4; ++i) sums += quad_of(strip, i) * input_quad(token, 4 * index + i);
    }
    lanes[lane][row] = sums.x + sums.y + sums.z + sums.w;
    barrier();
    if (id < 4) {
      sums = vec4(0);
      for (uint i = 0; i < 8; ++i)
        sums += vec4(lanes[i][4 * id], lanes[i][4 * id + 1], lanes[i][4 * id + 2], lanes[i][4 * id + 3]);
      emit(token, 16 * panel + 4 * id, sums);
    }
    barrier();
  }
}
