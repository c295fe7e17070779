#pragma once

#define TILE 128

namespace tiles {
template <class T, int Width> __device__ T transposed(T value) {
  __shared__ T tile[Width][Width];
  tile[threadIdx.x][threadIdx.y] = value;
  __syncthreads();
  return tile[threadIdx.y][threadIdx.x];
}
} // namespace tiles
