"""A process's memory allocator and kernel caches, set for large tensors."""

import ctypes
import os
import platform

M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_MAX = -1, -2, -4  # from malloc.h
KERNELS_KEPT = 128


def reuse_memory() -> None:
    """Stops glibc from returning each large tensor to the kernel. The page faults cost a fifth of a run or more."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in {M_MMAP_MAX: 0, M_TOP_PAD: 2**27, M_TRIM_THRESHOLD: 2**30}.items():
            ctypes.CDLL(None).mallopt(option, value)


def keep_few_kernels() -> None:
    """Shrinks the kernel caches of oneDNN and of torch's wrapper for it. They read their sizes on first use.

    oneDNN builds a kernel for each shape, and nearly every packed batch has a new shape. The default of 1,024 cached
    kernels takes gigabytes.
    """
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, str(KERNELS_KEPT))
