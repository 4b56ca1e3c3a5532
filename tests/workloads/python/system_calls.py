"""Brief system calls and pure arithmetic, in turns of a few milliseconds. Usage: system_calls.py SECONDS"""
import os
import sys
import time


def ask():
    for _ in range(3000):
        os.access("/usr/../usr/../usr/bin/env", os.R_OK)


def count():
    total = 0
    for number in range(200000):
        total ^= number


while time.thread_time() < float(sys.argv[1]):
    ask()
    count()
