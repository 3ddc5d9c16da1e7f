"""The arguments and options of the `radar` commands."""

from pathlib import Path
from typing import Annotated

from typer import Option

from apperceive.cli.options import file_argument, option

_FORMATS = "IPIX netCDF, SigMF, .npy, .npz, .mat or text, also in .zip or .gz"

File = Annotated[Path, file_argument("FILE", f"A recording: {_FORMATS}.")]
Files = Annotated[
    list[Path], file_argument("FILE...", f"Recordings, or folders of them: {_FORMATS}.")
]

# Reading a recording.
Prf = Annotated[float | None, option("HZ", "Pulses a second, in place of the file's.")]
Carrier = Annotated[
    float | None, option("HZ", "The carrier, such as 9.39e9, in place of the file's.")
]
Polarization = Annotated[
    str | None,
    Option(
        "--polarization",
        "--polarisation",
        "--pol",
        metavar="PAIR",
        help="Of an IPIX file: hh, hv, vh or vv. [default: hh]",
    ),
]
Iq = Annotated[bool, Option("--iq", help="Join each two unnamed columns as I and Q.")]
Member = Annotated[str | None, option("NAME", "The recording to take from a .zip of several.")]

# Detecting.
Pfa = Annotated[
    float, Option(metavar="P", help="The chance that a bin of clutter is flagged in a frame.")
]
Memory = Annotated[float, Option(metavar="SECONDS", help="How long evidence is averaged.")]
METHODS = "bayes, td, td-pf, ca-cfar or anmf"
