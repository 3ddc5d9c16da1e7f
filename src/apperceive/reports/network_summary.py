"""What `network infer` found, as text for people and as JSON for programs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from apperceive.bayesnet import Beliefs, Network, Propagation
from apperceive.reports.table import Table
from apperceive.reports.text import dumps, wrote
from apperceive.support.wording import counted, printable


@dataclass(frozen=True, eq=False)
class Answer:
    """The beliefs of a network from a file, and the variables to show."""

    source: Path
    network: Network
    beliefs: Beliefs
    names: Sequence[str]
    method: str

    def headline(self) -> str:
        """Return the network's size, the method and the probability of the evidence in words."""
        size, log_evidence = len(self.network), self.beliefs.log_evidence
        method = "junction tree" if self.method == "exact" else "belief propagation"
        text = f"{counted(size, 'variable')}; {method}, {self.beliefs.status}"
        soft = [own for own in self.beliefs.evidence.values() if not isinstance(own, str)]
        is_probability = all(max(likelihoods.values()) <= 1 for likelihoods in soft)
        if not self.beliefs.evidence or log_evidence is None or not is_probability:
            return text
        if log_evidence < -700:
            return f"{text}; P(evidence) = 10^{log_evidence / math.log(10):.1f}"
        return f"{text}; P(evidence) = {math.exp(log_evidence):.4g}"

    def given(self) -> str:
        """Return the evidence as a sentence, if the table does not show all of it."""
        if self.beliefs.evidence.keys() <= set(self.names):
            return ""
        findings = (
            f"{name}={own if isinstance(own, str) else ','.join(f'{p:g}' for p in own.values())}"
            for name, own in self.beliefs.evidence.items()
        )
        return f"Evidence: {'; '.join(findings)}."

    def table(self) -> Table:
        """Return a row for each state of each variable."""
        rows = []
        for name in self.names:
            finding = self.beliefs.evidence.get(name, {})
            for index, (state, belief) in enumerate(self.beliefs[name].items()):
                if isinstance(finding, str):
                    note = "observed" * (state == finding)
                else:
                    note = f"likelihood {finding[state]:g}" if finding else ""
                rows.append((name * (index == 0), state, as_probability(belief), note))
        n_columns = 4 if any(row[-1] for row in rows) else 3
        header = ("Variable", "State", "Probability", "Evidence")
        return Table(header[:n_columns], [row[:n_columns] for row in rows])

    def to_text(self, report: Path | None) -> str:
        """Return the headline and the table."""
        table = map(str.rstrip, self.table().to_text().split("\n"))
        lines = [f"{printable(self.source)}: {self.headline()}", self.given(), *table]
        return "\n".join(filter(None, [*lines, *wrote(report)]))

    def to_json(self, report: Path | None) -> str:
        """Return one strict JSON object."""
        beliefs = self.beliefs
        facts = {
            "input": self.source,
            "report": report,
            "method": self.method,
            "exact": beliefs.exact,
            "converged": beliefs.converged,
            "n_iterations": beliefs.n_iterations if isinstance(beliefs, Propagation) else None,
            "evidence": beliefs.evidence,
            "log_evidence": beliefs.log_evidence,
            "beliefs": {name: beliefs[name] for name in self.names},
        }
        return dumps(facts)


def as_probability(value: float, decimals: int = 4) -> str:
    """Round a probability, but never show a possible state as zero."""
    return f"{value:.{decimals - 3}e}" if 0 < value < 10**-decimals else f"{value:.{decimals}f}"
