# Keeps 100 MiB of short strings, which CPython puts in arenas that it maps itself.
import os
import time

head = None
start = time.monotonic()
for step in range(200):
    for number in range(1000):
        head = ("x" * 400 + str(number), head)
    time.sleep(max(0, start + step * 0.02 - time.monotonic()))
os._exit(0)
