"""The page of claims. Their verdicts come from `rules`."""

from collections import Counter

import fwguide
from fwguide.evidence.claims import REVIEW, UNTESTED, VERDICTS
from fwguide.report.html import Html, Judged, Tone

TONES: dict[str, Tone] = {
    "holds": "good",
    "partly": "mixed",
    "no longer holds": "bad",
    "was mistaken": "bad",
}


class Claims:
    def __init__(self) -> None:
        self.rows = fwguide.build_info()["claims"]
        self.total = len(self.rows)
        self.computed = sum(row["basis"] == "computed" for row in self.rows)

    def tally(self) -> Html:
        counts = Counter(row["verdict"] for row in self.rows)
        verdicts = {v: counts[v] for v in (*VERDICTS, REVIEW) if counts[v]}
        return fwguide.bar_chart(verdicts, "The verdicts today", "claims")

    def guard(self, sentence: str, numbers: list[int], *verdicts: str) -> Html | None:
        """A claim that this build could not test trips nothing."""
        found = {row["verdict"] for row in self.rows if row["number"] in numbers}
        return fwguide.guard(found <= {*verdicts, UNTESTED}, sentence)

    def guards(self) -> list[Html | None]:
        return [
            self.guard("the old division of labour is gone", [28, 37], "no longer holds"),
            self.guard("JAX beats PyTorch on only one of two models", [40], "partly"),
            self.guard("the claims about memory hold", [3, 6, 8], "holds"),
            self.guard("the advice on tools has aged", [25, 33], "partly", "no longer holds"),
        ]

    def table(self) -> Html:
        rows, tags = [], []
        for row in self.rows:
            basis = row["basis"] + ", guarded" * row["guarded"]
            link = fwguide.Link(f"{row['verdict']} ({basis})", row["evidence"])
            verdict = Judged(link, TONES.get(row["verdict"], "open"))
            rows.append([f"{row['number']}. {row['claim']}", verdict, row["finding"]])
            tags.append({"Verdict": [row["verdict"]], "Said by": [row["who"]], "Basis": [basis]})
        columns = ["Claim", "Today, and the evidence", "What we found"]
        return fwguide.table(columns, rows, searchable=True, tags=tags)
