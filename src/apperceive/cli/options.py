"""The arguments and options that commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def option(metavar: str, text: str, **settings: Any) -> Any:
    """Declare an option whose help states its own default."""
    return Option(metavar=metavar, help=text, show_default=False, **settings)


def file_argument(metavar: str, text: str) -> Any:
    """Declare a path that the command, not the parser, will check."""
    return Argument(metavar=metavar, help=text, readable=False)


Source = Annotated[Path, file_argument("IN", "A .npy, .npz, .mat, .wav, .csv, .tsv or .txt file.")]

# Reading a signal.
Variable = Annotated[str | None, option("NAME", "The array to take from a .npz or .mat file.")]
Columns = Annotated[str | None, option("A,B", "The channels, by name or counted from 0.")]
Iq = Annotated[
    bool | None,
    Option("--iq/--no-iq", help="Join each two columns as I and Q, or none. [default: by name]"),
]
Decimal = Annotated[str | None, option("MARK", "The decimal mark of a text file: '.' or ','.")]
Rate = Annotated[float | None, option("HZ", "The sample rate, in place of the file's.")]

# The denoiser. None leaves a value to the data, or to the model file.
Attention = Annotated[str | None, option("KIND", "adaptive (the default), filter or none.")]
FrameLength = Annotated[int | None, option("N", "Samples in a frame. [default: chosen]", min=1)]
Hop = Annotated[int | None, option("N", "Samples between frames; needs --frame-length.", min=1)]
Atoms = Annotated[int | None, option("N", "Learn this many atoms. [default: chosen]", min=1)]
NoiseLevel = Annotated[
    float | None, option("LEVEL", "The noise's standard deviation. [default: measured]")
]
Jobs = Annotated[int | None, option("N", "Threads. [default: all cores]", min=1)]
Seed = Annotated[int | None, option("N", "The seed of the learning. [default: 0]", min=0)]

Scheduler = Annotated[
    str | None, option("ADDRESS", "Run on the workers of this Dask scheduler. [default: here]")
]

# Results.
Report = Annotated[Path | None, option("PAGE.html", "Also write a page of pictures.")]
Json = Annotated[bool, Option("--json", help="Print the summary as JSON, and nothing else.")]
