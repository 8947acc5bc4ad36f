"""Append today's stars and downloads to the tables. A failed request loses no other row."""

import json
import os
import time
from datetime import UTC, datetime
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import HTTPError
from urllib3.util import Retry

from fwguide.base.errors import InputError
from fwguide.evidence import tables
from fwguide.evidence.tables import Row
from fwguide.frameworks import FRAMEWORKS
from fwguide.frameworks.protocol import Framework

GITHUB = "https://api.github.com"
PYPISTATS = "https://pypistats.org"
PAUSE = 2.0  # seconds between requests to PyPI Stats, which limits their rate
RETRIES = 3
_MAX_RESPONSE_BYTES = 2**20


def refresh() -> int:
    """Add the rows, as series separate from the older figures, and return how many were added."""
    today = datetime.now(UTC).date().isoformat()
    frameworks = [framework for framework in FRAMEWORKS.values() if framework.repository]
    sources = [  # the table, the cells that name the series, and the function that gets a row
        ("github_stars", {"dataset": "github-api"}, _stars),
        ("pypi_downloads", {"method": "pypistats_last_month"}, _downloads),
    ]
    added = 0
    failures = []
    for table, series, fetch in sources:
        path = tables.folder() / f"{table}.csv"
        todays_rows = tables.where(tables.read(path), as_of=today, **series)
        up_to_date = {row.get("package") or row["framework"] for row in todays_rows}
        for framework in frameworks:
            if framework.package in up_to_date or framework.project in up_to_date:
                continue
            try:
                tables.append(path, [{"as_of": today, **series, **fetch(framework)}])
                added += 1
            except InputError as error:
                failures.append(str(error))
    if failures:
        summary = f"{added} rows were added. Run the command again to retry these failed requests:"
        raise InputError("\n".join([summary, *failures]))
    return added


def _stars(framework: Framework) -> Row:
    """Ask GitHub for a framework's stars and forks."""
    repo = framework.repository
    url = f"{GITHUB}/repos/{repo}"
    answer = _get(url, os.environ.get("GITHUB_TOKEN", ""))
    return {
        "framework": framework.project,
        "repo": repo,
        "stars": _count(url, answer, "stargazers_count"),
        "forks": _count(url, answer, "forks_count"),
        "source": url,
    }


def _downloads(framework: Framework) -> Row:
    """Ask PyPI Stats for a framework's downloads in the last month."""
    package = framework.package
    url = f"{PYPISTATS}/api/packages/{package}/recent"
    time.sleep(PAUSE)
    count = _count(url, _get(url), "data", "last_month")
    counts = {"downloads_30d": count, "downloads_raw": count, "window_days": "30"}
    return {"package": package, **counts, "source": url}


def _get(url: str, token: str = "") -> Any:
    """Return the JSON at an address. A busy server is tried again; a failure is an InputError."""
    headers = {"User-Agent": "fwguide"}
    if token:
        headers["Authorization"] = f"Bearer {token}"
    retry = Retry(
        RETRIES,
        status_forcelist=(429, 500, 502, 503, 504),
        backoff_factor=PAUSE,
        retry_after_max=60,
        raise_on_status=False,
    )
    with requests.Session() as session:  # it keeps the token on a redirect within one host
        for scheme in ("https://", "http://"):
            session.mount(scheme, HTTPAdapter(max_retries=retry))
        try:
            with session.get(url, headers=headers, timeout=30, stream=True) as response:
                if not response.ok:
                    problem = f"the server answered with HTTP status {response.status_code}"
                    if response.status_code in (403, 429):
                        problem += ", which can mean that the request was rate-limited"
                    raise ValueError(problem)
                return json.loads(response.raw.read(_MAX_RESPONSE_BYTES, decode_content=True))
        except (OSError, HTTPError, ValueError) as error:
            raise InputError(f"{url}: {error}") from error


def _count(url: str, answer: Any, *keys: str) -> str:
    """Return the positive whole number that lies under these nested keys of a response."""
    for key in keys:
        answer = answer.get(key) if isinstance(answer, dict) else None
    if type(answer) is not int or answer < 1:
        raise InputError(f"{url}: the response has no positive whole number in `{'.'.join(keys)}`")
    return str(answer)
