"""The popularity page. Series that were counted differently are drawn separately."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

import fwguide
from fwguide import bar_chart, rows, source_note, trend_chart
from fwguide.evidence.tables import Row, where
from fwguide.frameworks import FRAMEWORKS
from fwguide.report.html import Html
from fwguide.report.text import listed
from fwguide.report.trends import exact, series_key

from . import measures
from .measures import ENGINES, Reading, Tables, grouped, readings

PACKAGES = {
    framework.project: framework.package for framework in FRAMEWORKS.values() if framework.project
}
TABLES = ("pypi_downloads", "github_stars", "papers", "surveys", "jobs")
# This series misses a name before a slash and does not look for JAX. It is drawn as a trend, but
# no summary or verdict uses it.
HACKER_NEWS = "Hacker News Who is hiring posts"
DIRECT_COUNT = f"{HACKER_NEWS} (direct count)"
JOB_SAMPLES = {  # what a reader sees for each `population`
    HACKER_NEWS: "job postings on Hacker News each year",
    DIRECT_COUNT: "job postings on Hacker News (our count)",
    "new listings on public job boards": "new postings on public job boards",
    "US AI-engineer postings on Glassdoor": "US job postings for AI engineers on Glassdoor",
}
CREDITS = {  # by population, where a row's address does not say who made the figures
    HACKER_NEWS: "the monthly counts in the repository ryanwi/hiringtrends",
    DIRECT_COUNT: "our count of the postings saved in the repository gantryops/hn-jobs-data",
    "new listings on public job boards": "Horace He, as quoted by Exxact",
    "US AI-engineer postings on Glassdoor": "365 Data Science, a company that sells courses",
}
SURVEYS = {  # the full names of the surveys that the data file abbreviates
    "Kaggle ML & DS Survey": "Kaggle Machine Learning and Data Science Survey",
    "Linux Foundation GenAI survey": "Linux Foundation survey on generative AI",
    "Python Developers Survey (PSF and JetBrains)": (
        "Python Developers Survey (Python Software Foundation and JetBrains)"
    ),
}


def newest_with_jax(oldest_first: list[Reading]) -> Reading:
    """Return the newest reading that includes JAX, or the newest of all if none includes it."""
    with_jax = [reading for reading in oldest_first if "JAX" in reading.figures]
    return (with_jax or oldest_first)[-1]


def job_sample(population: str) -> str:
    """Describe a sample of job postings for a reader."""
    return JOB_SAMPLES.get(population, population)


def reliable_jobs(tables: Tables) -> list[Reading]:
    """Return the latest reading of each sample of job postings, except the faulty series."""
    return [sample for sample in measures.jobs(tables) if sample["population"] != HACKER_NEWS]


def _lines(
    table: list[Row],
    name_column: str,
    value_column: str,
    method: Callable[[Row], str],
    date_column: str = "as_of",
) -> dict[tuple[str, str], list[tuple[str, float]]]:
    """Return the points of a trend chart, with a line for each name and method of counting."""
    points = defaultdict(list)
    for row in table:
        if row[value_column] and row[date_column]:
            points[row[name_column], method(row)].append(
                (row[date_column], float(row[value_column]))
            )
    return points


def _bars(table: list[Row], title: str, unit: str) -> Html:
    """Return a bar chart of each framework's share in these rows."""
    reading = Reading(table, "share_pct")
    figures = {series_key(name): figure for name, figure in reading.figures.items()}
    return bar_chart(figures, title + reading.caution, unit)


def _year_label(row: Row) -> str:
    """Return a row's year, with a warning if its figure is second-hand."""
    return f"{row['year']}, second-hand" if row["evidence"] == "secondary" else row["year"]


def _cells(figures: dict[str, float], names: Iterable[str]) -> list[str]:
    """Return one table cell per framework, with a dash where the source has no figure."""
    return [exact(figures[name]) if name in figures else "-" for name in names]


