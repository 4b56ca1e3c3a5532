"""Each way in which Python code comes to run, for the same CPU time. Usage: kinds.py SECONDS_EACH"""
import asyncio
import multiprocessing
import sys
import threading
import time

SECONDS = float(sys.argv[1])


def burn():
    end = time.thread_time() + SECONDS
    while time.thread_time() < end:
        sum(range(20000))


def generator():
    yield burn()


async def coroutine():
    await asyncio.sleep(0)
    burn()


class Built:
    def __init__(self, busy):
        if busy:
            burn()


def sort_key(_):
    return burn()


def recursive(depth):
    return recursive(depth - 1) if depth else burn()


def 計算_é():
    burn()


def in_thread():
    burn()


def in_child():
    burn()


def main():
    list(generator())
    asyncio.run(coroutine())
    for turn in range(100):  # until the call has been specialised
        Built(turn == 99)
    sorted([0], key=sort_key)
    recursive(900)
    計算_é()
    thread = threading.Thread(target=in_thread)
    child = multiprocessing.get_context("fork").Process(target=in_child)
    for worker in child, thread:
        worker.start()
        worker.join()


main()
