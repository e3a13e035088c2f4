// A matrix times many tokens. A workgroup takes 64 rows by 32 tokens, and unpacks 32 columns at a time into
// 12 KiB of shared memory. Each thread has 4 rows by 4 tokens. The faster form multiplies halves, and adds
// them to floats after each 32 columns.
#version 450

#ifdef FASTER
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#define Quad f16vec4
#define Square f16mat4
#else
#define Quad vec4
#define Square mat4
#endif

#include "matrix.glsl"

layout(local_size_x = 128) in;

// By [quad][which of a thread's four][thread], so that neighbouring threads read neighbouring memory.
shared Quad row_tile[8][4][16], token_tile[8][4][8];

void main() {
  const uint id = gl_LocalInvocationIndex, first_row = 64 * gl_WorkGroupID.x, first_token = 32 * gl_WorkGroupID.y;
  if (first_token >= chunk.rows) return;
  const uint x = id % 16, y = id / 16;
  const bool has_work = first_token + 4 * y < chunk.rows && first_row + 4 * x < 16 * panels;
  // What this thread brings in. Past the edge it repeats the last, whose results are not kept.
  const uint row = id % 64, side = id / 64, panel = min((first_row + row) / 16, panels - 1);
  const uint token = id / 4, source_token = min(first_token + token, chunk.rows - 1), pair = id % 4 * 2;

  mat4 sums = mat4(0);  // A column for each token.
  for (uint step = 0; step < columns / 32; ++step) {
    const Strip strip = strip_at(panel, row % 16, 2 * step + side);
    for (uint i = 0; i < 4; ++i) row_tile[4 * side + i][row % 4][row / 4] = Quad(quad_of(strip, i));
    for (uint i = pair; i < pair + 2; ++i)
      token_tile[i][token % 4][token / 4] = Quad(input_quad(source_token, 8 * step + i));
    barrier();
    if (has_work) {
      Square part = Square(0);
      for (uint i = 0; i < 8; ++i) {
        part += transpose(Square(row_tile[i][0][x], row_tile[i][1][x], row_tile[i][2][x], row_tile[i][3][x])) *
                Square(token_tile[i][0][y], token_tile[i][1][y], token_tile[i][2][y], token_tile[i][3][y]);
      }
      sums += mat4(part);
    }
    barrier();
  }
  for (uint i = 0; i < 4; ++i) {
    if (has_work && first_token + 4 * y + i < chunk.rows) emit(first_token + 4 * y + i, first_row + 4 * x, sums[i]);
  }
}
