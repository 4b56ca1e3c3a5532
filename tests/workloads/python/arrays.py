"""One routine of NumPy, reached through one helper: in the cache for one caller, and from memory for the other."""
import sys
import time

import numpy as np

SMALL = np.ones(2000)
LARGE = np.ones((4096, 4096))


def add_up(array, times):
    for _ in range(times):
        np.add(array, 1.0, out=array)


def in_cache():
    add_up(SMALL, 20000)


def from_memory():
    add_up(LARGE.ravel()[::16], 4)


began = time.thread_time()
while time.thread_time() < began + float(sys.argv[1]):
    in_cache()
    from_memory()
