"""`fwguide bench`: its options, and its table in the terminal."""

import argparse
import json
import re
from dataclasses import replace
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from fwguide.base import terminal
from fwguide.base.errors import InputError
from fwguide.bench import calibration, files, measure
from fwguide.bench.workload import BUDGET, BUILD_BUDGET, FULL_BUDGET, for_site
from fwguide.report import verdicts
from fwguide.topics import experiment
from fwguide.topics.catalog import DEFAULT_EXPERIMENT


def add_options(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    """The topic brings flags of its own, so `--topic` is read ahead of the others."""
    ahead = argparse.ArgumentParser(prog=parser.prog, add_help=False)
    topic_help = "the topic to time; some options depend on it (default: %(default)s)"
    for one in (ahead, parser):
        one.add_argument("--topic", default=DEFAULT_EXPERIMENT, help=topic_help)
    if argv[:1] != ["bench"]:
        return
    found, add = experiment.read(ahead.parse_known_args(argv)[0].topic), parser.add_argument
    add("--out", type=Path, metavar="FILE", help="save the result and its raw samples as JSON")
    add(
        "--frameworks",
        nargs="+",
        default=found.frameworks,
        metavar="NAME",
        help=f"the frameworks to time (default: {' '.join(found.frameworks)})",
    )
    add(
        "--rounds",
        type=int,
        metavar="N",
        help="repeat the measurement exactly N times, in new processes (default: as often as the "
        "comparisons need)",
    )
    add(
        "--budget",
        type=_duration,
        metavar="TIME",
        help=f"the time limit, such as 90 (seconds), 5m or 1h (default: {BUILD_BUDGET} s with the "
        f"sample data, {BUDGET} s with other data, {FULL_BUDGET} s with --full)",
    )
    add(
        "--device",
        choices=("auto", "cpu", "gpu"),
        default="auto",
        help="where to run; `auto`, the default, uses the GPU only if every framework can see it",
    )
    add("--note", metavar="TEXT", help="a note to save with the result")
    add(
        "--calibrate",
        action="store_true",
        help="measure how reliable the benchmark is, by timing identical and deliberately slowed "
        "copies of one script",
    )
    add(
        "--disturb",
        action="store_true",
        help="with --calibrate, run a background load that starts and stops",
    )
    for name, option in found.options.items():
        details = [f"default: {option.default}"] if option.default else []
        if option.build:
            details.append(f"{option.build} with the sample data")
        words = f"{option.help} ({'; '.join(details)})" if details else option.help
        try:
            add(f"--{name.replace('_', '-')}", type=int, metavar="N", help=words.replace("%", "%%"))
        except argparse.ArgumentError as error:
            raise InputError(f"bench.toml cannot have the option `{name}`: {error}") from error


def _duration(text: str) -> float:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) *(|s|sec|m|min|h)", text.strip().lower())
    if not found:
        raise argparse.ArgumentTypeError(f"{text!r} is not a time such as 90, 90s, 5m or 1.5h")
    return float(found[1]) * {"m": 60, "h": 3600}.get(found[2][:1], 1)


def run(args: argparse.Namespace) -> None:
    usual = for_site(args.topic, args.data, args.full)
    own = {}
    for name, option in usual.experiment.options.items():
        special = option.calibration if args.calibrate else args.data == "sample" and option.build
        given = getattr(args, name)
        own[name] = (special or option.default) if given is None else given
    options = replace(
        usual,
        own=own,
        frameworks=[name for word in args.frameworks for name in word.lower().split(",")],
        rounds=args.rounds,
        budget=args.budget,
        usual_budget=usual.usual_budget if args.full or args.data == "sample" else BUDGET,
        disturb=args.disturb,
        device=args.device,
        calibrate=args.calibrate,
    )
    if args.out:
        files.check_destination(args.out)

    result = measure.measure(options)
    if not result.cases:
        raise InputError("\n".join(["nothing can be measured", *verdicts.caveats(result)]))
    if not (result.settings["rounds"] or result.failures):
        raise InputError(
            f"--budget {args.budget:g} s ended before the first round of measurements was "
            "complete; give a larger budget"
        )
    result.notes.extend([args.note] if args.note else [])
    if args.json:
        print(json.dumps(result.to_dict(), indent=1))
    else:
        _show(result)
    if args.out:
        files.write(result, args.out)
    result.raise_failures()


def _show(result: files.Benchmark) -> None:
    table = Table(box=None, pad_edge=False)
    for heading in ("Configuration", "Runs", *verdicts.columns(result).values()):
        table.add_column(heading, overflow="fold", no_wrap=heading == "Configuration")
    for row in verdicts.rows(result):
        table.add_row(*(Text(cell.replace(" (", "\n").removesuffix(")")) for cell in row))
    Console().print(table)
    lines = [
        "",
        "Each figure is a mean over the runs, with its 95% confidence interval below it.",
        verdicts.provenance(result),
    ]
    lines += [*result.notes, *verdicts.caveats(result), *verdicts.modes(result)]
    for trial in calibration.trials(result):
        if trial.slowdown:
            what = f"detects a slowdown of {trial.slowdown:.0%}"
        else:
            what = "reports a difference between identical scripts"
        often = f"in {trial.called:.1%} of benchmarks, after {trial.rounds:.1f} rounds on average"
        lines.append(f"{trial.plan}: {what} {often}.")
    print(terminal.printable("\n".join(lines)))
