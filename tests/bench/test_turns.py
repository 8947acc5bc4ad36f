"""The processes of a round: their turns, their limits, and that none outlives the benchmark."""

import random
import signal
from dataclasses import replace
from itertools import chain, count, repeat
from types import SimpleNamespace

import pytest
import toy_topic
from conftest import ended, eventually

from fwguide.base import machine
from fwguide.bench import rounds, turns
from fwguide.bench.measure import measure
from fwguide.bench.stopping import QUICK
from fwguide.bench.watch import OtherLoad
from fwguide.topics.experiment import CaseSpec

# A loader's worker, which leaves the process group.
LOADER = """loader = subprocess.Popen(["sleep", "600"], start_new_session=True)
    print(os.getpid(), loader.pid, file=open({path!r}, "a"))"""
OTHERS_ARE_SUSPENDED = """import psutil
    for family in (list(map(int, line.split())) for line in open({path!r})):
        for pid in filter(psutil.pid_exists, family):
            deadline, mine = time.monotonic() + 20, family[0] == os.getpid()
            while (psutil.Process(pid).status() in ("stopped", "zombie")) == mine:
                assert time.monotonic() < deadline, (pid, mine)"""


@pytest.fixture
def toy(project):
    return toy_topic.make(project)


def test_one_process_runs_at_a_time_and_its_loader_with_it(project, toy):
    path = str(project.root / "families")
    for name in ("lightning", "flax"):
        toy.write(name, extra=LOADER.format(path=path), step=OTHERS_ARE_SUSPENDED.format(path=path))
    result = measure(toy.options)
    assert result.failures == {}
    assert [len(sample.turns) >= QUICK.laps for sample in result.samples] == [True] * 4


def test_a_case_takes_another_turn_for_each_that_was_disturbed(toy, monkeypatch):
    loads = chain([0, 0.5], repeat(0))  # the first turns of two of the four, after the warm-ups
    turn = count(1)
    monkeypatch.setattr(OtherLoad, "share", lambda self: next(loads) if next(turn) > 4 else 0)
    counts = sorted(len(sample.turns) for sample in measure(toy.options).samples)
    assert counts == [QUICK.laps] * 3 + [QUICK.laps + 1]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_suspended_process_is_left_behind(project, toy, how):
    families, stuck = project.root / "families", project.root / "stuck"
    for name in ("lightning", "flax"):
        hang = f"open({str(stuck)!r}, 'w'); time.sleep(600)"
        toy.write(name, extra=LOADER.format(path=str(families)), step=hang)
    with project.start(*toy.args) as process:
        eventually(stuck.exists)
        pids = families.read_text().split()
        assert len(pids) == 8 and not any(map(ended, pids))
        process.send_signal(how)
        process.communicate(timeout=60)
    eventually(lambda: all(map(ended, pids)))


def test_processes_that_do_not_fit_together_take_several_sittings(toy, monkeypatch):
    alive = "sum(os.path.exists(f'/proc/{words[0]}') for words in launches())"
    for name in ("lightning", "flax"):
        toy.write(name, step=f"assert {alive} <= 2")
    assert measure(toy.options).failures
    monkeypatch.setattr(machine, "free_memory", lambda: 2.5e6)
    result = measure(toy.options)
    assert (result.failures, len(result.samples)) == ({}, 4)
    assert "several groups" in result.notes[0]
    assert sorted(sample.sitting for sample in result.samples) == [1, 1, 2, 2]


def test_further_rounds_go_only_to_what_is_undecided(toy):
    mine = "sum(words[1:] == ['lightning', *sys.argv[1:]] for words in launches())"
    toy.write("lightning", seconds=f"4 * 1.5 ** (-1) ** {mine}")
    result = measure(toy.usual)
    counts = {case: len(result.values(case)) for case in result.cases}
    assert counts["flax/short"] == counts["lightning/short"] == QUICK.most
    assert counts["flax/long"] == counts["lightning/long"] == QUICK.least


