"""The figures on the popularity page, and the claims that use them. No example has to run."""

import re

import pytest
from cells import measures
from cells.popularity import DIRECT_COUNT, HACKER_NEWS, Popularity
from cells.rules import RULES

import fwguide
from fwguide.evidence import claims, tables


@pytest.fixture
def page():
    return Popularity()


@pytest.fixture
def evidence():
    return claims.Evidence({}, [], tables.read_all())


def summary_row(page, words):
    """Return the cells of the summary's row that has these words: three figures and a date."""
    (row,) = (row for row in page.summary().markup.split("<tr>") if words in row)
    return re.findall(r"<td>(.*?)</td>", row)


def test_the_summary_has_a_figure_for_every_framework(page):
    assert "<td>-</td>" not in page.summary().markup


def test_the_summary_gives_exact_stars_from_the_newest_date_that_has_jax(page):
    stars = page.tables["github_stars"]
    day = max(row["as_of"] for row in tables.where(stars, framework="JAX"))
    counts = {row["framework"]: int(row["stars"]) for row in tables.where(stars, as_of=day)}
    expected = [f"{counts[name]:,}" for name in measures.ENGINES]
    assert summary_row(page, "GitHub stars") == [*expected, day]


def test_the_summary_gives_exact_downloads(page):
    latest = tables.where(page.tables["pypi_downloads"], as_of=page.day)
    counts = {row["package"]: int(row["downloads_30d"]) for row in latest}
    expected = [f"{counts[package]:,}" for package in measures.PACKAGES]
    assert summary_row(page, "Downloads") == [*expected, page.day]


def test_the_summary_uses_our_direct_count_of_job_postings(page):
    assert summary_row(page, "job postings") == ["2.2", "0.81", "0.07", "2026-04-28"]


@pytest.mark.parametrize("rule", ["industry", "for_research"])
@pytest.mark.parametrize(("population", "matters"), [(HACKER_NEWS, False), (DIRECT_COUNT, True)])
def test_no_claim_uses_the_faulty_series_of_job_postings(evidence, rule, population, matters):
    before = RULES[rule](evidence)
    for row in tables.where(evidence.tables["jobs"], population=population, framework="PyTorch"):
        row["share_pct"] = "0"
    assert (RULES[rule](evidence) != before) == matters


def test_counts_of_job_postings_are_exact(page):
    shown = "".join(part.markup for part in page.jobs())
    assert "<td>1,541</td>" in shown and "<td>1,437</td>" in shown
    assert "1,540" not in shown and "1,440" not in shown


def test_a_trend_chart_gives_exact_counts_in_its_table_its_readout_and_its_alt_text():
    chart = fwguide.trend_chart({("JAX", ""): [("2024", 9.0), ("2025", 33831.0)]}, "Stars", "stars")
    for place in ("<td>33,831</td>", "33,831 stars", "JAX 33,831."):
        assert place in chart.markup


def test_every_conference_is_spelled_out(page, evidence):
    counted = ("conference_mentions", "conference_mentions_2019_method", "uai_fulltext_mentions")
    venues = {row["venue"] for row in page.tables["papers"] if row["series"] in counted}
    assert venues <= measures.CONFERENCES.keys()
    uai = "Conference on Uncertainty in Artificial Intelligence (UAI)"
    assert uai in page.summary().markup and uai in next(page.recent_papers()).markup
    assert uai in RULES["three_quarters"](evidence)[1]
    for part in [page.year_2019(), *page.papers()]:
        for venue in re.findall("|".join(venues), part.markup):
            assert measures.conference(venue) in part.markup or "Source:" in part.markup


@pytest.mark.parametrize(
    ("rule", "true", "false"),
    [
        ("transformers", "JAX has few pretrained models", "Transformers provides models for JAX"),
        ("for_research", "PyTorch leads in research", "PyTorch is behind TensorFlow in industry"),
    ],
)
def test_a_computed_claim_says_which_part_holds(evidence, rule, true, false):
    verdict, finding = RULES[rule](evidence)
    assert verdict == "partly"
    assert f"It is true that {true}" in finding and f"It is not true that {false}" in finding


def test_a_judgement_of_partly_says_which_part_holds():
    partly = [claim for claim, _ in claims.read(RULES) if claim.verdict == "partly"]
    assert 38 in [claim.number for claim in partly]
    for claim in partly:
        assert "It is true" in claim.finding and "It is not true" in claim.finding, claim.number
