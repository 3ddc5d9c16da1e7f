"""The `signal` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from apperceive.cli import options
from apperceive.cli.options import file_argument

if TYPE_CHECKING:
    from apperceive.reports.signal_summary import Run

app = typer.Typer(help="Denoise and encode real or complex recordings.", no_args_is_help=True)


@app.command()
def denoise(
    source: options.Source,
    out: Annotated[Path, file_argument("OUT", "The clean signal, in any of those formats.")],
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Apply a model from `signal learn`.")
    ] = None,
    attention: options.Attention = None,
    frame_length: options.FrameLength = None,
    noise_level: options.NoiseLevel = None,
    seed: options.Seed = None,
    jobs: options.Jobs = None,
    variable: options.Variable = None,
    columns: options.Columns = None,
    iq: options.Iq = None,
    decimal: options.Decimal = None,
    rate: options.Rate = None,
    report: options.Report = None,
    json: options.Json = False,
) -> None:
    """Remove white noise from a signal and fill its gaps.

    Each channel is learnt from its own noisy samples, unless --model is given.
    """
    from apperceive.cli import signal_inputs as inputs
    from apperceive.reports.signal_summary import Run
    from apperceive.signals import Denoiser, denoise_channels
    from apperceive.support import outputs
    from apperceive.support.progress import show_progress
    from apperceive.support.signal_files import check_signal_output, write_signal
    from apperceive.support.signal_files.reading import SIGNAL_SUFFIXES

    learning = _given(attention=attention, frame_length=frame_length, random_state=seed)
    applying = _given(noise_level=noise_level, n_jobs=jobs)
    if model and learning:
        raise ValueError(
            "--attention, --frame-length and --seed cannot change a --model. "
            "Give them to `apperceive signal learn`."
        )
    outputs.check_output(out, SIGNAL_SUFFIXES, source, model)
    outputs.check_output(report, outputs.PAGE_SUFFIXES, source, model, out)
    with show_progress():
        signal = inputs.open_signal(source, variable, columns, iq, decimal, rate)
        check_signal_output(out, signal)
        if model:
            denoiser = (
                inputs.open_denoiser(model).set_params(**applying).at_rate(signal.sample_rate)
            )
            prepared = denoiser.prepare(signal.samples)
            clean = denoiser.transform(prepared)
            run = Run.shared(signal, denoiser, prepared.conditions(), clean)
        else:
            clean, denoisers = denoise_channels(signal.samples, Denoiser(**learning, **applying))
            run = Run.separate(signal, denoisers, clean)
        write_signal(out, clean, signal)
        summary = _summarise(run, report, json, input=source, model=model, output=out)
    typer.echo(summary)


@app.command()
def learn(
    source: options.Source,
    model: Annotated[Path, file_argument("MODEL", "The .npz file to write.")],
    attention: options.Attention = None,
    frame_length: options.FrameLength = None,
    hop: options.Hop = None,
    atoms: options.Atoms = None,
    noise_level: options.NoiseLevel = None,
    seed: options.Seed = None,
    jobs: options.Jobs = None,
    variable: options.Variable = None,
    columns: options.Columns = None,
    iq: options.Iq = None,
    decimal: options.Decimal = None,
    rate: options.Rate = None,
    report: options.Report = None,
    json: options.Json = False,
) -> None:
    """Learn a model from a signal, to apply to others like it.

    The channels share one set of atoms.
    """
    from apperceive.cli import signal_inputs as inputs
    from apperceive.reports.signal_summary import Run
    from apperceive.signals import Denoiser
    from apperceive.support import outputs
    from apperceive.support.progress import show_progress

    settings = _given(
        attention=attention,
        frame_length=frame_length,
        hop=hop,
        n_atoms=atoms,
        noise_level=noise_level,
        random_state=seed,
        n_jobs=jobs,
    )
    outputs.check_model_output(model, source)
    outputs.check_output(report, outputs.PAGE_SUFFIXES, source, model)
    with show_progress():
        signal = inputs.open_signal(source, variable, columns, iq, decimal, rate)
        denoiser = Denoiser(**settings, sample_rate=signal.sample_rate).fit(signal.samples)
        denoiser.save(model)
        run = Run.shared(signal, denoiser, denoiser.conditions_)
        summary = _summarise(run, report, json, input=source, output=model)
    typer.echo(summary)


@app.command()
def encode(
    model: Annotated[Path, file_argument("MODEL", "A model from `signal learn`.")],
    source: options.Source,
    out: Annotated[Path, file_argument("OUT", "The code, in any of those formats but .wav.")],
    noise_level: options.NoiseLevel = None,
    jobs: options.Jobs = None,
    variable: options.Variable = None,
    columns: options.Columns = None,
    iq: options.Iq = None,
    decimal: options.Decimal = None,
    rate: options.Rate = None,
    report: options.Report = None,
    json: options.Json = False,
) -> None:
    """Write the sparse code of a signal: a row of atom amplitudes for each frame."""
    from apperceive.cli import signal_inputs as inputs
    from apperceive.reports.signal_summary import Run
    from apperceive.support import outputs
    from apperceive.support.progress import show_progress
    from apperceive.support.signal_files import check_array_output, write_array

    check_array_output(out, source, model)
    outputs.check_output(report, outputs.PAGE_SUFFIXES, source, model, out)
    with show_progress():
        denoiser = inputs.open_denoiser(model)
        denoiser.set_params(**_given(noise_level=noise_level, n_jobs=jobs))
        signal = inputs.open_signal(source, variable, columns, iq, decimal, rate)
        denoiser = denoiser.at_rate(signal.sample_rate)
        prepared = denoiser.prepare(signal.samples)
        write_array(
            out,
            denoiser.encode(prepared),
            "codes",
            dictionary=denoiser.cognit_.dictionary_,
            frame_starts=denoiser.framer_.starts(len(signal.samples)),
            fs=signal.sample_rate,
        )
        run = Run.shared(signal, denoiser, prepared.conditions())
        summary = _summarise(run, report, json, input=source, model=model, output=out)
    typer.echo(summary)


def _given(**settings: Any) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}


def _summarise(run: "Run", report: Path | None, json: bool, **paths: Path | None) -> str:
    """Write the report, if one is wanted, and return what to print."""
    if report:
        from apperceive.reports.denoising import write_report

        write_report(report, run)
    files = paths | {"report": report}
    return run.to_json(files) if json else run.to_text(files)
