# Keeps 100 MiB of short strings, which CPython puts in arenas that it maps itself.
import os
import time

head = None
for _ in range(200):
    for number in range(1000):
        head = ("x" * 400 + str(number), head)
    time.sleep(0.02)
os._exit(0)
