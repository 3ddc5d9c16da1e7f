"""The findings of `apperceive reproduce`, as a page, as JSON and as text."""

import os
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from markupsafe import Markup

from apperceive import __version__
from apperceive.reports.page import Picture, Section, write_page
from apperceive.reports.percept_summary import CREDIT
from apperceive.reports.reproduction_charts import Chart
from apperceive.reports.reproduction_claims import (
    NOT_COMPARABLE,
    NOT_REPRODUCED,
    REPRODUCED,
    UNDECIDED,
    Claim,
    number,
    overall,
)
from apperceive.reports.table import Table

FAILED = "failed to run"

_INKS = {REPRODUCED: "#1c6b3c", NOT_REPRODUCED: "#a82a1e", NOT_COMPARABLE: "#5a6470"}
_RULES = (
    "Each experiment tests the claims that the text makes. Brackets hold 95% intervals. A claim of "
    "direction is reproduced if its whole interval is on the claimed side, and a number if ours is "
    "within the stated tolerance or its interval holds the thesis's. An experiment is "
    "reproduced if all its claims that can be tested are. Numbers that a thesis shows only in a "
    "plot are not quoted."
)


@dataclass(frozen=True)
class Outcome:
    """What an experiment did and on which data, the claims that it tested, and its charts."""

    method: str
    data: str
    claims: Sequence[Claim] = ()
    charts: Sequence[Chart] = ()
    error: str = ""


@dataclass(frozen=True)
class Finding:
    """An experiment and its outcome."""

    name: str
    title: str
    source: str
    outcome: Outcome

    @property
    def verdict(self) -> str:
        """The verdict on all its claims together."""
        return FAILED if self.outcome.error else overall(self.outcome.claims)

    @property
    def is_open(self) -> bool:
        """Whether it ran and settled nothing."""
        return self.verdict == NOT_COMPARABLE

    @property
    def why(self) -> str:
        """The error, the claims that were not reproduced, or what prevents a comparison."""
        claims = self.outcome.claims
        if self.is_open:
            reasons = [claim.reason for claim in claims if claim.reason]
            return UNDECIDED if UNDECIDED in reasons else "; ".join(dict.fromkeys(reasons))
        failed = [claim for claim in claims if claim.verdict == NOT_REPRODUCED]
        return self.outcome.error or "; ".join(f"{c.statement}: {c.reason}" for c in failed)

    @property
    def tally(self) -> str:
        """How many of its claims were reproduced, of those that could be tested."""
        verdicts = [claim.verdict for claim in self.outcome.claims if not claim.obstacle]
        return f"{verdicts.count(REPRODUCED)} of {len(verdicts)}" if verdicts else "-"


@dataclass(frozen=True)
class Reproduction:
    """The findings of one run, and the files that it had to leave out, with the reasons."""

    findings: Sequence[Finding]
    full: bool
    seed: int
    skipped: Sequence[str] = ()

    def facts(self) -> dict[str, Any]:
        """Return everything but the pictures, for JSON."""
        run = {"version": __version__, "full": self.full, "seed": self.seed}
        return run | {"skipped": self.skipped, "experiments": list(map(_facts, self.findings))}

    def to_text(self) -> str:
        """Return a line for each experiment."""
        rows = [(each.name, each.tally, each.verdict) for each in self.findings]
        notes = ["", *(f"  ({each.why})" if each.is_open else "" for each in self.findings)]
        lines = Table(("Experiment", "Claims", "Verdict"), rows).to_text().splitlines()
        return "\n".join(line + note for line, note in zip(lines, notes, strict=True))

    def write_page(self, path: str | os.PathLike[str]) -> None:
        """Write a page that needs no other file."""
        size = "full run" if self.full else "quick run, in which most experiments are scaled down"
        lead = (
            "The results of Amiri (2014) and Durá-Bernal (2011) beside this package's, and its own "
            f"results. Every number of ours was measured in one {size}, with seed {self.seed}."
        )
        rows = [
            (
                Markup('<a href="#section-{}" style="white-space:nowrap">{}</a>').format(
                    place, each.name
                ),
                _left(each.title),
                each.tally,
                _left(_noted(_inked(each.verdict), each.why if each.is_open else "", gap="")),
            )
            for place, each in enumerate(self.findings, 2)
        ]
        header = ("Name", _left("Experiment"), "Claims that hold", _left("Verdict"))
        left_out = "".join(f" Left out: {reason}" for reason in self.skipped)
        text = f"{_RULES} Of the built-in shapes, {CREDIT[0].lower()}{CREDIT[1:]}{left_out}"
        summary = Section("Verdicts", text, Table(header, rows))
        write_page(path, "Reproductions", lead, [summary, *map(_section, self.findings)])


def _facts(finding: Finding) -> dict[str, Any]:
    outcome = finding.outcome
    claims = [
        {key: getattr(claim, key) for key in ("statement", "measure", "thesis", "rule")}
        | {"ours": asdict(claim.ours), "verdict": claim.verdict, "reason": claim.reason}
        for claim in outcome.claims
    ]
    return (
        {key: getattr(finding, key) for key in ("name", "title", "source", "verdict")}
        | {"reason": finding.why, "method": outcome.method, "data": outcome.data}
        | {"claims": claims, "charts": [chart.facts() for chart in outcome.charts]}
    )


def _section(finding: Finding) -> Section:
    outcome = finding.outcome
    body = outcome.error or f"{outcome.method} Data: {outcome.data}."
    text = Markup("{}{}. {}").format(_inked(finding.verdict.capitalize()), finding.source, body)
    rows = [
        (
            _noted(claim.statement, claim.measure),
            Markup('<span style="white-space:nowrap">{}</span>').format(claim.ours),
            "-" if claim.thesis is None else number(claim.thesis),
            _left("-" if claim.obstacle else re.sub(r"(above|below) ", "\\1\N{NBSP}", claim.rule)),
            _left(_noted(_inked(claim.verdict), claim.reason, gap="")),
        )
        for claim in outcome.claims
    ]
    header = ("Claim, and what is measured", "Ours", "Thesis", _left("Rule"), _left("Verdict"))
    pictures = [Picture(chart.title, chart.caption, chart.draw()) for chart in outcome.charts]
    return Section(finding.title, text, Table(header, rows) if rows else None, pictures)


# Markup's `format` escapes what it is given, unless that is Markup too.
def _left(text: str) -> Markup:
    return Markup('<div style="text-align:left">{}</div>').format(text)


def _noted(text: str, note: str, gap: str = Markup("<br>")) -> Markup:
    return Markup('{}{}<small style="color:#46505c">{}</small>').format(text, gap, note)


def _inked(verdict: str) -> Markup:
    ink = _INKS.get(verdict.lower(), _INKS[NOT_REPRODUCED])
    style = f"display:block;text-align:left;white-space:nowrap;color:{ink}"
    return Markup('<strong style="{}">{}</strong>').format(style, verdict)
