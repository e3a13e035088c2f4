// A sum or a maximum over a workgroup of 64, which every thread calls and gets.

#ifdef FASTER
#extension GL_KHR_shader_subgroup_arithmetic : require
#endif

layout(local_size_x = 64) in;
const uint kThreads = 64;

shared float partials[kThreads];

float reduce(float value, bool largest) {
  barrier();
#ifdef FASTER
  value = largest ? subgroupMax(value) : subgroupAdd(value);
  if (subgroupElect()) partials[gl_SubgroupID] = value;
  const uint count = gl_NumSubgroups;
#else
  const uint id = gl_LocalInvocationIndex, count = 8;
  partials[id] = value;
  barrier();
  if (id < count) {
    for (uint i = id + count; i < kThreads; i += count)
      value = largest ? max(value, partials[i]) : value + partials[i];
    partials[id] = value;
  }
#endif
  barrier();
  value = partials[0];
  for (uint i = 1; i < count; ++i) value = largest ? max(value, partials[i]) : value + partials[i];
  return value;
}

float sum_of_all(float value) {
  return reduce(value, false);
}

float largest_of_all(float value) {
  return reduce(value, true);
}
