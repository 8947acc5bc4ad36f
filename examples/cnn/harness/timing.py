"""Take one sample: run a script's own `main`, with the clock in its loop."""

import io
import math
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout, suppress
from dataclasses import replace
from importlib import import_module
from itertools import count, cycle
from pathlib import Path
from time import perf_counter
from types import SimpleNamespace
from typing import Any

from fwguide.child.clock import Clock
from fwguide.child.messages import Clocks, Failure, TimingRequest, Unable

from .decoders import DECODERS
from .peak import matmul
from .workload import flops

PROFILED = 8  # steps, after the last turn


class Finished(Exception):
    """Leaves the script's loop."""


def measure(request: TimingRequest, clock: Clock) -> Clocks | Failure | Unable:
    if "matmul" in request.params:
        work = flops(request.options["size"]) * request.batch_size
        onednn = request.params["matmul"] == "onednn"
        if onednn and not import_module("torch").backends.mkldnn.is_available():
            return Unable("this build of PyTorch has no oneDNN")
        step, wait = matmul(work, request.gpu, onednn)
        return _loop(request, clock, lambda _: step(), wait)
    if "decoder" in request.params:
        files = sorted(map(str, Path(request.args[0]).glob("train/*/*.jpg")))
        try:
            read = DECODERS[request.params["decoder"]]()
        except (ImportError, OSError, RuntimeError) as error:  # a system library is missing
            return Unable(f"does not load: {str(error).splitlines()[0]}")
        return _loop(request, clock, lambda i: read(files[i]))
    return _train(request, clock)


def _loop(
    request: TimingRequest,
    clock: Clock,
    step: Callable[[int], object],
    wait: Callable[[], object] = lambda: None,
) -> Clocks:
    clock.imported()
    for _ in range(request.epochs) if request.epochs else count():
        clock.begin()
        for i in range(math.ceil(request.units / request.batch_size)):
            step(i)
            if not clock.step(wait):
                return clock.clocks()
        wait()
        clock.end()
    return clock.clocks()


def _train(request: TimingRequest, clock: Clock) -> Clocks | Failure:
    os.environ.update(request.params.get("env", {}))
    if backend := request.params.get("backend"):
        os.environ["KERAS_BACKEND"] = backend
        import_module("keras")  # before the script can name another backend
    sys.modules.pop(Path(request.script).stem, None)  # an earlier case's hooks are in that one
    script: Any = import_module(Path(request.script).stem)
    clock.imported()
    hooks = import_module(f".clocks.{request.framework}", __package__)

    # A script reads the time where an epoch begins, and again once the device has finished it.
    edges = cycle([clock.begin, clock.end])
    script.time = SimpleNamespace(perf_counter=lambda: next(edges)() or perf_counter())
    loop, seen = script.train, SimpleNamespace(extra=None, profile={})

    def after_step(wait: Callable[[], float], steps: int = 1) -> None:
        seen.wait = wait
        if seen.extra is not None:
            seen.extra -= steps
        elif clock.step(wait, steps):
            return
        elif request.params.get("profile") and request.options["full"] and not request.gpu:
            seen.extra = PROFILED
            seen.profile = stack.enter_context(hooks.profile())
        if (seen.extra or 0) <= 0:
            wait()
            raise Finished

    def hooked_loop(model: Any, *rest: Any) -> Any:
        seen.model = model
        stack.enter_context(hooks.after_each_step(script, model, after_step))
        clock.entered()
        return loop(model, *rest)

    script.train = hooked_loop
    with redirect_stdout(io.StringIO()) as printed, ExitStack() as stack, suppress(Finished):
        script.main()
    if ("device: cpu" in printed.getvalue()) == request.gpu:
        return Failure(f"did not run on the {'GPU' if request.gpu else 'CPU'}, as the others do")
    if not math.isfinite(seen.wait()):
        return Failure("its loss is not finite, so its speed means nothing")
    total = sum(seen.profile.values())
    shares = {kind: round(seconds / total, 4) for kind, seconds in seen.profile.items()}
    clocks = replace(clock.clocks(hooks.parameters(seen.model)), profile=shares)
    if request.params.get("latency"):
        predict = hooks.predictor(seen.model, request.options["size"])
        return replace(clocks, latency_seconds=[_seconds(predict) for _ in range(120)][20:])
    return clocks


def _seconds(call: Callable[[], object]) -> float:
    start = perf_counter()
    call()
    return round(perf_counter() - start, 6)
