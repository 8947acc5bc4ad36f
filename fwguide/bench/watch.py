"""What is seen of a timed process from outside: its memory, and other programs' load."""

import os
import time
from contextlib import suppress

import psutil

from fwguide.base import machine


class Peak:
    """The most memory that a process and its loader workers have held, in MB."""

    def __init__(self) -> None:
        self.mb = 0.0
        self.own = 0.0  # in bytes, without the libraries' files, which all processes share
        self._calls = 0

    def __call__(self, pid: int) -> None:
        self._calls += 1
        with suppress(psutil.Error):
            main = psutil.Process(pid)
            held = main.memory_info()
            total = held.rss
            if self._calls % 10 == 0:  # finding and weighing workers is the costly part
                for worker in main.children(recursive=True):
                    with suppress(psutil.Error):
                        # Only its own pages: a forked worker shares the rest with its parent.
                        total += worker.memory_full_info().uss
            self.mb = max(self.mb, round(total / 1e6, 1))
            self.own = max(self.own, total - getattr(held, "shared", 0))


class OtherLoad:
    """The share of our cores that goes neither to us, nor to these processes, nor idle."""

    SHORTEST = 0.1  # seconds; the system counts busy time in hundredths

    def __init__(self, ours: list[psutil.Process]) -> None:
        self._ours = ours
        self._before, self._start = self._busy(), time.monotonic()

    def share(self) -> float:
        if (seconds := time.monotonic() - self._start) < self.SHORTEST:
            return 0
        available = seconds * machine.cores()
        return round(min(1.0, max(0.0, (self._busy() - self._before) / available)), 3)

    def _busy(self) -> float:
        cores = psutil.cpu_times(percpu=True)
        ours = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(len(cores))
        kinds = ("user", "nice", "system", "steal")
        busy = sum(getattr(core, k, 0) for i, core in enumerate(cores) if i in ours for k in kinds)
        for process in self._ours:
            with suppress(psutil.Error):
                busy -= sum(process.cpu_times()[:4])
        return float(busy - sum(os.times()[:4]))  # with our children that have ended
