"""What every library is told about the GPU."""

from __future__ import annotations

import contextlib
import re

from .hooks import always, nothing

# Kibibytes of shared memory that one block may ask for. Triton rejects a kernel that needs more.
SHARED_KIB = {
    "sm_70": 96,
    "sm_80": 163,
    "sm_86": 99,
    "sm_87": 163,
    "sm_89": 99,
    "sm_90": 227,
    "sm_100": 227,
    "sm_103": 227,
    "sm_120": 99,
    "sm_121": 99,
    "gfx950": 160,
}
DEFAULT_SHARED_KIB = 64
PROCESSORS, WARP, THREADS = 108, 32, 1024


class Queue:
    """A stream or an event on which nothing is ever pending."""

    handle = cuda_stream = stream_id = device_index = ptr = 0
    record = wait = synchronize = wait_stream = wait_event = add_callback = __init__ = nothing
    capture_begin = capture_end = replay = use = __exit__ = nothing
    query, elapsed_time = always(True), always(1.0)
    is_capturing = __bool__ = always(False)

    def __enter__(self) -> Queue:
        return self

    def record_event(self, event: Queue | None = None) -> Queue:
        return self

    def auto_synchronize(self) -> contextlib.nullcontext[Queue]:
        return contextlib.nullcontext(self)


class Device:
    """What Numba and torch ask about a GPU."""

    id, uuid, total_memory = 0, "compile-only", 16 << 30
    MULTIPROCESSOR_COUNT = multi_processor_count = PROCESSORS
    WARP_SIZE = warp_size = WARP
    MAX_THREADS_PER_BLOCK = MAX_BLOCK_DIM_X = MAX_BLOCK_DIM_Y = THREADS
    MAX_BLOCK_DIM_Z, MAX_GRID_DIM_X, MAX_GRID_DIM_Y, MAX_GRID_DIM_Z = 64, 2**31 - 1, 65535, 65535
    MAX_SHARED_MEMORY_PER_BLOCK = shared_memory_per_block = 48 << 10
    max_threads_per_multi_processor, regs_per_multiprocessor = 2 * THREADS, 64 << 10
    L2_cache_size = 40 << 20
    __enter__ = __exit__ = nothing

    def __init__(self, target: str) -> None:
        self.name = self.gcnArchName = target
        self.is_nvidia = target.startswith("sm_")
        self.number = int(target[3:].rstrip("af")) if self.is_nvidia else 90
        self.major, self.minor = self.compute_capability = divmod(self.number, 10)
        self.shared = (
            SHARED_KIB.get(re.sub(r"^(sm_\d+).*", r"\1", target), DEFAULT_SHARED_KIB) << 10
        )
        self.shared_memory_per_block_optin = self.shared_memory_per_multiprocessor = self.shared
        self.supports_float16 = self.number >= 53
        self.supports_bfloat16 = self.number >= 80
        self.supports_fp8 = self.number >= 89
