"""What the name of a column or variable says about its contents."""

import re
import unicodedata
from collections.abc import Sequence

_SECONDS = {
    word: seconds
    for seconds, words in {
        1e-12: "ps",
        1e-9: "ns nanoseconds",
        1e-6: "us μs usec micros microseconds",
        1e-3: "ms msec millis milliseconds",
        1.0: "s sec secs second seconds",
        60.0: "min minutes",
        3600.0: "h hours",
        86400.0: "days",
    }.items()
    for word in words.split()
}
_TIME = {"time", "times", "timestamp", "timestamps", "datetime", "date", "zeit", "tiempo"}
_MAYBE_TIME = {"t", "ts", "tt", "tvec", "elapsed", "epoch", "temps", "tempo", *_SECONDS}
_INDEX = {"index", "idx", "unnamed"}
_MAYBE_INDEX = {"n", "k", "no", "nr", "id", "row", "sample", "samples", "frame", "pulse"}
_IMAGINARY_OF = {
    "i": ("q",),
    "re": ("im",),
    "real": ("imag", "imaginary"),
    "inphase": ("quadrature",),
}
# Best first: a file that holds both `fs` and `prf` was sampled at `fs`.
RATE_NAMES = (
    *("fs", "samplerate", "samplingrate", "samplingfrequency", "samplingfreq", "samplefrequency"),
    *("srate", "sfreq", "fsamp", "fsample", "sr", "rate", "prf"),
)
PERIOD_NAMES = ("dt", "ts", "sampleinterval", "sampleperiod", "samplingperiod")


def words(name: str) -> list[str]:
    """Split a name such as "rxI_1 (mV)" into lower-case words and numbers."""
    name = unicodedata.normalize("NFKC", name)
    name = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).casefold()
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"in[ _-]?phase", "inphase", name))


def printable(name: str) -> str:
    """Return `name` with a question mark for each byte that was not UTF-8."""
    return name.encode(errors="replace").decode()


def is_axis_name(name: str) -> bool:
    """Tell whether `name` can only be that of a time or index."""
    rest = [word for word in words(name) if word not in _SECONDS and not word.isdigit()]
    return "".join(rest) in _TIME | _INDEX


def suggests_time(name: str) -> bool:
    """Tell whether `name` could be that of a time."""
    found = words(name)
    return bool(found) and (found[0] in _MAYBE_TIME or not _TIME.isdisjoint(found))


def suggests_index(name: str) -> bool:
    """Tell whether `name` could be that of a running number."""
    return name.strip() == "#" or not (_INDEX | _MAYBE_INDEX).isdisjoint(words(name))


def time_unit(name: str) -> float | None:
    """Return the seconds in the unit that `name` states, as in "time (ms)"."""
    return next((_SECONDS[word] for word in reversed(words(name)) if word in _SECONDS), None)


def rate_key(name: str) -> str:
    """Reduce a name such as "data.Sample_Rate_Hz" to the form of `RATE_NAMES`."""
    return "".join(words(name.rpartition(".")[2])).removesuffix("hz")


def iq_pairs(names: Sequence[str]) -> dict[int, int]:
    """Map the position of each real part among `names` to that of its imaginary part."""
    unpaired = [words(name) for name in names]
    pairs = {}
    for position, found in enumerate(unpaired):
        partners = [
            [*found[:at], imaginary, *found[at + 1 :]]
            for at, word in enumerate(found)
            for imaginary in _IMAGINARY_OF.get(word, ())
        ]
        if partner := next((partner for partner in partners if partner in unpaired), None):
            pairs[position] = unpaired.index(partner)
            unpaired[pairs[position]] = []
    return pairs
