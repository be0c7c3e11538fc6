"""Prints nanoseconds for each step of a program, and for each call of `strlen` in it."""

import sys
import time
from collections.abc import Callable

import tickrv


def nanoseconds(act: Callable[[], object], count: int) -> float:
    start = time.perf_counter_ns()
    for _ in range(count):
        act()
    return (time.perf_counter_ns() - start) / count


simulator = tickrv.Simulator(sys.argv[1])
print(nanoseconds(simulator.step, 2_000_000), nanoseconds(lambda: simulator.call("strlen", b"tickrv\0"), 20_000))
