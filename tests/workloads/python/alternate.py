"""Brief calls in quick turns, through one helper. Each caller has native code of its own, which tells a wrong pairing.

Prints each function's CPU seconds by the thread's own clock. Usage: alternate.py SECONDS [wait]
"""
import hashlib
import sys
import time
import zlib

DATA = bytes(range(256)) * 16


def apply(function, argument):
    return function(argument)


def squeeze():
    return apply(zlib.compress, DATA)  # line of squeeze


def digest():
    return apply(hashlib.sha512, DATA * 16).digest()  # line of digest


def count():
    total = 0
    for number in range(1200):
        total += number
    return total


def main(seconds):
    spent = {squeeze: 0, digest: 0, count: 0}
    began = last = time.thread_time()
    while last < began + seconds:
        for function in spent:
            function()
            now = time.thread_time()
            spent[function] += now - last
            last = now
    for function, seconds in spent.items():
        print(function.__name__, seconds)


if __name__ == "__main__":
    if len(sys.argv) > 2:
        print("ready", flush=True)
    main(float(sys.argv[1]))
