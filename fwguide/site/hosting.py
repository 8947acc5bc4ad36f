"""Describe where a site will be hosted. Every link from the site to itself is made here."""

import json
import os
import re
from dataclasses import dataclass

from fwguide.base.errors import InputError

VARIABLE = "FWGUIDE_HOSTING"  # `fwguide site` passes the settings to Sphinx in this variable.
NOTEBOOK_BRANCH = "notebooks"  # Colab opens notebooks from a repository, not from a site


@dataclass(frozen=True)
class Hosting:
    """The options `--url`, `--repository` and `--notice` of `fwguide site`."""

    url: str = ""
    repository: str = ""
    notice: str = ""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"(https?://[\w.:-]+(/[\w./~%-]*)?)?", self.url):
            raise InputError(f"--url must be an http or https address, not {self.url!r}")
        if not re.fullmatch(r"([\w-]+/[\w.-]+)?", self.repository):
            raise InputError(f"--repository must be OWNER/NAME, not {self.repository!r}")

    @classmethod
    def current(cls) -> "Hosting":
        """Return the settings of the build that this process belongs to."""
        return cls(**json.loads(os.environ.get(VARIABLE, "{}")))

    def page(self, path: str) -> str:
        """Return a file's address, which is relative to the site's root if there is no URL."""
        return f"{self.url.rstrip('/')}/{path}" if self.url else path

    def colab(self, path: str) -> str:
        """Return the address that opens a notebook in Colab. It is empty without a repository."""
        if not self.repository:
            return ""
        on_github = f"{self.repository}/blob/{NOTEBOOK_BRANCH}/{path}"
        return f"https://colab.research.google.com/github/{on_github}"
