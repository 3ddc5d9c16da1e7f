"""The `radar` commands."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from apperceive.cli import options, radar_options, radar_train
from apperceive.cli.options import file_argument, option
from apperceive.cli.radar_options import METHODS

app = typer.Typer(help="Find and follow small targets in sea clutter.", no_args_is_help=True)


@app.command()
def info(
    file: radar_options.File,
    prf: radar_options.Prf = None,
    carrier: radar_options.Carrier = None,
    polarization: radar_options.Polarization = None,
    variable: options.Variable = None,
    columns: options.Columns = None,
    iq: radar_options.Iq = False,
    decimal: options.Decimal = None,
    member: radar_options.Member = None,
    json: options.Json = False,
) -> None:
    """Describe a recording, and each bin's power, Doppler and receiver faults."""
    from apperceive.cli.radar_files import Reader
    from apperceive.reports import radar_summary as summary
    from apperceive.reports.text import dumps

    facts = summary.describe(
        Reader(prf, carrier, polarization, variable, iq, decimal, member, columns)(file)
    )
    typer.echo(dumps(facts) if json else summary.description_text(facts))


@app.command()
def simulate(
    out: Annotated[Path, file_argument("OUT", "The .npz, .mat or .npy file to write.")],
    sea: Annotated[
        str,
        Option(
            metavar="KIND",
            help="moderate, choppy, swell, high, low, calm, calm-wandering, noise or random.",
        ),
    ] = "moderate",
    duration: Annotated[float, Option(metavar="SECONDS", help="The length.")] = 60.0,
    bins: Annotated[int, Option(metavar="N", min=1, help="Range bins.")] = 14,
    prf: Annotated[float, Option(metavar="HZ", help="Pulses a second.")] = 1000.0,
    carrier: Annotated[float, option("HZ", "The carrier. [default: 9.39e9]")] = 9.39e9,
    target: Annotated[bool, Option(help="Whether there is a target.")] = True,
    target_bin: Annotated[int | None, option("N", "Its bin, from 0. [default: the middle]")] = None,
    scr: Annotated[float, Option(metavar="DB", help="Its power over the clutter's.")] = 0.0,
    doppler: Annotated[float, Option(metavar="HZ", help="Its mean Doppler.")] = 5.0,
    bob: Annotated[float, Option(metavar="HZ", help="Its Doppler's spread; 0 is steady.")] = 13.0,
    drift: Annotated[float, Option(metavar="BINS", help="Bins that it moves a second.")] = 0.0,
    start: Annotated[float, Option(metavar="SECONDS", help="When it appears.")] = 0.0,
    end: Annotated[float, option("SECONDS", "When it goes. [default: never]")] = float("inf"),
    truth: Annotated[
        Path | None, option("FILE.csv", "Where the truth goes. [default: OUT as .truth.csv]")
    ] = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="The seed.")] = 0,
    json: options.Json = False,
) -> None:
    """Write a simulated recording of a target at sea, and its truth."""
    from apperceive import radar
    from apperceive.radar.simulation import SCENE_SUFFIXES
    from apperceive.reports.text import dumps
    from apperceive.support import outputs

    outputs.check_output(out, SCENE_SUFFIXES)
    place = bins // 2 if target_bin is None else target_bin
    wanted = radar.Target(place, scr, doppler, bob, drift=drift, start=start, end=end)
    scene = radar.simulate(
        sea,
        [wanted] if target else [],
        duration=duration,
        n_bins=bins,
        prf=prf,
        carrier=carrier,
        random_state=seed,
    )
    truth, n_pulses = scene.save(out, truth), scene.recording.n_pulses
    facts = {"file": out, "truth": truth, "n_pulses": n_pulses, "n_bins": bins, "prf": prf}
    text = f"Wrote {n_pulses:,} pulses of {bins} bins to {out}, and the truth to {truth}."
    typer.echo(dumps(facts) if json else text)


