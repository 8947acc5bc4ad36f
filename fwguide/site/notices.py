"""What a page says first when something that it reads failed, was left out or may be outdated."""

from collections import defaultdict

from fwguide.bench.files import Benchmark
from fwguide.report.text import listed
from fwguide.running.results import LEFT_OUT, TopicResult
from fwguide.site.snapshot import BENCHMARKS, BUILD

# By name in the snapshot: each notice, and the names that take the place of its `{}`.
Gaps = dict[str, dict[str, list[str]]]

_FAILED = (
    "These examples or checks failed when this site was built: {}. "
    "Statements on this page that depend on them are not confirmed."
)
_LEFT_OUT = "This site was built with `--only`, so these examples were not run: {}."


def gaps(results: list[TopicResult], timings: list[Benchmark]) -> Gaps:
    by_name = {topic.name: _topic_gaps(topic) for topic in results}
    measured = [run for run in timings if not run.recorded]
    left_out = any(LEFT_OUT in run.not_run.values() for run in measured)
    by_name[BENCHMARKS] = {
        _FAILED: [f"bench {case}" for run in measured for case in run.failures],
        _LEFT_OUT: ["bench"] if left_out else [],
    }
    by_name[BUILD] = {
        notice: [name for gap in by_name.values() for name in gap[notice]]
        for notice in (_FAILED, _LEFT_OUT)
    }
    return by_name


def _topic_gaps(topic: TopicResult) -> dict[str, list[str]]:
    failed = [f"{topic.name}/{run.name}" for run in topic.runs if run.status == "failed"]
    if any(check.status == "failed" for check in topic.checks):
        failed.append(topic.name)
    left_out = any(run.reason == LEFT_OUT for run in topic.runs)
    notices = {_FAILED: failed + topic.blocked_by, _LEFT_OUT: [topic.name] if left_out else []}
    for run in topic.runs:
        for kind in run.caveats:
            notice = (
                f"Some results on this page were saved with {kind}. "
                "This build of the site did not run these examples again: {}."
            )
            notices.setdefault(notice, []).append(f"{topic.name}/{run.name}")
    return notices


def sentences(gaps: Gaps, read: set[str]) -> list[str]:
    """The notices of a page that read these parts of the snapshot."""
    names: dict[str, set[str]] = defaultdict(set)
    for part in sorted(read & gaps.keys()):
        for notice, items in gaps[part].items():
            names[notice].update(items)
    return [notice.format(_shortened(items)) for notice, items in names.items() if items]


def _shortened(items: set[str]) -> str:
    names = sorted(f"`{item}`" for item in items)
    return listed(names if len(names) < 7 else [*names[:5], f"{len(names) - 5} more"])
