"""The `reproduce` command."""

import warnings
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from apperceive.cli import options
from apperceive.cli.options import option


def reproduce(
    names: Annotated[
        list[str] | None,
        Argument(metavar="[NAME]...", help="Such as amiri-4.5, dura-5 or ours. [default: all]"),
    ] = None,
    full: Annotated[
        bool, Option("--full", help="Run at full size: about an hour on two cores.")
    ] = False,
    ipix: Annotated[
        Path | None, option("FOLDER", "Your IPIX recordings. [default: simulated seas]")
    ] = None,
    images: Annotated[
        Path | None, option("FOLDER", "Your shapes, as for `vision learn`. [default: built in]")
    ] = None,
    out: Annotated[
        Path, Option(metavar="DIR", help="The folder for index.html and results.json.")
    ] = Path("apperceive-reproduction"),
    scheduler: options.Scheduler = None,
    jobs: Annotated[int | None, option("N", "Processes. [default: all cores]", min=1)] = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="The seed of all tasks.")] = 0,
    fresh: Annotated[bool, Option("--fresh", help="Run finished tasks again.")] = False,
    listing: Annotated[bool, Option("--list", help="Name the experiments, and run none.")] = False,
    json: options.Json = False,
) -> None:
    """Set the theses' results beside ours, with a verdict on each, in a page and a JSON file.

    Finished tasks are kept, so the same command resumes an interrupted run.
    """
    from apperceive.experiments import reproduction
    from apperceive.experiments.design import Setup
    from apperceive.experiments.seas import Seas
    from apperceive.experiments.shapes import Shapes
    from apperceive.reports.text import dumps
    from apperceive.support import outputs
    from apperceive.support.atomic import atomic_write
    from apperceive.support.progress import show_progress, stage
    from apperceive.support.tasks import Runner
    from apperceive.support.tasks_store import Store

    chosen = reproduction.select(names or ())
    if listing:
        rows = [{"name": e.names[0], "title": e.title, "source": e.source} for e in chosen]
        lines = ["{name:<18}{title}\n{0:<18}{source}".format("", **row) for row in rows]
        typer.echo(dumps(rows) if json else "\n".join(lines))
        return
    seas = Seas.simulated(seed) if ipix is None else Seas.in_folder(ipix)
    shapes = Shapes() if images is None else Shapes.in_folder(images)
    for reason in seas.skipped + shapes.skipped:
        warnings.warn(f"Left out {reason}", stacklevel=1)
    page, record = out / "index.html", out / "results.json"
    with Runner(jobs, scheduler, Store(reuse=not fresh)) as runner, show_progress():
        outputs.make_folder(out)
        outputs.check_output(page, outputs.PAGE_SUFFIXES)
        outputs.check_output(record, (".json",))
        found = reproduction.reproduce(chosen, Setup(full, seed, seas, shapes), runner)
        with atomic_write(record) as file:
            file.write((facts := dumps(found.facts())).encode())
        with stage("Drawing the page", 1):
            found.write_page(page)
    counts = f"Ran {runner.n_run} tasks, and reused {runner.n_resumed} from an earlier run."
    typer.echo(facts if json else f"{found.to_text()}\n\n{counts}\nWrote {page} and {record}.")
    if errors := [f"{e.name}: {e.outcome.error}" for e in found.findings if e.outcome.error]:
        raise ValueError("\n".join(["Some experiments failed to run.", *errors]))
