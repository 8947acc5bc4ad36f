"""One round: start a process for each case, and let them take turns in shuffled order."""

import random
import re
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from itertools import chain
from pathlib import Path
from statistics import fmean
from threading import Event
from typing import TypeVar

from fwguide.base import machine
from fwguide.bench import worker
from fwguide.bench.files import Sample
from fwguide.bench.stopping import TURN, enough
from fwguide.bench.watch import OtherLoad, Peak
from fwguide.bench.workload import Load, Options
from fwguide.child import messages
from fwguide.child.messages import Clocks, Failure, Go, Message, Ready, Turn, Unable
from fwguide.frameworks import FRAMEWORKS
from fwguide.running import process, scratch
from fwguide.topics import catalog
from fwguide.topics.catalog import Script
from fwguide.topics.experiment import CaseSpec

T = TypeVar("T")
Outcome = Sample | Failure | Unable


class OutOfTime(Exception):
    """The budget ended in the middle of a round."""


@dataclass(frozen=True)
class Work:
    case: CaseSpec
    script: Script
    load: Load
    gpu: bool
    python: str = sys.executable
    cold: bool = False  # whether its start is timed in this round

    def args(self, options: Options) -> list[str]:
        return [*self.load.args, *options.experiment.cpu_args * (not self.gpu), *self.case.args]


@dataclass(eq=False)
class _Seat:
    """A process, and the cases that it has yet to finish, one after another."""

    todo: list[Work]
    worker: "worker.Worker" = field(init=False)
    used: bool = False  # whether it has served a case before this one
    warm: bool = False
    warm_up: Turn | None = None
    turns: list[tuple[int, float, float]] = field(default_factory=list)

    @property
    def work(self) -> Work:
        return self.todo[0]

    @property
    def memory(self) -> float:
        return max(work.load.memory for work in self.todo)


