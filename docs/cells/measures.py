"""Figures worked out from the sourced tables, for the popularity page and the claims alike.

A row with an empty figure is passed over, and so is a date that lacks a framework being compared.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import fmean

from fwguide.evidence.tables import Row, where

Tables = dict[str, list[Row]]
ENGINES = ("PyTorch", "TensorFlow", "JAX")
PACKAGES = dict(zip(("torch", "tensorflow", "jax"), ENGINES, strict=True))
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
    column: str

    @property
    def figures(self) -> dict[str, float]:
        return {row["framework"]: float(row[self.column]) for row in self.rows}

    @property
    def leader(self) -> str:
        return max(self.figures, key=self.figures.__getitem__)

    @property
    def caution(self) -> str:
        return " (second-hand)" * any(row.get("evidence") == "secondary" for row in self.rows)

    def __getitem__(self, column: str) -> str:
        return self.rows[0][column]


def grouped(rows: list[Row], column: str, *keys: str) -> dict[tuple[str, ...], list[Row]]:
    """The rows that have a figure in `column`, by the cells under `keys`, in their order."""
    groups = defaultdict(list)
    for row in (row for row in rows if row[column]):
        groups[tuple(row[key] for key in keys)].append(row)
    return dict(sorted(groups.items()))


def readings(rows: list[Row], column: str, *keys: str) -> list[Reading]:
    """Those that have both PyTorch and TensorFlow, the oldest first."""
    found = [Reading(part, column) for part in grouped(rows, column, "as_of", *keys).values()]
    return [reading for reading in found if set(ENGINES[:2]) <= reading.figures.keys()]


def conference(venue: str) -> str:
    """Return a conference's full name, followed by its abbreviation."""
    return f"{CONFERENCES[venue]} ({venue})" if venue in CONFERENCES else venue


def trusted(downloads: list[Row]) -> list[Row]:
    return [row for row in downloads if not row["note"].lower().startswith("suspect")]


def downloads(tables: Tables) -> list[Reading]:
    rows = [row for row in trusted(tables["pypi_downloads"]) if row["package"] in PACKAGES]
    named = [row | {"framework": PACKAGES[row["package"]]} for row in rows]
    return readings(named, "downloads_30d", "method")


def jax_share(tables: Tables) -> list[tuple[str, str]]:
    """JAX's downloads as a share of PyTorch's, on the first and on the last date that has both."""
    both = [reading for reading in downloads(tables) if "JAX" in reading.figures]
    shares = [(r["as_of"], r.figures["JAX"] / (r.figures["PyTorch"] or 1)) for r in both]
    return [(day, f"{share:.0%}") for day, share in (shares[0], shares[-1])]


def stars(tables: Tables) -> list[Reading]:
    return readings(tables["github_stars"], "stars", "dataset")


def papers(tables: Tables) -> Reading:
    """The latest count of one venue's papers."""
    counted = [row for row in tables["papers"] if row["total"] and "winners" not in row["series"]]
    return readings(counted, "count", "series", "venue", "year")[-1]


def early_papers(tables: Tables) -> Reading:
    return readings(where(tables["papers"], series="arxiv_march_2017"), "share_pct")[0]


def jobs(tables: Tables) -> list[Reading]:
    """The latest reading of each population that has shares."""
    found = readings(tables["jobs"], "share_pct", "population", "period")
    return sorted({r["population"]: r for r in found}.values(), key=lambda r: r["as_of"])


def conference_leaders(tables: Tables) -> dict[str, str]:
    """By year, whom more of the papers at the main conferences named."""
    leaders, rows = {}, where(tables["papers"], series="conference_mentions")
    for (year,), part in grouped(rows, "count", "year").items():
        counts: Counter[str] = Counter()
        for row in part:
            counts[row["framework"]] += int(float(row["count"]))
        if counts.total():
            leaders[year] = counts.most_common(1)[0][0]
    return leaders


def turning_point(tables: Tables) -> str:
    return next((y for y, name in conference_leaders(tables).items() if name == "PyTorch"), "never")


def counts_of_2019(tables: Tables) -> dict[str, list[dict[str, float]]]:
    """Horace He's counts of the time, for 2018 and 2019, at the venues that have both."""
    rows, venues = where(tables["papers"], series="conference_mentions_2019_method"), {}
    for (venue,), part in grouped(rows, "count", "venue").items():
        years = {reading["year"]: reading.figures for reading in readings(part, "count", "year")}
        if {"2018", "2019"} <= years.keys():
            venues[venue] = [years["2018"], years["2019"]]
    return venues


def mean_growth(tables: Tables, framework: str) -> float:
    pairs = counts_of_2019(tables).values()
    return fmean(after[framework] / before[framework] - 1 for before, after in pairs)
