"""The findings of `apperceive reproduce`, as a page, as JSON and as text."""

import os
import re
from collections import Counter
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
    "Each experiment tests the claims that a thesis's text makes of a figure; numbers shown only "
    "in a plot are not quoted. Brackets hold 95% intervals. A claim of direction is reproduced if "
    "its whole interval is on the claimed side, and a number if ours is within the stated "
    "tolerance. An experiment is reproduced if all its claims that can be tested are. The table "
    "counts those that hold, fail, or are still open."
)
_TERMS = {
    "Atoms, code": "Sparse coding describes a frame of a signal as a sum of a few waveforms, the "
    "atoms. Their amplitudes are its code. λ, or alpha, is the price of using an atom.",
    "Cognit": "Amiri's sparse coder with attention: a filter lets earlier frames steer the code. "
    "Q and R are the covariances of the code's drift and of the noise, which EM can estimate.",
    "Bin, clutter": "A radar's cell of range, and the echo of the sea in it.",
    "CSCN, CN, PA": "A convolutional network of sparse coders, one trained by gradients, and "
    "either with perceptual attention.",
    "TD, PF": "The classic detector, which takes the peak of a spectrum, and a particle filter.",
    "HMAX": "A feedforward model of the visual cortex, which Durá-Bernal made a Bayesian network.",
    "S1, C1, S2, C2, S3": "Its layers, from edges up to objects. An S layer matches prototypes, "
    "and a C layer pools them over places.",
    "λ, π, belief": "In that network, a node's evidence from below, its feedback from above, and "
    "their product. To clamp one is to hold it fixed.",
    "Kanizsa square": "Four notched discs, between which people see the sides of a square.",
    "Cortex": "This package's own model of vision with feedback.",
}
_COUNTS = ("Hold", "Fail", "Open")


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
    def why(self) -> str:
        """The error, the claims that failed, what prevents a comparison, or what qualifies it."""
        claims = [claim for claim in self.outcome.claims if claim.verdict == self.verdict]
        if self.verdict == NOT_REPRODUCED:
            return "; ".join(f"{claim.statement}: {claim.reason}" for claim in claims)
        reasons = dict.fromkeys(claim.reason for claim in claims if claim.reason)
        return self.outcome.error or (UNDECIDED if UNDECIDED in reasons else "; ".join(reasons))

    @property
    def note(self) -> str:
        """`why`, where that is short."""
        return self.why if self.verdict in (REPRODUCED, NOT_COMPARABLE) else ""

    @property
    def counts(self) -> list[str]:
        """How many of the claims that can be tested hold, fail, and are undecided."""
        verdicts = [claim.verdict for claim in self.outcome.claims if not claim.obstacle]
        return [str(verdicts.count(each) or "-") for each in _INKS]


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
        rows = [(each.name, *each.counts, each.verdict) for each in self.findings]
        notes = ["", *(f"  ({each.note})" if each.note else "" for each in self.findings)]
        lines = Table(("Experiment", *_COUNTS, "Verdict"), rows).to_text().splitlines()
        return "\n".join(line + note for line, note in zip(lines, notes, strict=True))

    def write_page(self, path: str | os.PathLike[str]) -> None:
        """Write a page that needs no other file."""
        size = "full run" if self.full else "quick run, in which most experiments are scaled down"
        verdicts = Counter(each.verdict for each in self.findings).most_common()
        lead = (
            "The results of A. Amiri's thesis on attention in signals and radar (2014) and of "
            "S. Durá-Bernal's on feedback in vision (2011), beside this package's. Every number of "
            f"ours was measured in one {size}, with seed {self.seed}. Verdicts: "
            f"{', '.join(f'{count} {verdict}' for verdict, count in verdicts)}."
        )
        rows = [
            (
                Markup('<a href="#section-{}">{}</a>').format(place, _unbroken(each.name)),
                _left(each.title),
                *each.counts,
                _verdict(each.verdict, each.note),
            )
            for place, each in enumerate(self.findings, 3)
        ]
        header = ("Name", _left("Experiment"), *_COUNTS, _left("Verdict"))
        left_out = "".join(f" Left out: {reason}" for reason in self.skipped)
        text = f"{_RULES} Of the built-in shapes, {CREDIT[0].lower()}{CREDIT[1:]}{left_out}"
        summary = Section("Verdicts", text, Table(header, rows))
        meanings = [(_unbroken(term), _left(meaning)) for term, meaning in _TERMS.items()]
        terms = Section("Terms", table=Table(("Term", _left("Meaning")), meanings))
        write_page(path, "Reproductions", lead, [summary, terms, *map(_section, self.findings)])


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
    verdict = _inked(finding.verdict.capitalize())
    text = Markup("{}{} (<code>{}</code>). {}").format(verdict, finding.source, finding.name, body)
    rows = [
        (
            _noted(claim.statement, claim.measure),
            _unbroken(claim.ours),
            "-" if claim.thesis is None else number(claim.thesis),
            _left("-" if claim.obstacle else re.sub(r"(above|below) ", "\\1\N{NBSP}", claim.rule)),
            _verdict(claim.verdict, claim.reason),
        )
        for claim in outcome.claims
    ]
    header = ("Claim, and what is measured", "Ours", "Thesis", _left("Rule"), _left("Verdict"))
    pictures = [Picture(chart.title, chart.caption, chart.draw()) for chart in outcome.charts]
    return Section(finding.title, text, Table(header, rows) if rows else None, pictures)


# Markup's `format` escapes what it is given, unless that is Markup too.
def _left(text: str) -> Markup:
    return Markup('<div style="text-align:left">{}</div>').format(text)


def _unbroken(text: object) -> Markup:
    return Markup('<span style="white-space:nowrap">{}</span>').format(text)


def _noted(text: str, note: str) -> Markup:
    return Markup('{}<small style="display:block;color:#46505c">{}</small>').format(text, note)


def _verdict(verdict: str, reason: str) -> Markup:
    cell = Markup('<div style="text-align:left;max-width:15rem">{}</div>')
    return cell.format(_noted(_inked(verdict), reason))


def _inked(verdict: str) -> Markup:
    ink = _INKS.get(verdict.lower(), _INKS[NOT_REPRODUCED])
    style = f"display:block;text-align:left;white-space:nowrap;color:{ink}"
    return Markup('<strong style="{}">{}</strong>').format(style, verdict)
