"""Stereo disparity by block matching, with the cost volume of a tile held in shared memory."""
import math
from dataclasses import dataclass

import numpy as np
from numba import cuda, float32, uint8


@dataclass(frozen=True)
class Search:
    tile: int = 16
    radius: int = 2
    disparities: int = 32
    truncation: float = 40.0

    @property
    def apron(self):
        return self.tile + 2 * self.radius


PRESETS = {"preview": Search(disparities=16), "full": Search(disparities=64, radius=3)}
LUMA = np.array([0.299, 0.587, 0.114], dtype=np.float32)


@cuda.jit
def to_grey(colour, grey):
    y, x = cuda.grid(2)
    if y < grey.shape[0] and x < grey.shape[1]:
        total = float32(0)
        for channel in range(3):
            total += LUMA[channel] * colour[y, x, channel]
        grey[y, x] = total


@cuda.jit(device=True, inline=True)
def clamp(value, size):
    return min(max(value, 0), size - 1)


@cuda.jit(device=True)
def pixel(image, y, x):
    return image[clamp(y, image.shape[0]), clamp(x, image.shape[1])]


@cuda.jit(device=True)
def refine(before, best, after):
    """Fit a parabola through three costs, for a disparity between two whole ones."""
    curvature = before - 2 * best + after
    if curvature <= 1e-6:
        return 0.0
    return 0.5 * (before - after) / curvature


def make_matcher(search):
    tile, radius, apron = search.tile, search.radius, search.apron
    levels, limit = search.disparities, search.truncation
    shape = (levels, apron, apron)

    @cuda.jit(device=True)
    def window_cost(costs, level, ty, tx):
        total = float32(0)
        for dy in range(2 * radius + 1):
            for dx in range(2 * radius + 1):
                total += costs[level, ty + dy, tx + dx]
        return total

    @cuda.jit(fastmath=True)
    def match(left, right, disparity, confident):
        costs = cuda.shared.array(shape, float32)
        ty, tx = cuda.threadIdx.x, cuda.threadIdx.y
        top = cuda.blockIdx.x * tile - radius
        side = cuda.blockIdx.y * tile - radius
        for y in range(ty, apron, tile):
            for x in range(tx, apron, tile):
                here = pixel(left, top + y, side + x)
                for level in range(levels):
                    there = pixel(right, top + y, side + x - level)
                    costs[level, y, x] = min(abs(here - there), limit)
        cuda.syncthreads()

        y, x = cuda.grid(2)
        if y >= left.shape[0] or x >= left.shape[1]:
            return
        best, runner_up, winner = math.inf, math.inf, 0
        for level in range(levels):
            cost = window_cost(costs, level, ty, tx)
            if cost < best:
                best, runner_up, winner = cost, best, level
            elif cost < runner_up:
                runner_up = cost
        offset = 0.0
        if 0 < winner < levels - 1:
            before = window_cost(costs, winner - 1, ty, tx)
            offset = refine(before, best, window_cost(costs, winner + 1, ty, tx))
        disparity[y, x] = winner + offset
        confident[y, x] = uint8(best < 0.8 * runner_up)

    return match


class Rig:
    def __init__(self, height, width, shift=9, seed=3):
        scene = np.random.default_rng(seed).integers(0, 255, (height, width + shift, 3), np.uint8)
        self.size = (height, width)
        self.views = [np.ascontiguousarray(scene[:, s : s + width]) for s in (0, shift)]

    def blocks(self, tile):
        return tuple(math.ceil(n / tile) for n in self.size)

    def grey(self):
        for view in self.views:
            grey = cuda.device_array(self.size, np.float32)
            to_grey[self.blocks(16), (16, 16)](cuda.to_device(view), grey)
            yield grey

    def depth(self, search):
        left, right = self.grey()
        disparity = cuda.device_array(self.size, np.float32)
        confident = cuda.device_array(self.size, np.uint8)
        match = make_matcher(search)
        match[self.blocks(search.tile), (search.tile, search.tile)](left, right, disparity, confident)
        return disparity.copy_to_host(), confident.copy_to_host()


if __name__ == "__main__":
    rig = Rig(192, 256)
    for name, search in PRESETS.items():
        disparity, confident = rig.depth(search)
        print(f"{name}: median disparity {np.median(disparity):.2f}, {confident.mean():.0%} sure")
