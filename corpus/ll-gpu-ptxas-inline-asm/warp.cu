#define KERNEL extern "C" __attribute__((global)) void
#define LANE __nvvm_read_ptx_sreg_tid_x()

KERNEL fill(int *out, int value) { out[LANE] = value; }

KERNEL total(int *out, const int *in, int count) {
  int sum = 0;
  for (int i = LANE; i < count; i += 32) sum += in[i];
  asm volatile("redux.sync.add.s32 %0, %0, 0xffffffff;" : "+r"(sum));
  if (LANE == 0) *out = sum;
}

KERNEL shift(int *values, int by) { values[LANE] <<= by; }
