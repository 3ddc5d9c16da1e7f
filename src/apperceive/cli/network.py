"""The `network` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from apperceive.cli import options
from apperceive.cli.options import file_argument, option

if TYPE_CHECKING:
    from apperceive.bayesnet import Network

app = typer.Typer(help="Infer in Bayesian networks.", no_args_is_help=True)


@app.command()
def infer(
    source: Annotated[Path, file_argument("FILE", "A network in BIF (.bif or .bif.gz).")],
    evidence: Annotated[
        list[str] | None,
        typer.Option(
            "--evidence",
            "-e",
            metavar="NAME=STATE",
            help="An observed state, or NAME=0.8,0.2 for a likelihood of each. Repeat for more.",
        ),
    ] = None,
    query: Annotated[
        list[str] | None,
        typer.Option("--query", "-q", metavar="NAME", help="Report only this. Repeat for more."),
    ] = None,
    method: Annotated[
        str, option("KIND", "exact (the default), or loopy to approximate.")
    ] = "exact",
    memory_limit: Annotated[
        float | None, option("GB", "The most that exact inference may use. [default: 4]")
    ] = None,
    schedule: Annotated[
        str | None, option("KIND", "For loopy: auto (the default), complete, upward or up-down.")
    ] = None,
    damping: Annotated[
        float | None, option("SHARE", "For loopy: the old message's weight. [default: chosen]")
    ] = None,
    max_iterations: Annotated[int | None, option("N", "For loopy. [default: 500]")] = None,
    report: options.Report = None,
    json: options.Json = False,
) -> None:
    """Print the probability of every state, given the evidence."""
    from apperceive.bayesnet import read_network
    from apperceive.reports.network_summary import Answer
    from apperceive.support.checks import check_choice, check_positive
    from apperceive.support.progress import show_progress

    loopy: dict[str, Any] = {
        "schedule": schedule,
        "damping": damping,
        "max_iterations": max_iterations,
    }
    loopy = {name: value for name, value in loopy.items() if value is not None}
    if check_choice(method, "--method", ("exact", "loopy")) == "exact" and loopy:
        raise ValueError("--schedule, --damping and --max-iterations need --method loopy.")
    limit = {}
    if memory_limit is not None:
        if method == "loopy":
            raise ValueError("--memory-limit needs --method exact.")
        limit["memory_limit"] = 1e9 * check_positive(memory_limit, "--memory-limit")
    if report:
        from apperceive.support import outputs

        outputs.check_output(report, outputs.PAGE_SUFFIXES, source)
    with show_progress():
        network = read_network(source)
        findings = _findings(evidence or [], network)
        names = [network[name].name for name in dict.fromkeys(query or network)]
        if method == "exact":
            beliefs = network.infer(findings, [*query, *findings] if query else None, **limit)
        else:
            beliefs = network.propagate(findings, **loopy)
        answer = Answer(source, network, beliefs, names, method)
        if report:
            from apperceive.reports.network import write_report

            write_report(report, answer)
    typer.echo(answer.to_json(report) if json else answer.to_text(report))
    if not beliefs.converged:
        advice = "Try --damping 0.8, or more --max-iterations."
        typer.echo(f"Warning: Loopy propagation did not converge. {advice}", err=True)


def _findings(items: list[str], network: "Network") -> dict[str, Any]:
    """Read NAME=STATE and NAME=LIKELIHOODS. Names and states may themselves hold `=`."""
    findings: dict[str, Any] = {}
    for item in items:
        splits = [(item[:i].strip(), item[i + 1 :].strip()) for i, c in enumerate(item) if c == "="]
        if not splits:
            raise ValueError(f"Evidence must be NAME=STATE, as in -e xray=yes; got {item!r}.")
        name, text = next((split for split in splits if split[0] in network), splits[0])
        value = text if text in network[name].states else _likelihoods(text)
        if findings.setdefault(name, value) != value:
            raise ValueError(f"The evidence on {name!r} is given twice, and differs. Keep one.")
    return findings


def _likelihoods(text: str) -> str | list[float]:
    """Return the numbers in a list of them, or else the text, to be reported as no state."""
    if "=" in text and "," in text:
        raise ValueError(f"Give each finding its own -e; got {text!r} as one state.")
    try:
        return [float(word) for word in text.split(",")] if "," in text else text
    except ValueError:
        return text
