"""Settings for a process that is ours alone. The Python interface leaves its host's as they are."""

import atexit
import ctypes
import gc
import platform

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3
_MB = 2**20


def tune_process() -> None:
    # Imports make millions of objects that live for good. Collecting among them takes a second.
    gc.set_threshold(200_000, 20, 50)
    atexit.register(gc.freeze)
    if platform.libc_ver()[0] == "glibc":
        # Keep freed arrays for the next portion. Asking the kernel anew takes a fifth of the time.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 * _MB)
        mallopt(_M_TRIM_THRESHOLD, 256 * _MB)
        mallopt(_M_TOP_PAD, 64 * _MB)
