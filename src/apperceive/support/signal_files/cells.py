"""Numbers as people and spreadsheets spell them in a cell of text."""

import re
import unicodedata

MISSING = ("", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "null", "none", "-", "?")

_REAL = r"(?:(?:\d+(?:[.,]\d{3})*(?:[.,]\d+|\.)?|[.,]\d+)(?:e[+-]?\d+)?|inf(?:inity)?|nan)"
_NUMBER = re.compile(rf"\(?[+-]?{_REAL}(?:\*?[ij]|\s*[+-]\s*-?{_REAL}\*?[ij])?\)?")
_NUMBER_WITH_UNIT = re.compile(rf"\W{{0,2}}{_REAL}\s*\D{{0,8}}")
_SPACED_THOUSANDS = re.compile(r"[+-]?\d{1,3}(?:[ '’]\d{3})+(?:[.,]\d+)?")
_THOUSANDS = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?"),
}


def tidy(cell: str) -> str:
    """Return a cell in lower case, with plain digits and signs and no padding."""
    return unicodedata.normalize("NFKC", cell).replace("−", "-").strip().lower()


def is_missing(cell: str) -> bool:
    """Tell whether a cell marks a gap."""
    return tidy(cell) in MISSING


def is_number(cell: str) -> bool:
    """Tell whether a cell is a real or complex number with either decimal mark."""
    return _NUMBER.fullmatch(tidy(cell)) is not None


def resembles_number(cell: str) -> bool:
    """Tell whether a cell was meant as a number, even one like "5 mV" that cannot be read."""
    cell = tidy(cell)
    return any(form.fullmatch(cell) for form in (_NUMBER, _NUMBER_WITH_UNIT, _SPACED_THOUSANDS))


def to_number(cell: str, decimal: str) -> complex | None:
    """Return the value of a cell, NaN for a gap, or None if it is not a number."""
    cell = tidy(cell)
    if cell in MISSING:
        return float("nan")
    other = "," if decimal == "." else "."
    if other in cell:
        if not _THOUSANDS[decimal].fullmatch(cell):
            return None
        cell = cell.replace(other, "")
    elif _SPACED_THOUSANDS.fullmatch(cell):
        cell = re.sub(r"[ '’]", "", cell)
    if not _NUMBER.fullmatch(cell):
        return None
    cell = cell.replace(",", ".")
    try:
        if not cell.endswith(("i", "j", "i)", "j)")):
            return float(cell)
        plain = cell.strip("()")[:-1].replace(" ", "").replace("*", "").replace("+-", "-")
        return complex(plain + "j")
    except ValueError:
        return None


def as_inert_text(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    start = cell.lstrip()[:1]
    is_formula = start in ("=", "+", "-", "@") and not (is_number(cell) or is_missing(cell))
    return f"'{cell}" if is_formula else cell
