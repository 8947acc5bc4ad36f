"""Compute figures from the data tables, for both the popularity page and the claims.

A row with an empty figure is passed over, and so is a date that lacks a framework being compared.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import fmean

from fwguide.evidence.tables import Row, where

Tables = dict[str, list[Row]]
ENGINES = ("PyTorch", "TensorFlow", "JAX")
PACKAGES = {"torch": "PyTorch", "tensorflow": "TensorFlow", "jax": "JAX"}
STARS_QUOTED = "2024-09-24"  # about when SoftwareMill's article quoted them
CONFERENCES = {
    "ACL": "Annual Meeting of the Association for Computational Linguistics",
    "CVPR": "Conference on Computer Vision and Pattern Recognition",
    "ECCV": "European Conference on Computer Vision",
    "EMNLP": "Conference on Empirical Methods in Natural Language Processing",
    "ICCV": "International Conference on Computer Vision",
    "ICLR": "International Conference on Learning Representations",
    "ICML": "International Conference on Machine Learning",
    "NAACL": "Conference of the North American Chapter of the Association for "
    "Computational Linguistics",
    "NeurIPS": "Conference on Neural Information Processing Systems",
    "UAI": "Conference on Uncertainty in Artificial Intelligence",
}


@dataclass(frozen=True)
class Reading:
    """The frameworks' figures at one time, by one method."""

    rows: list[Row]
    column: str  # the column that holds the figures

    @property
    def figures(self) -> dict[str, float]:
        return {row["framework"]: float(row[self.column]) for row in self.rows}

    @property
    def leader(self) -> str:
        return max(self.figures, key=lambda framework: self.figures[framework])

    @property
    def caution(self) -> str:
        return " (second-hand)" if where(self.rows, evidence="secondary") else ""

    def __getitem__(self, column: str) -> str:
        """Return a cell that all the rows share, such as the date."""
        return self.rows[0][column]


def grouped(rows: list[Row], column: str, *keys: str) -> dict[tuple[str, ...], list[Row]]:
    """Group the rows that have a figure in `column` by their cells under `keys`, and sort them."""
    groups = defaultdict(list)
    for row in rows:
        if row[column]:
            groups[tuple(row[key] for key in keys)].append(row)
    return dict(sorted(groups.items()))


def readings(rows: list[Row], column: str, *keys: str) -> list[Reading]:
    """Return the readings that have both PyTorch and TensorFlow, from the oldest to the newest."""
    groups = grouped(rows, column, "as_of", *keys).values()
    candidates = [Reading(group, column) for group in groups]
    return [reading for reading in candidates if {"PyTorch", "TensorFlow"} <= set(reading.figures)]


def conference(venue: str) -> str:
    """Return a conference's full name, followed by its abbreviation."""
    return f"{CONFERENCES[venue]} ({venue})" if venue in CONFERENCES else venue


def trusted(downloads: list[Row]) -> list[Row]:
    """Leave out the download counts that are marked as suspect."""
    return [row for row in downloads if not row["note"].lower().startswith("suspect")]


def downloads(tables: Tables) -> list[Reading]:
    """Return the monthly downloads of PyTorch, TensorFlow and JAX."""
    rows = [row for row in trusted(tables["pypi_downloads"]) if row["package"] in PACKAGES]
    named = [row | {"framework": PACKAGES[row["package"]]} for row in rows]
    return readings(named, "downloads_30d", "method")


def jax_share(tables: Tables) -> list[tuple[str, str]]:
    """Return JAX's downloads as a share of PyTorch's, on the first and last date that has both."""
    with_jax = [reading for reading in downloads(tables) if "JAX" in reading.figures]
    shares = []
    for reading in (with_jax[0], with_jax[-1]):
        share = reading.figures["JAX"] / (reading.figures["PyTorch"] or 1)
        shares.append((reading["as_of"], f"{share:.0%}"))
    return shares


def stars(tables: Tables) -> list[Reading]:
    """Return the counts of GitHub stars."""
    return readings(tables["github_stars"], "stars", "dataset")


def papers(tables: Tables) -> Reading:
    """Return the latest count of one venue's papers."""
    counted = [row for row in tables["papers"] if row["total"] and "winners" not in row["series"]]
    return readings(counted, "count", "series", "venue", "year")[-1]


def early_papers(tables: Tables) -> Reading:
    """Return each framework's share of the papers on arXiv in March 2017."""
    return readings(where(tables["papers"], series="arxiv_march_2017"), "share_pct")[0]


def jobs(tables: Tables) -> list[Reading]:
    """Return the latest shares of job postings for each population, from oldest to newest."""
    latest = {}
    for reading in readings(tables["jobs"], "share_pct", "population", "period"):
        latest[reading["population"]] = reading  # A newer reading replaces an older one.
    return sorted(latest.values(), key=lambda reading: reading["as_of"])


def conference_leaders(tables: Tables) -> dict[str, str]:
    """Return, for each year, the framework that most papers at the main conferences named."""
    rows = where(tables["papers"], series="conference_mentions")
    leaders = {}
    for (year,), year_rows in grouped(rows, "count", "year").items():
        counts: Counter[str] = Counter()
        for row in year_rows:
            counts[row["framework"]] += int(float(row["count"]))
        if counts.total() > 0:
            leaders[year] = max(counts, key=lambda framework: counts[framework])
    return leaders


def turning_point(tables: Tables) -> str:
    """Return the first year in which PyTorch led at the main conferences."""
    for year, leader in conference_leaders(tables).items():
        if leader == "PyTorch":
            return year
    return "never"


def counts_of_2019(tables: Tables) -> dict[str, list[dict[str, float]]]:
    """Return Horace He's original counts for 2018 and 2019, at each venue that has both."""
    rows = where(tables["papers"], series="conference_mentions_2019_method")
    venues = {}
    for (venue,), venue_rows in grouped(rows, "count", "venue").items():
        yearly = readings(venue_rows, "count", "year")
        counts_by_year = {reading["year"]: reading.figures for reading in yearly}
        if "2018" in counts_by_year and "2019" in counts_by_year:
            venues[venue] = [counts_by_year["2018"], counts_by_year["2019"]]
    return venues


def mean_growth(tables: Tables, framework: str) -> float:
    """Return the relative change in a framework's papers from 2018 to 2019, as a mean of venues."""
    pairs = counts_of_2019(tables).values()
    return fmean(after[framework] / before[framework] - 1 for before, after in pairs)