@pytest.mark.parametrize(("budget", "whole_rounds"), [(25, 0), (55, 1), (95, 2)])
def test_a_budget_ends_the_run_and_keeps_whole_rounds(toy, monkeypatch, budget, whole_rounds):
    clock = SimpleNamespace(monotonic=lambda: 10.0 * len(toy.launches()), time=turns.time.time)
    monkeypatch.setattr(rounds, "time", clock)
    monkeypatch.setattr(turns, "time", clock)
    result = measure(replace(toy.usual, budget=budget))
    assert (result.settings["rounds"], len(result.samples)) == (whole_rounds, 4 * whole_rounds)
    assert result.notes == [f"The run stopped at its time limit of {budget} seconds."]
    assert all(map(ended, toy.pids()))


def test_a_larger_budget_goes_on_where_the_last_ran_out(toy, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 10.0 * len(toy.launches()), time=turns.time.time)
    monkeypatch.setattr(rounds, "time", clock)
    monkeypatch.setattr(turns, "time", clock)
    first = measure(replace(toy.usual, budget=55))
    more = measure(replace(toy.usual, budget=95))
    assert (more.settings["rounds"], more.samples[:4]) == (2, first.samples)
    assert len(toy.launches()) == 8
    assert more.notes == [
        "The run was interrupted and resumed.",
        "The run stopped at its time limit of 95 seconds.",
    ]
    measure(replace(toy.usual, budget=95))  # no larger, so it starts afresh
    assert len(toy.launches()) == 16


def test_cases_share_a_process_only_in_a_quick_run(toy):
    shared = toy_topic.BENCH.replace('"flax"]\n', '"flax"]\nprocess = "{framework}"\n', 2)
    (toy.folder / "bench.toml").write_text(shared)
    options = toy_topic.for_site("toy", "sample", False)
    result = measure(options)
    assert len(set(toy.pids())) == 2 * QUICK.least
    assert result.values("flax/long") == pytest.approx([5] * QUICK.least)
    assert (len(result.values("flax/short", "import")), result.values("flax/long", "memory")) == (
        1,
        [],
    )
    measure(replace(options, rounds=1))
    assert len(set(toy.pids())) == 2 * QUICK.least + 4


def test_the_case_after_a_failure_gets_a_new_process(toy):
    shared = toy_topic.BENCH.replace('"flax"]\n', '"flax"]\nprocess = "{framework}"\n', 2)
    (toy.folder / "bench.toml").write_text(shared)
    toy.write("flax", extra="assert '--long' in sys.argv")
    result = measure(replace(toy_topic.for_site("toy", "sample", False), frameworks=["flax"]))
    assert list(result.failures) == ["flax/short"]
    assert len(result.values("flax/long", "memory")) == QUICK.least
    assert len(set(toy.pids())) == QUICK.least + 1


def test_the_order_is_new_each_time_and_keeps_neighbours_together():
    cases = [CaseSpec(name, ["flax"], beside=name[0]) for name in ("a1", "b1", "a2", "b2")]
    orders = set()
    for _ in range(400):
        random.seed(0)
        orders.add(tuple(case.name for group in turns._shuffled_groups(cases) for case in group))
    assert len(orders) == 8 and all(order[0][0] == order[1][0] for order in orders)


@pytest.mark.parametrize(
    ("groups", "sittings"),
    [
        ([[1, 1], [2, 2], [1]], [[1, 1, 1], [2, 2]]),
        ([[2, 2, 2], [1]], [[2, 2, 1], [2]]),
        ([[9], [1]], [[9], [1]]),
    ],
)
def test_neighbours_are_parted_only_if_they_do_not_fit_in_memory_alone(groups, sittings):
    waiting = [[CaseSpec(str(size), ["flax"]) for size in group] for group in groups]
    memory = {str(size): size for group in groups for size in group}
    sizes = []
    while waiting:
        fitting, waiting = turns._split_by_memory(waiting, memory, free_bytes=5)
        sizes.append([memory[case.name] for case in fitting])
    assert sizes == sittings