@app.command()
def detect(
    paths: radar_options.Files,
    prf: radar_options.Prf = None,
    pfa: radar_options.Pfa = 1e-3,
    method: Annotated[str, Option(metavar="NAME", help=f"{METHODS}.")] = "bayes",
    model: radar_train.Model = None,
    memory: radar_options.Memory = 2.0,
    reference: Annotated[
        Path | None, option("FILE", "Clutter without targets, from the same radar.")
    ] = None,
    carrier: radar_options.Carrier = None,
    polarization: radar_options.Polarization = None,
    variable: options.Variable = None,
    columns: options.Columns = None,
    iq: radar_options.Iq = False,
    decimal: options.Decimal = None,
    member: radar_options.Member = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    out: Annotated[
        Path | None, option("TRACKS", "Write every point of the tracks to a .csv or .json file.")
    ] = None,
    report: options.Report = None,
    json: options.Json = False,
) -> None:
    """Say which range bins hold a target, when, and at what Doppler. No labels are needed."""
    from apperceive.cli import radar_tasks
    from apperceive.cli.batch import Batch
    from apperceive.cli.radar_files import Reader, find_recordings
    from apperceive.radar.detector import check_pfa
    from apperceive.reports import radar_summary as summary
    from apperceive.support import outputs
    from apperceive.support.progress import show_progress

    read = Reader(prf, carrier, polarization, variable, iq, decimal, member, columns)
    paths = find_recordings(paths, reference, model, outputs=[out, report])
    if model and (method, memory) != ("bayes", 2.0):
        raise ValueError("--model takes the place of --method and --memory. Leave them out.")
    methods = [radar_tasks.Method(model or method, memory)]
    methods[0].build()
    outputs.check_output(out, summary.TRACK_SUFFIXES, *paths, reference)
    outputs.check_output(report, outputs.PAGE_SUFFIXES, *paths, reference, out)
    with Batch(len(paths), jobs, scheduler) as batch:
        with show_progress():
            given = {"pfa": check_pfa(pfa), "clutter": read(reference) if reference else None}
            found = radar_tasks.over_files(
                batch, radar_tasks.detect, paths, methods, read=read, drawn=bool(report), **given
            )
            results = [facts for facts, _ in found]
            if out:
                summary.write_tracks(out, results)
            if report:
                from apperceive.reports.radar import write_detection_report

                write_detection_report(report, [section for _, section in found])
        typer.echo(batch.to_json(results) if json else summary.findings_text(results))


app.command()(radar_train.train)


@app.command()
def evaluate(
    paths: radar_options.Files,
    truth: Annotated[
        Path | None,
        option("FILE.csv", "The truth. [default: each FILE's .truth.csv, or Dartmouth's]"),
    ] = None,
    method: Annotated[
        list[str] | None, option("NAME", f"{METHODS}, or all; may be repeated. [default: bayes]")
    ] = None,
    model: radar_train.Model = None,
    pfa: radar_options.Pfa = 1e-2,
    split: Annotated[
        str, Option(metavar="KIND", help="What sets the threshold: time, recording or none.")
    ] = "time",
    inject: Annotated[
        bool, Option("--inject", help="Add targets to the clutter, and find how weak they can be.")
    ] = False,
    memory: radar_options.Memory = 2.0,
    prf: radar_options.Prf = None,
    carrier: radar_options.Carrier = None,
    polarization: radar_options.Polarization = None,
    variable: options.Variable = None,
    columns: options.Columns = None,
    iq: radar_options.Iq = False,
    decimal: options.Decimal = None,
    member: radar_options.Member = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="The seed of the shuffling.")] = 0,
    report: options.Report = None,
    json: options.Json = False,
) -> None:
    """Measure detectors against the truth, file by file.

    The truth of the 14 IPIX Dartmouth files is built in. With --inject, a file that the truth does
    not mention is taken as clutter.
    """
    from apperceive import radar
    from apperceive.cli import radar_files, radar_tasks
    from apperceive.cli.batch import Batch
    from apperceive.radar.detector import check_pfa
    from apperceive.radar.evaluation import SPLITS, pool_trials
    from apperceive.reports import radar_scores
    from apperceive.reports.text import dumps
    from apperceive.support import outputs
    from apperceive.support.checks import check_choice
    from apperceive.support.progress import show_progress

    read = radar_files.Reader(prf, carrier, polarization, variable, iq, decimal, member, columns)
    paths = radar_files.find_recordings(paths, truth, model, outputs=[report])
    outputs.check_output(report, outputs.PAGE_SUFFIXES, *paths, truth)
    names = (
        radar.METHODS
        if "all" in (method or ())
        else dict.fromkeys(method or ["bayes"] * (not model))
    )
    methods = [radar_tasks.Method(source, memory) for source in [*filter(None, [model]), *names]]
    detectors = [each.build() for each in methods]
    if isinstance(detectors[0], radar.TrainedDetector):
        radar_train.warn_of_seen(detectors[0], paths, "none" if inject else split)
    rows = radar_files.gather_truth(paths, truth)
    given = {"read": read, "truth": rows, "pfa": check_pfa(pfa), "seed": seed}
    results: radar_scores.Results
    with Batch(len(paths), jobs, scheduler) as batch:
        with show_progress():
            if inject:
                found = radar_tasks.over_files(batch, radar_tasks.inject, paths, methods, **given)
                results = radar_scores.Injections(found)
            else:
                given["split"] = check_choice(split, "split", SPLITS)
                paths = paths if member else radar_files.with_truth(paths, rows)
                found = radar_tasks.over_files(batch, radar_tasks.score, paths, methods, **given)
                results = radar_scores.Evaluations(
                    [
                        pool_trials([trials[k] for trials in found], each, pfa, split, seed)
                        for k, each in enumerate(detectors)
                    ]
                )
            if report:
                results.write_report(report)
        typer.echo(dumps(results.facts()) if json else results.to_text())
