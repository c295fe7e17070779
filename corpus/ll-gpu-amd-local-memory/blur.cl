#define ID __builtin_amdgcn_workitem_id_x()
#define BARRIER __builtin_amdgcn_s_barrier()

kernel void scale(global float *out, float by) { out[ID] *= by; }

kernel void blur(global float *out, global const float *in, int radius) {
  local float rows[10000], columns[10000];
  rows[ID] = in[ID];
  BARRIER;
  float sum = 0;
  for (int i = 0; i < radius; i++) sum += rows[ID + i];
  columns[ID] = sum / radius;
  BARRIER;
  sum = 0;
  for (int i = 0; i < radius; i++) sum += columns[ID + 100 * i];
  out[ID] = sum / radius;
}
