"""The start page, and the page on what this build ran."""

from collections.abc import Iterator
from typing import Any

import fwguide
from fwguide.frameworks import FRAMEWORKS
from fwguide.report.html import Html, Judged, Tone

TONES: dict[str, Tone] = {"passed": "good", "changed": "mixed", "failed": "bad"}


class Build:
    def __init__(self) -> None:
        self.info = fwguide.build_info()
        self.date, self.machine, self.topics = (self.info[k] for k in ("date", "machine", "topics"))

    def passed(self, what: str) -> int:
        """How many `runs` or `checks` passed in this build itself."""
        items = (item for topic in self.topics for item in topic[what])
        return sum(item["status"] == "passed" and not item["recorded"] for item in items)

    def version(self, package: str) -> str:
        return str(self.info["versions"].get(package, "(not run)"))

    @property
    def frameworks(self) -> str:
        used = (f for f in FRAMEWORKS.values() if f.project and f.package in self.info["versions"])
        return ", ".join(f"{f.title} {self.version(f.package)}" for f in used) or "no framework"

    @property
    def gpus(self) -> str:
        return ", ".join(self.machine["gpus"]) or self.machine.get("gpu_fault") or "no NVIDIA GPU"

    def topic_table(self) -> Html:
        def passed(items: list[dict[str, Any]]) -> str:
            return f"{sum(item['status'] == 'passed' for item in items)} of {len(items)}"

        rows = [
            [
                f"`{topic['name']}`",
                Judged(topic["status"], TONES.get(topic["status"], "open")),
                passed(topic["runs"]),
                passed(topic["checks"]),
                round(sum(run["seconds"] for run in topic["runs"])),
            ]
            for topic in self.topics
        ]
        return fwguide.table(["Topic", "Result", "Runs", "Checks", "Seconds"], rows)

    def _exceptions(self) -> dict[str, list[list[str]]]:
        found: dict[str, list[list[str]]] = {
            "failed": [],
            "changed": [],
            "not run": [],
            "recorded": [],
        }
        for topic in self.topics:
            for item in [*topic["runs"], *topic["checks"]]:
                is_run = "name" in item
                name = (
                    f"`{topic['name']}/{item['name']}`"
                    if is_run
                    else f"`{topic['name']}`: {item['title']}"
                )
                if item["status"] in ("failed", "changed"):
                    found[item["status"]].append([name, item["reason"]])
                elif is_run and item["status"] != "passed":
                    found["not run"].append([name, item["reason"]])
                elif is_run and item["recorded"]:
                    caveats = [f"with {kind}: {text}" for kind, text in item["caveats"].items()]
                    found["recorded"].append([name, "; ".join([item["recorded"], *caveats])])
        for run in self.info["benchmarks"]:
            if not run["recorded"]:
                found["failed"] += [[f"timing `{k}`", why] for k, why in run["failures"].items()]
        return found

    @property
    def outcome(self) -> str:
        counts = {kind: len(rows) or "none" for kind, rows in self._exceptions().items()}
        return (
            f"Of this build's runs and checks, {counts['failed']} failed and {counts['changed']} "
            f"changed. Of the runs, {counts['not run']} could not start, and {counts['recorded']} "
            "are shown as saved results."
        )

    def exceptions(self) -> Iterator[Html]:
        for kind, rows in self._exceptions().items():
            if rows:
                why = "Saved on" if kind == "recorded" else "Reason"
                yield fwguide.table(["What", why], rows, kind.capitalize())

    def versions(self) -> Html:
        return fwguide.table(["Package", "Version"], self.info["versions"].items())