class Popularity:
    """Show each measure of popularity, with a note on its source and on what it misses."""

    def __init__(self) -> None:
        self.tables = tables = {name: rows(name) for name in TABLES}
        self._downloads = measures.downloads(tables)[-1]
        self._winners = where(tables["papers"], series="competition_winners")
        downloads = self._downloads.figures
        self.day = self._downloads["as_of"]
        self.lead = f"{downloads['PyTorch'] / downloads['TensorFlow']:.1f}"
        if "JAX" not in downloads:
            self.jax = "We have no figure for JAX in that period"
        elif downloads["JAX"] > downloads["TensorFlow"]:
            self.jax = "JAX, too, was downloaded more often than TensorFlow"
        else:
            self.jax = "JAX was downloaded less often than TensorFlow"
        self.jax_share = listed([f"{share} on {day}" for day, share in measures.jax_share(tables)])
        self.turn = measures.turning_point(tables)

    def _latest(self) -> dict[str, tuple[str, Reading]]:
        """Return the label and the reading that the summary shows for each kind of measure."""
        papers = measures.papers(self.tables)
        winners = readings(self._winners, "count", "year")[-1]
        jobs = newest_with_jax(reliable_jobs(self.tables))
        survey = readings(self.tables["surveys"], "share_pct", "survey", "population")[-1]
        stars = newest_with_jax(measures.stars(self.tables))
        return {
            "downloads": ("Downloads from PyPI in 30 days", self._downloads),
            "research papers": (
                f"Papers that name the framework, out of {int(papers['total']):,} from the "
                f"{papers['year']} {measures.conference(papers['venue'])}",
                papers,
            ),
            "competition wins": (f"Winning solutions of competitions, {winners['year']}", winners),
            "job postings": (
                f"Percentage of {job_sample(jobs['population'])}, {jobs['period']}",
                jobs,
            ),
            "surveys": (
                f"Percentage of {survey['population']} in the {survey['year']} "
                f"{SURVEYS.get(survey['survey'], survey['survey'])}",
                survey,
            ),
            "GitHub stars": ("GitHub stars", stars),
        }

    @property
    def leaders(self) -> str:
        """Return one sentence per framework that leads, without the last full stop."""
        kinds_by_leader = defaultdict(list)
        for kind, (_, reading) in self._latest().items():
            kinds_by_leader[reading.leader].append(kind)
        return ". ".join(
            f"{name} leads in {listed(kinds)}" for name, kinds in kinds_by_leader.items()
        )

    def summary(self) -> Html:
        """Return a table of the latest reading of each kind of measure."""
        table = [
            [label + reading.caution, *_cells(reading.figures, ENGINES), reading["as_of"]]
            for label, reading in self._latest().values()
        ]
        caption = "Popularity of PyTorch, TensorFlow and JAX"
        return fwguide.table(["Measure", *ENGINES, "Date of source"], table, caption)

    def downloads(self) -> Iterator[Html]:
        trusted = measures.trusted(self.tables["pypi_downloads"])
        ours = [row for row in trusted if row["package"] in PACKAGES.values()]
        lines = _lines(ours, "package", "downloads_30d", lambda row: row["method"])
        yield trend_chart(lines, "Downloads from PyPI", "downloads in 30 days", log=True)
        credit = "the repository hugovk/top-pypi-packages"
        if any("pypistats" in row["source"] for row in ours):
            credit += ", and PyPI Stats for the later figures"
        yield source_note(
            ours,
            credit,
            "pypi_downloads",
            "the number of users. Downloads by automated builds are counted. A package is also "
            "counted when another package depends on it: installing TensorFlow installs Keras. "
            "Installs from Conda, container images and a project's own package index are not "
            "counted.",
        )

    def stars(self) -> Iterator[Html]:
        misses = "current use. People rarely remove a star, so older projects have an advantage."
        ours = [row for row in self.tables["github_stars"] if row["framework"] in PACKAGES]
        for (dataset,), dataset_rows in grouped(ours, "stars", "dataset").items():
            lines = _lines(dataset_rows, "framework", "stars", lambda row: row["dataset"])
            yield trend_chart(lines, f"GitHub stars, collected by the {dataset} project", "stars")
            yield source_note(dataset_rows, f"the {dataset} project", "github_stars", misses)

    def quoted_stars(self) -> Html:
        """Return a table of the stars and forks when SoftwareMill's article quoted them."""
        quoted = where(self.tables["github_stars"], as_of=measures.STARS_QUOTED)
        columns = ("stars", "forks")
        table = [
            [
                row["framework"],
                *(exact(float(row[column])) if row[column] else "-" for column in columns),
            ]
            for row in quoted
            if row["framework"] in PACKAGES
        ]
        caption = f"GitHub stars and forks on {measures.STARS_QUOTED}"
        return fwguide.table(["Framework", "Stars", "Forks"], table, caption)

    def recent_papers(self) -> Iterator[Html]:
        """Yield a chart of our own count of UAI papers, and its source."""
        mentions = where(self.tables["papers"], series="uai_fulltext_mentions")
        drawn = [row for row in mentions if row["framework"] in ENGINES]

        def counting_method(row: Row) -> str:
            """Name the method of counting: from 2024 on, the searched papers include appendices."""
            return str(row["year"] >= "2024")

        lines = _lines(drawn, "framework", "share_pct", counting_method, date_column="year")
        title = f"Papers that name each framework: {measures.conference('UAI')}"
        yield trend_chart(lines, title, "% of the papers searched")
        yield source_note(
            mentions,
            "our count in the Proceedings of Machine Learning Research",
            "papers",
            "whether a paper used the framework that it names, or research as a whole. UAI is one "
            "small conference, with many theoretical papers. PDF files of 4 MiB or more were not "
            "searched. The matches for JAX are model-labelled: a language model checked them.",
        )

    def papers(self) -> Iterator[Html]:
        """Yield a chart for each conference in Horace He's count, then the source."""
        mentions = where(self.tables["papers"], series="conference_mentions")
        for venue in ("CVPR", "NeurIPS", "ICML", "ICLR", "ACL", "EMNLP"):
            lines = _lines(
                where(mentions, venue=venue),
                "framework",
                "share_pct",
                _same_method,
                date_column="year",
            )
            conference = measures.conference(venue)
            title = f"Papers that name only PyTorch or only TensorFlow: {conference}"
            yield trend_chart(lines, title, "% of papers")
        yield source_note(
            mentions,
            "Horace He's count of conference papers",
            "papers",
            "later years, JAX, or the majority of papers, which name no framework. A mention of "
            "Keras counts as TensorFlow. The last two years of ICLR appear to cover submitted "
            "papers, and not only accepted papers.",
        )

    def year_2019(self) -> Html:
        """Return a table of how the number of papers changed from 2018 to 2019."""
        names = ENGINES[:2]
        table = []
        for venue, (before, after) in measures.counts_of_2019(self.tables).items():
            changes = [f"from {exact(before[name])} to {exact(after[name])}" for name in names]
            table.append([measures.conference(venue), *changes])
        means = [f"{measures.mean_growth(self.tables, name):+.1%}" for name in names]
        table.append(["Mean change over these conferences", *means])
        caption = "Change in the number of papers from 2018 to 2019, as Horace He counted in 2019"
        return fwguide.table(["Conference", *names], table, caption)

    def early_papers(self) -> Iterator[Html]:
        mentions = measures.early_papers(self.tables).rows
        title = "Machine-learning papers on arXiv that name each framework, March 2017"
        yield _bars(mentions, title, "% of papers")
        misses = "whether a paper used the framework. Papers that only cite a framework count too."
        yield source_note(mentions, "Andrej Karpathy", "papers", misses)

    def competitions(self) -> Iterator[Html]:
        pytorch = where(self._winners, framework="PyTorch")
        for (basis,), years in grouped(pytorch, "share_pct", "share_of").items():
            shares = {
                f"pytorch:{_year_label(row)}": float(row["share_pct"])
                for row in sorted(years, key=lambda row: row["year"])
            }
            yield bar_chart(shares, f"PyTorch's share of the {basis}", "% of winning solutions")
        misses = "typical machine-learning work. Each year has only a few dozen winners."
        yield source_note(pytorch, "ML Contests", "papers", misses)

    def surveys(self) -> Iterator[Html]:
        ours = [row for row in self.tables["surveys"] if row["framework"] in PACKAGES]
        for (survey, people), survey_rows in grouped(
            ours, "share_pct", "survey", "population"
        ).items():
            # Options and respondents change from year to year, so no line joins the years.
            names = [name for name in PACKAGES if where(survey_rows, framework=name)]
            table = []
            for (year,), answers in grouped(survey_rows, "share_pct", "year").items():
                reading = Reading(answers, "share_pct")
                table.append([year + reading.caution, *_cells(reading.figures, names)])
            title = SURVEYS.get(survey, survey)
            yield fwguide.table(["Year", *names], table, f"{title}: percentage of {people}")
            owner = ", Stack Exchange Inc. (Open Database License, ODbL)"
            credit = title + owner if "Overflow" in survey else title
            yield source_note(
                survey_rows, credit, "surveys", "people who chose not to take the survey."
            )

    def jobs(self) -> Iterator[Html]:
        """Yield the figures and the source of each sample of job postings, Hacker News first."""
        postings = self.tables["jobs"]
        first = [DIRECT_COUNT, HACKER_NEWS]
        others = sorted({row["population"] for row in postings} - set(first))
        for population in first + others:
            if sample := where(postings, population=population):
                yield from _job_figures(sample, job_sample(population))
                misses = "what teams actually use. One posting can name several frameworks."
                yield source_note(
                    sample, CREDITS.get(population, "the linked web page"), "jobs", misses
                )


def _job_figures(sample: list[Row], description: str) -> Iterator[Html]:
    """Show a sample as a line over the years, as bars of shares, or as a table of counts."""
    has_shares = any(row["share_pct"] for row in sample)
    column, unit = ("share_pct", "% of postings") if has_shares else ("listings", "postings")
    title = f"Frameworks named in {description}"
    periods = grouped(sample, column, "period")
    if len(periods) > 1 and all(period.isdigit() for (period,) in periods):
        lines = _lines(sample, "framework", column, _same_method, date_column="period")
        yield trend_chart(lines, title + Reading(sample, column).caution, unit)
        return
    for (period,), period_rows in periods.items():
        if has_shares:
            yield _bars(period_rows, f"{title}, {period}", unit)
        else:
            reading = Reading(period_rows, column)
            counts = [[name, exact(count)] for name, count in reading.figures.items()]
            caption = f"{title}, {period}{reading.caution}"
            yield fwguide.table(["Framework", "Job postings"], counts, caption)


def _same_method(row: Row) -> str:
    """Return the same method for every row, for a series that was always counted in one way."""
    return ""