@dataclass
class Round:
    options: Options
    number: int
    laps: int
    env: dict[str, str]
    compiled: Path  # the compilers' caches, for the starts that are not timed
    deadline: float  # by `time.monotonic`
    advance: Callable[[int], None]
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    own_memory: dict[str, float] = field(default_factory=dict)  # bytes, by case
    crowded: bool = False  # whether the processes did not all fit in memory
    sitting: int = 0
    lap_seconds: float = 0

    def run(self, work: list[Work]) -> None:
        crews: dict[tuple[str, str], list[Work]] = {}
        for w in (w for w in work if not w.case.bare):
            shared = not self.options.thorough and w.case.process
            crews.setdefault((shared or w.case.name, w.python), []).append(w)
        waiting = _groups([_Seat(crew) for crew in crews.values()])
        while waiting:
            seats = _sitting(waiting, machine.free_memory())
            self.crowded |= bool(waiting)
            with ExitStack() as stack:
                while seats := [seat for seat in seats if seat.todo]:
                    self.sitting += 1
                    self._take_turns(self._start(seats, stack))
        for w in _mixed(w for w in work if w.case.bare):
            self.sitting += 1
            self.outcomes[w.case.name] = self._bare(w)
            self.advance(1)

    def _start(self, seats: list[_Seat], stack: ExitStack) -> list[_Seat]:
        """Bring each to the end of its first step: one on each core, unless that is timed."""
        waiting, ready = list(seats), []
        starting: list[_Seat] = []
        waiting.sort(key=lambda seat: seat.work.cold)
        while waiting or starting:
            alone = self.options.thorough and waiting and waiting[0].work.cold
            if waiting and len(starting) < (1 if alone else machine.cores()):
                starting.append(waiting.pop(0))
                self._request(starting[-1], stack)
                continue
            for seat in list(starting):
                if message := self._poll(seat, 0.05 / len(starting)):
                    starting.remove(seat)
                    if isinstance(message, Ready):
                        seat.warm = message.warm
                        ready.append(seat)
                    else:
                        self._finish(seat, message)
        return ready

    def _request(self, seat: _Seat, stack: ExitStack) -> None:
        work, options, launched = seat.work, self.options, time.time()
        if not seat.used:
            # A quick benchmark times its first round, while the shared caches are still empty.
            cached = not (work.cold and options.thorough)
            place = scratch.fresh(self._env(cached), True, work.gpu, work.python)
            seat.worker = stack.enter_context(worker.start(stack.enter_context(place)))
        request = messages.TimingRequest(
            script=str(seat.worker.place.place(work.script)),
            framework=work.case.framework,
            args=work.args(options),
            harness=str(catalog.harness(options.topic)),
            params=work.case.params,
            options=options.own | {"full": options.full},
            gpu=work.gpu,
            hidden=scratch.hidden(work.script, work.case.packages),
            units=work.load.units,
            batch_size=work.load.batch_size,
            epochs=work.load.epochs,
            turn=TURN,
            slowdown=work.case.slowdown,
            cold=work.cold and not seat.used,
            launched=launched,
        )
        seat.worker.send(request, work.load.timeout)

    def _env(self, cached: bool) -> dict[str, str]:
        env = dict(self.env)
        for framework in FRAMEWORKS.values():
            env |= framework.sharing() | (framework.compiler_cache(self.compiled) if cached else {})
        return env

    def _take_turns(self, seats: list[_Seat]) -> None:
        active, done, calmest = list(seats), [], 1.0
        while active:
            for seat in chain(*_groups(active)):
                load = OtherLoad(seat.worker.family)
                message = self._ask(seat, Go(more=True))
                if not isinstance(message, Turn):  # its script has ended, or failed
                    active.remove(seat)
                    self._finish(seat, message, load.share())
                elif not seat.warm:
                    seat.warm, seat.warm_up = True, message
                else:
                    seat.turns.append((message.units, message.seconds, load.share()))
                    self.lap_seconds += message.seconds / self.laps
                    loads = [turn[2] for turn in seat.turns]
                    calmest = min(calmest, loads[-1])
                    if enough(loads, self.laps, calmest) and not seat.work.load.epochs:
                        active.remove(seat)
                        done.append(seat)
        for seat in done:
            self._finish(seat, self._ask(seat, Go(more=False)))

    def _ask(self, seat: _Seat, order: Go) -> Message:
        seat.worker.send(order, seat.work.load.timeout)
        while not (message := self._poll(seat, 0.05)):
            pass
        return message

    def _poll(self, seat: _Seat, patience: float) -> Message | None:
        if time.monotonic() > self.deadline:
            raise OutOfTime
        return seat.worker.receive(patience)

    def _finish(self, seat: _Seat, reply: Message, load: float = 0) -> None:
        work = seat.todo.pop(0)
        outcome: Outcome
        if isinstance(reply, Clocks):
            turns = seat.turns + ([(*reply.rest, load)] if reply.rest[0] else [])
            if not work.load.epochs and seat.warm_up and turns:
                # What an epoch would take at the pace of the warm-up, and of the turns.
                units, seconds = (sum(turn[i] for turn in turns) for i in (0, 1))
                paces = (seat.warm_up.seconds / seat.warm_up.units, seconds / units)
                reply = replace(reply, epoch_seconds=[round(work.load.units * p, 6) for p in paces])
            if seat.used or not work.cold:
                reply = replace(reply, import_seconds=0, first_step_seconds=0, compile_seconds=0)
            load = round(fmean([turn[2] for turn in turns] or [0]), 3)
            peak = 0 if seat.used else seat.worker.peak.mb
            self.own_memory[work.case.name] = seat.worker.peak.own
            outcome = self._sample(work, reply, peak, load, turns)
        else:
            assert isinstance(reply, Failure | Unable)
            outcome = reply
        self.outcomes[work.case.name] = outcome
        self.advance(1)
        seat.used, seat.warm_up, seat.turns = not isinstance(outcome, Failure), None, []
        if not (seat.todo and seat.used):  # after a failure, the next case gets a new process
            seat.worker.end()

    def _sample(
        self,
        work: Work,
        clocks: Clocks,
        peak: float,
        load: float,
        turns: list[tuple[int, float, float]],
    ) -> Sample | Failure:
        figures = {name: value for name, value in asdict(clocks).items() if name != "rest"}
        figures["sitting"] = self.sitting
        try:
            return Sample(
                work.case.name, self.number, peak_mb=peak, other_load=load, turns=turns, **figures
            )
        except ValueError as error:
            return Failure(f"{error}; timing needs two or more epochs of measurable length")

    def _bare(self, work: Work) -> Outcome:
        """Run a script under plain `python`, undisturbed, and read the seconds that it prints."""
        peak, load = Peak(), OtherLoad([])
        timeout = min(work.load.timeout, self.deadline - time.monotonic())
        with scratch.fresh(self._env(cached=True), True, work.gpu, work.python) as place:
            command = [work.python, str(place.place(work.script)), *work.args(self.options)]
            fault = process.supervise(
                command, place.work, place.env, place.root, timeout, Event(), peak
            )
            if time.monotonic() > self.deadline:
                raise OutOfTime
            if fault:
                return Failure(": ".join([fault, *place.log().splitlines()[-1:]]))
            printed = re.findall(self.options.experiment.printed_epoch, place.text(place.stdout()))
        epochs, share = list(map(float, printed)), load.share()
        turns = [(work.load.units, seconds, share) for seconds in epochs[1:]]
        return self._sample(work, Clocks(epochs), peak.mb, share, turns)


def _mixed(items: Iterable[T]) -> list[T]:
    found = list(items)
    return random.SystemRandom().sample(found, len(found))


def _groups(seats: list[_Seat]) -> list[list[_Seat]]:
    """The cases that belong beside each other, in a new order."""
    groups: dict[str, list[_Seat]] = {}
    for seat in _mixed(seats):
        groups.setdefault(seat.work.case.beside, []).append(seat)
    return _mixed(groups.values())


def _sitting(waiting: list[list[_Seat]], room: float) -> list[_Seat]:
    """Take out as many as fit in memory. A group is split only if it does not fit alone."""
    seats: list[_Seat] = []
    for group in list(waiting):
        if seats and sum(seat.memory for seat in group) > room:
            continue
        while group and (not seats or group[0].memory <= room):
            room -= group[0].memory
            seats.append(group.pop(0))
    waiting[:] = [group for group in waiting if group]
    return seats
