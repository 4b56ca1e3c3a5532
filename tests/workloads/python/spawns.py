"""Starts a child in each round. A timer that began anew with it would never meet the first 6 ms of a round.

Prints the CPU seconds of those. Usage: spawns.py SECONDS
"""
import os
import sys
import threading
import time


def work(seconds):
    began = time.thread_time()
    while time.thread_time() < began + seconds:
        sum(range(5000))
    return time.thread_time() - began


def first():
    return work(0.006)


threading.Thread(target=time.sleep, args=[600], daemon=True).start()  # a first child that stays
spent = 0
while time.thread_time() < float(sys.argv[1]):
    os.system("")
    spent += first()
    work(0.008)
print(spent)
