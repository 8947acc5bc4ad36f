"""Read other people's claims from docs/data/claims.toml, and give each one a verdict."""

import tomllib
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from fwguide.base import paths
from fwguide.base.errors import InputError
from fwguide.base.validation import parse
from fwguide.bench.files import Benchmark
from fwguide.evidence.tables import Row
from fwguide.running.results import TopicResult
from fwguide.topics.catalog import Topic

HOLDS = "holds"
NO_LONGER = "no longer holds"
PARTLY = "partly"
MISTAKEN = "was mistaken"
UNTESTED = "cannot be tested here"
VERDICTS = (HOLDS, NO_LONGER, PARTLY, MISTAKEN, UNTESTED)
REVIEW = "needs review"  # shown in place of a judgement when one of its checks has changed
Finding = tuple[str, str]  # a verdict, and the figures behind it


class NoEvidence(Exception):
    """The example, benchmark or data that a verdict depends on is not available."""


def by_parts(parts: list[bool], if_none: str) -> str:
    """Return the verdict on a claim with several parts, given whether each part is true."""
    if not parts:
        raise NoEvidence("The data files have no figures for this claim.")
    if all(parts):
        return HOLDS
    return PARTLY if any(parts) else if_none


@dataclass(frozen=True)
class Evidence:
    """Everything that a verdict can be based on."""

    topics: dict[str, TopicResult]
    benchmarks: list[Benchmark]
    tables: dict[str, list[Row]]

    def topic(self, name: str) -> TopicResult:
        """Return a topic's results. A failed example says nothing about a claim, so it raises."""
        if self.topics[name].problems():
            raise NoEvidence(
                f"This claim depends on the example `{name}`, "
                "which failed in this build of the site."
            )
        return self.topics[name]

    def values(self, topic: str, name: str, pattern: str = "*") -> dict[str, Any]:
        """Return a variable of each matching run. It raises unless all of those runs passed."""
        result = self.topic(topic)
        for run in result.select(pattern):
            if run.status != "passed":
                raise NoEvidence(
                    f"The example that tests this claim did not run, because it {run.reason}."
                )
        return result.values(name, pattern)


Rule = Callable[[Evidence], Finding]
Rules = Mapping[str, Rule]  # by the name that claims.toml uses


@dataclass(frozen=True)
class Claim:
    """One claim. Its `rule` computes the verdict; without a rule, `verdict` is our judgement.

    A judgement may name `checks`. If one of those changes, the claim needs review.
    """

    number: int
    article: str
    claim: str
    evidence: str  # a page of the site
    rule: str = ""
    checks: list[str] = field(default_factory=list)  # each "topic: title"
    verdict: str = ""
    finding: str = ""

    def __post_init__(self) -> None:
        if not self.rule and self.verdict not in VERDICTS:
            raise ValueError(
                f"claim {self.number} has no `rule`, so its `verdict` must be one of: "
                + ", ".join(map(repr, VERDICTS))
            )


@dataclass(frozen=True)
class Article:
    """The place where a claim was published."""

    who: str
    when: str
    url: str = ""  # a common saying has none


@dataclass(frozen=True)
class _File:
    """The content of claims.toml."""

    articles: dict[str, Article]
    claims: list[Claim]


def read(rules: Rules) -> list[tuple[Claim, Article]]:
    """Return each claim with its article, or raise `InputError` for a mistake in claims.toml."""
    path = paths.docs() / "data" / "claims.toml"
    if not path.exists():
        return []
    try:
        file = parse(_File, tomllib.loads(path.read_text("utf-8-sig")))
        for claim in file.claims:
            if claim.rule and claim.rule not in rules:
                raise ValueError(
                    f"claim {claim.number} names the rule {claim.rule!r}, "
                    "which docs/cells/rules.py does not define"
                )
            if claim.article not in file.articles:
                raise ValueError(
                    f"claim {claim.number} names the article {claim.article!r}, "
                    "which is not defined under [articles]"
                )
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error
    return [(claim, file.articles[claim.article]) for claim in file.claims]


def check(topics: list[Topic], rules: Rules) -> None:
    """Raise InputError for a mistake in claims.toml, before any example runs."""
    known_checks = set()
    for topic in topics:
        for topic_check in topic.checks:
            title = topic_check.title or ", ".join(topic_check.reads)
            known_checks.add(f"{topic.name}: {title}")
    for claim, _ in read(rules):
        if unknown := set(claim.checks) - known_checks:
            raise InputError(
                f"claims.toml: claim {claim.number} names the check {min(unknown)!r}, which does "
                "not exist. Write the name of a topic, a colon and the title of one of its checks."
            )


def judge(evidence: Evidence, rules: Rules) -> list[dict[str, Any]]:
    """Return one row per claim, for the claims page and for `results.json`."""
    return [_row(claim, article, evidence, rules) for claim, article in read(rules)]


def _row(claim: Claim, article: Article, evidence: Evidence, rules: Rules) -> dict[str, Any]:
    """Decide one claim, and return it with its verdict."""
    try:
        if claim.rule:
            verdict, figures = rules[claim.rule](evidence)
            finding = f"{figures}\n{claim.finding}".strip()
        else:
            verdict, finding = _judgement(claim, evidence)
    except NoEvidence as gap:
        verdict, finding = UNTESTED, str(gap)
    except (LookupError, StopIteration, ValueError, ZeroDivisionError) as error:
        raise InputError(
            f"claim {claim.number} depends on a figure or an example that is missing: {error!r}"
        ) from error
    return {
        "number": claim.number,
        "claim": claim.claim,
        "article": claim.article,
        **asdict(article),
        "verdict": verdict,
        "basis": "computed" if claim.rule else "judgement",
        "guarded": bool(claim.checks and not claim.rule),
        "finding": finding,
        "evidence": claim.evidence,
    }


def _judgement(claim: Claim, evidence: Evidence) -> Finding:
    """Return our written verdict, unless a check that supports it has changed or did not run."""
    results = []
    for name in claim.checks:
        topic, title = name.split(": ", 1)
        results.append(evidence.topic(topic).check(title))
    for result in results:
        if result.status == "changed":
            return REVIEW, f"A result has changed since we wrote this verdict: {result.reason}."
    if any(result.absent for result in results):
        raise NoEvidence(
            "This claim depends on an example that did not run in this build of the site."
        )
    return claim.verdict, claim.finding
