"""The facts about this build of the site that the start page and the profiles quote."""

import fwguide
from fwguide.frameworks import FRAMEWORKS
from fwguide.report.text import listed


class Build:
    """Give the date of this build, its package versions and the number of its results."""

    def __init__(self) -> None:
        self.info = fwguide.build_info()
        self.date = self.info["date"]

    def passed(self, what: str) -> int:
        """Count the `runs` or `checks` that passed in this build, without the saved results."""
        items = (item for topic in self.info["topics"] for item in topic[what])
        return sum(1 for item in items if item["status"] == "passed" and not item["recorded"])

    def version(self, package: str) -> str:
        return str(self.info["versions"].get(package, "(not run)"))

    @property
    def frameworks(self) -> str:
        """Name each framework that ran, with its version."""
        names = [
            f"{framework.title} {self.version(framework.package)}"
            for framework in FRAMEWORKS.values()
            if framework.project and framework.package in self.info["versions"]
        ]
        return listed(names) or "no framework"
