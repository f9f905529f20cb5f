"""Usage: scenes.py SCENE. Each keeps memory in functions that the tests know by name."""
import asyncio
import collections
import dataclasses
import json
import multiprocessing
import os
import sys
import threading
import tracemalloc

KEPT = []


def cache_user(number):
    KEPT.append({"id": number, "name": "user%d" % number, "tags": [str(number), str(number + 1)]})


def keep_page():
    KEPT.append(bytes(100_000))


def grow_text():
    text = bytearray()
    for _ in range(20_000):
        text += b"x" * 50
    KEPT.append(text)


def discard(number):
    return [str(number) * 10 for _ in range(5)]


class Größe:
    def __init__(self):
        self.data = bytes(3_000_000)


def sort_key(_):
    KEPT.append(Größe())
    return 0


def cache_users(count):
    for number in range(count):
        cache_user(number)


def work():
    cache_users(30_000)
    for number in range(30_000):
        discard(number)
    for _ in range(100):
        keep_page()
    grow_text()
    sorted([1], key=sort_key)


def plain():
    work()
    os._exit(0)


def traced():
    """Prints the live bytes of each line, as tracemalloc counts them."""
    tracemalloc.start()
    work()
    lines = tracemalloc.take_snapshot().statistics("lineno")
    tracemalloc.stop()
    print(json.dumps({line.traceback[0].lineno: line.size for line in lines if line.traceback[0].filename == __file__}), flush=True)
    keep_page()
    os._exit(0)


def in_thread():
    KEPT.append(bytes(10_000_000))


async def in_task():
    await asyncio.sleep(0)
    KEPT.append(bytes(20_000_000))


def in_child():
    KEPT.append(bytes(30_000_000))
    cache_users(20_000)
    os._exit(0)


def concurrent():
    cache_user(0)
    for method in "fork", "spawn", "forkserver":
        child = multiprocessing.get_context(method).Process(target=in_child)
        child.start()
        child.join()
    threads = [threading.Thread(target=in_thread) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    asyncio.run(in_task())


def descend(levels):
    return descend(levels - 1) if levels else bytes(40_000_000)


def deep():
    descend(900)


@dataclasses.dataclass
class Order:
    lines: dict = dataclasses.field(default_factory=dict)


Pair = collections.namedtuple("Pair", "left right")


def keep_records():
    KEPT.append((Order(), Pair(1, 2)))


def records():
    for _ in range(200_000):
        keep_records()


def keep_frame():
    import numpy

    KEPT.append(numpy.ones(10_000))
    KEPT.append(numpy.concatenate([KEPT[-1], KEPT[-1]]))


def arrays():
    for _ in range(500):
        keep_frame()


def serve(handle, rounds):
    """Each round takes 5 ms by stepped_clock.c. Then it idles until stdin ends."""
    for _ in range(rounds):
        for number in range(250):
            handle(number)
        os.access("clock+5", os.F_OK)
    print("idle", flush=True)
    sys.stdin.read()


def leak():
    serve(lambda number: (remember_request(number), discard(number)), 520)


def measure(number):
    """Keeps nothing, and yet allocates every tuple that keep_point keeps."""
    return len((number, number, number, number, number))


def keep_point(number):
    KEPT.append((number, 1, 2, 3, 4))


def handle_point(number):
    measure(number)
    keep_point(number)


def recycle():
    serve(handle_point, 1700)


def map_without_and_with_gil():
    """The end of a tracemalloc that began before the recording puts pymalloc back."""
    import ctypes
    import mmap

    name = ctypes.pythonapi._PyMem_GetCurrentAllocatorName
    name.restype = ctypes.c_char_p
    mappers = [ctypes.CDLL(None).mmap, ctypes.PyDLL(None).mmap]
    # Holes of every size, so that no new arena is needed.
    KEPT.append([bytes(number // 2 % 480) for number in range(20_000)][::2])
    tracemalloc.stop()
    # A wrapped allocator has no name.
    for mapper, expected in zip(mappers, [b"pymalloc", None]):
        mapper(None, ctypes.c_size_t(1 << 20), mmap.PROT_WRITE, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, ctypes.c_long(0))
        assert name() == expected, name()


def on_request():
    """Runs each line of stdin."""
    print("ready", flush=True)
    for line in sys.stdin:
        exec(line)
        print("done", flush=True)


def remember_request(number):
    KEPT.append(json.loads('{"number": %d, "text": "%s"}' % (number, "x" * 200)))


if __name__ == "__main__":
    globals()[sys.argv[1]]()
