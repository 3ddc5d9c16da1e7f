"""Counts and names, as messages and summaries put them."""


def counted(count: int, noun: str) -> str:
    """Return a number with its noun, in the plural if need be."""
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


def printable(name: object) -> str:
    """Return a name as valid text. A file's name can hold bytes that are not."""
    return str(name).encode(errors="surrogateescape").decode(errors="replace")
