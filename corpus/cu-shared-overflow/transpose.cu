#include "tiles.cuh"

using Real = float;

__global__ void clear(Real *out) { out[threadIdx.x] = 0; }

__global__ void transpose(Real *matrix) {
  *matrix = tiles::transposed<Real, TILE>(*matrix);
}
