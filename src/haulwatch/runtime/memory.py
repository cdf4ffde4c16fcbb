"""How the process manages its memory."""

import atexit
import ctypes
import gc
import platform

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -2, -3, -8
_MB = 2**20
_HAS_GLIBC = platform.libc_ver()[0] == "glibc"


def tune_process() -> None:
    """Tune the garbage collector and the allocator. Call this only in a process of our own."""
    # Imports make millions of objects that live for good. Collecting among them takes a second.
    gc.set_threshold(200_000, 20, 50)
    atexit.register(gc.freeze)
    if _HAS_GLIBC:
        # Keep freed arrays for the next partition. Allocating anew takes a fifth of the time.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 * _MB)
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_TRIM_THRESHOLD, 256 * _MB)
        mallopt(_M_TOP_PAD, 64 * _MB)


def release_memory() -> None:
    """Give freed memory back between stages, because Arrow and NumPy do not share theirs."""
    import pyarrow as pa

    gc.collect(0)
    pa.default_memory_pool().release_unused()
    if _HAS_GLIBC:
        ctypes.CDLL(None).malloc_trim(0)
