"""The `fwguide` command."""

import argparse
import errno
import io
import json
import os
import signal
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fwguide.base import paths, terminal
from fwguide.base.errors import ExampleError, InputError
from fwguide.bench import environments, files, measure
from fwguide.cli import bench, data, diff, doctor
from fwguide.evidence import claims, refresh, tables
from fwguide.frameworks import FRAMEWORKS
from fwguide.report import text
from fwguide.running import recordings, schedule
from fwguide.running.results import TopicResult
from fwguide.site import build, notebook
from fwguide.site.hosting import Hosting
from fwguide.topics import catalog, installing

_DATA = "`sample` (the default), `imagenette`, a folder of images, or a path from `fwguide data`"


def _parser(argv: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="fwguide", description="The comparison of deep-learning frameworks that runs."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, action: Any, summary: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.set_defaults(action=action)
        return sub

    listing = command("list", _list, "List the topics, their chapters and their frameworks.")
    show = command("show", _show, "Print a script.")
    show.add_argument("topic")
    show.add_argument("framework")
    run = command("run", _run, "Run topics and compare their frameworks.")
    run.add_argument("topics", nargs="*", metavar="TOPIC", help="default: all of them")
    run.add_argument(
        "--record", action="store_true", help="--full, and keep the slow runs for other builds"
    )
    preparing = command("data", data.run, "Prepare a data set, and say how it was read.")
    data.add_options(preparing)
    site = command("site", _site, "Run what is not cached, then build the site.")
    add = site.add_argument
    add("--out", type=Path, metavar="DIR", help="where to write the site")
    add("--only", nargs="+", action="extend", metavar="NAME", help="topics or chapters to run")
    add("--url", default="", help="the address at which the site will be hosted")
    add("--repository", default="", metavar="OWNER/NAME", help="its repository on GitHub")
    add("--notice", default="", metavar="TEXT", help="show this on every page")

    timing = command("bench", bench.run, "Time an experiment on this machine.")
    port = command("diff", diff.run, "Find where a port first differs from its original, and why.")
    diff.add_options(port)
    check = command("doctor", _doctor, "Say what will not run on this machine, and what mends it.")
    gpu = command("gpu", _gpu, "Install the frameworks' builds for NVIDIA GPUs, for `bench`.")
    gpu.add_argument("frameworks", nargs="*", metavar="FRAMEWORK", help="default: all of them")
    command("refresh", _refresh, "Append today's stars and downloads to the popularity tables.")

    for sub in (run, site, timing):
        sub.add_argument("--data", default="sample", metavar="NAME_OR_FOLDER", help=_DATA)
        sub.add_argument("--full", action="store_true", help="include what is slow")
    strict = "also fail on a changed observation, a deprecation or a missing package"
    for sub in (run, site):
        sub.add_argument("--strict", action="store_true", help=strict)
    for sub in (listing, run, preparing, timing, port, check):
        sub.add_argument("--json", action="store_true", help="print JSON and nothing else")
    bench.add_options(timing, argv)
    return parser


def _print(args: argparse.Namespace, record: Any, lines: list[str]) -> None:
    print(json.dumps(record, indent=1) if args.json else terminal.printable("\n".join(lines)))


def _list(args: argparse.Namespace) -> None:
    topics = catalog.topics()
    width, lines = max((len(topic.name) for topic in topics), default=0), []
    for topic in topics:
        scripts = ", ".join(script.name for script in topic.scripts)
        lines.append(f"{topic.name:{width}}  {topic.chapter:10}  {topic.title} [{scripts}]")
    keys = ("name", "title", "chapter", "frameworks")
    _print(args, [{key: getattr(topic, key) for key in keys} for topic in topics], lines)


def _show(args: argparse.Namespace) -> None:
    scripts = {script.name: script for script in catalog.topic(args.topic).scripts}
    if args.framework.lower() not in scripts:
        raise InputError(
            f"{args.topic} has no script for {args.framework!r}; it has {', '.join(scripts)}"
        )
    sys.stdout.buffer.write(installing.pinned(scripts[args.framework.lower()].source).encode())


def _doctor(args: argparse.Namespace) -> None:
    found, problems = doctor.examine()
    record = found | {"problems": list(map(asdict, problems))}
    _print(args, record, doctor.lines(found, problems))


def _gpu(args: argparse.Namespace) -> None:
    environments.install([name.lower() for name in args.frameworks or FRAMEWORKS])
    print("Done. `fwguide doctor` shows the device that each framework sees.")


def _run(args: argparse.Namespace) -> None:
    if args.record:
        _need_clone("--record", "FWGUIDE_EXAMPLES")
    topics = catalog.topics(args.topics)
    results = schedule.run(topics, args.data, args.full or args.record)
    _print(
        args, notebook.describe(results), [line for t in results for line in text.topic_lines(t)]
    )
    _raise_problems(results, args.strict)
    if args.record:
        for topic, result in zip(topics, results, strict=True):
            for name in recordings.save(topic, result):
                terminal.note(f"recorded {topic.name}/{name}")


def _need_clone(what: str, variable: str) -> None:
    if not paths.IN_CHECKOUT and variable not in os.environ:
        raise InputError(f"{what} changes the files of a clone; run it in one")


def _refresh(args: argparse.Namespace) -> None:
    _need_clone("refresh", "FWGUIDE_DOCS")
    print(f"{refresh.refresh()} rows added")


def _site(args: argparse.Namespace) -> None:
    out = (args.out or paths.site()).resolve()
    hosting = Hosting(args.url, args.repository, args.notice)
    build.check(out)
    recorded = files.recorded()  # a damaged file stops it before the long part
    tables.read_all()
    topics = catalog.topics()
    claims.check(topics)
    only = catalog.choose(topics, args.only) if args.only else None
    results = schedule.run(topics, args.data, args.full, only)
    for topic in (topic for topic in results if only is None or topic.name in only):
        if topic.status in ("changed", "partly run", "not run"):
            terminal.note("\n".join(text.topic_lines(topic, only_exceptions=True)))
    timings = measure.for_build(args.data, args.full, only)
    terminal.note("Writing the pages")
    problems = build.build(results, timings + recorded, out, args.strict, hosting)
    if (out / "index.html").exists():
        print(terminal.printable(f"Open {out / 'index.html'}"))
    problems += (problem for run in timings for problem in run.problems())
    _raise_problems(results, args.strict, *problems)


def _raise_problems(results: list[TopicResult], strict: bool, *more: str) -> None:
    for topic in results:
        for run in topic.runs:
            if run.log:
                terminal.note(f"--- {topic.name}/{run.name}, end of standard error ---\n{run.log}")
    if problems := [*(problem for topic in results for problem in topic.problems(strict)), *more]:
        raise ExampleError("\n".join(problems))


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # tidy up as after Ctrl-C
    for stream in (sys.stdout, sys.stderr):  # a terminal in cp1252 cannot show every name
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        args = _parser(argv).parse_args(argv)
        status: int = args.action(args) or 0
        sys.stdout.flush()
    except BrokenPipeError:  # as in `fwguide list | head -1`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, ExampleError, OSError) as error:
        terminal.note(f"fwguide: error: {error}")
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            terminal.note(
                f"The disk is full. Make room, or set FWGUIDE_CACHE to a folder on another: "
                f"it is now {paths.cache()}. Finished results are kept."
            )
        return 1 if isinstance(error, ExampleError) else 2
    except KeyboardInterrupt:
        terminal.note("fwguide: interrupted; finished results are kept")
        return 130
    return status
