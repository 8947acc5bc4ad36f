"""The facts about this build of the site that the start page and the profiles quote."""

import fwguide
from fwguide.frameworks import FRAMEWORKS
from fwguide.report.text import listed


class Build:
    def __init__(self) -> None:
        self.info = fwguide.build_info()
        self.date = self.info["date"]

    def passed(self, what: str) -> int:
        """Count the `runs` or `checks` that passed in this build, without the saved results."""
        items = (item for topic in self.info["topics"] for item in topic[what])
        return sum(item["status"] == "passed" and not item["recorded"] for item in items)

    def version(self, package: str) -> str:
        return str(self.info["versions"].get(package, "(not run)"))

    @property
    def frameworks(self) -> str:
        """Name each framework that ran, with its version."""
        used = (f for f in FRAMEWORKS.values() if f.project and f.package in self.info["versions"])
        return listed([f"{f.title} {self.version(f.package)}" for f in used]) or "no framework"
