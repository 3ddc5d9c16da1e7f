"""The `radar train` command, and opening the model that it writes."""

import time
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from apperceive.cli import options, radar_options
from apperceive.cli.options import option

if TYPE_CHECKING:
    from apperceive.radar import TrainedDetector

Model = Annotated[Path | None, option("MODEL.npz", "Use a model that `radar train` wrote.")]
_PERCEPTORS = ("cn-pa", "cn", "cscn-pa", "cscn")


def train(
    paths: radar_options.Files,
    out: Annotated[
        Path, Option("--out", "--model", metavar="MODEL.npz", help="The file to write.")
    ],
    truth: Annotated[
        Path | None,
        option("FILE.csv", "The truth. [default: each FILE's .truth.csv, or Dartmouth's]"),
    ] = None,
    perceptor: Annotated[
        str, Option(metavar="NAME", help="cn-pa or cn, which need the extra jax; cscn-pa or cscn.")
    ] = "cn-pa",
    split: Annotated[
        str, Option(metavar="KIND", help="none, or time to leave each file's end for `evaluate`.")
    ] = "none",
    memory: Annotated[
        float | None, option("SECONDS", "How long evidence is averaged. [default: learnt]", min=0)
    ] = None,
    batches: Annotated[
        int | None, option("N", "The most to learn from. [default: 2500; 100 for cscn]", min=1)
    ] = None,
    prf: radar_options.Prf = None,
    carrier: radar_options.Carrier = None,
    polarization: radar_options.Polarization = None,
    variable: options.Variable = None,
    columns: options.Columns = None,
    iq: radar_options.Iq = False,
    decimal: options.Decimal = None,
    member: radar_options.Member = None,
    jobs: options.Jobs = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="The seed of the learning.")] = 0,
    json: options.Json = False,
) -> None:
    """Learn a detector from recordings whose targets are known.

    Progress is kept in MODEL.npz.checkpoint, and the same command goes on from there.
    """
    from apperceive import radar, signals
    from apperceive.cli import radar_files
    from apperceive.reports.text import dumps
    from apperceive.support import outputs
    from apperceive.support.checks import check_choice
    from apperceive.support.progress import show_progress

    start = time.perf_counter()
    family, _, attends = check_choice(perceptor.lower(), "--perceptor", _PERCEPTORS).partition("-")
    kind = signals.ConvPerceptor if family == "cn" else signals.SparsePerceptor
    net = kind("filter" if attends else "none", random_state=seed, n_jobs=jobs)
    read = radar_files.Reader(prf, carrier, polarization, variable, iq, decimal, member, columns)
    paths = radar_files.find_recordings(paths, truth, outputs=[out])
    outputs.check_model_output(out, *paths, truth)
    rows = radar_files.gather_truth(paths, truth)
    with show_progress():
        recordings = [
            read(path) for path in (paths if member else radar_files.with_truth(paths, rows))
        ]
        net.set_params(
            n_batches=batches or net.n_batches,
            memory="auto" if memory is None else memory * recordings[0].rate,
        )
        checkpoint = out.with_name(f"{out.name}.checkpoint")
        detector = radar.train_detector(recordings, rows, net, split=split, checkpoint=checkpoint)
        detector.save(out)
    checkpoint.unlink()
    facts = {
        "model": out,
        "perceptor": detector.name,
        "learnt_from": detector.learnt_from,
        "prf": detector.prf,
        "memory": detector.memory,
        "clutter_seconds": detector.clutter_seconds,
        "seconds": time.perf_counter() - start,
    }
    text = (
        f"Wrote {out}: {detector.name}, learnt in {facts['seconds']:.0f} s from "
        f"{sum(detector.learnt_from.values()):.0f} s of recordings, with a memory of "
        f"{detector.memory:.2g} s. Its threshold rests on {detector.clutter_seconds:.0f} s of "
        "clutter."
    )
    typer.echo(dumps(facts) if json else text)


def open_detector(path: Path, jobs: int | None) -> "TrainedDetector":
    """Load a model file that `radar train` wrote."""
    from apperceive.models import load
    from apperceive.radar import TrainedDetector

    model = load(path)
    if not isinstance(model, TrainedDetector):
        raise ValueError(
            f"{path} holds a {model.kind}; expected a radar detector. Make one with "
            "`apperceive radar train`, or in Python with apperceive.radar.train_detector."
        )
    model.perceptor.set_params(n_jobs=jobs)
    return model


def warn_of_seen(detector: "TrainedDetector", paths: Sequence[Path], split: str) -> None:
    """Warn if a detector is to be tested on pulses that it learnt from."""
    held_out = split == detector.split == "time"
    if not held_out and (
        seen := [path.name for path in paths if path.name in detector.learnt_from]
    ):
        warnings.warn(
            f"The model learnt from {', '.join(seen)}, so its figures there are too good. Test on "
            "other files, or both train and evaluate with --split time.",
            stacklevel=2,
        )
