"""Write docs/api.md from the docstrings: `python docs/api.py`."""

import importlib
import inspect
import textwrap
from pathlib import Path

PAGE = Path(__file__).with_suffix(".md")
PACKAGES = "sparse statespace signals radar bayesnet vision vision.stimuli".split()  # noqa: SIM905
EXTRAS = {
    "apperceive.support.tasks": ["Task", "Runner", "Failure"],
    "apperceive.support.tasks_store": ["Store"],
}


def bare(parameter):
    """Return a parameter without its annotation, and with a long default cut short."""
    default = parameter.default if len(repr(parameter.default)) < 50 else ...
    return parameter.replace(annotation=parameter.empty, default=default)


def entry(name, thing):
    """Return a signature over a docstring."""
    try:
        parameters = inspect.signature(thing).parameters.values()
        name += str(inspect.Signature([bare(p) for p in parameters if p.name != "self"]))
        name = textwrap.fill(name.replace("=Ellipsis", "=..."), 100, subsequent_indent=8 * " ")
    except (TypeError, ValueError):  # A property, or an exception.
        pass
    lines = (inspect.getdoc(thing) or "").splitlines()
    return "\n".join([name, *(f"    {line}".rstrip() for line in lines)])


def members(kind):
    """Yield the entries of a class's public methods and properties that the package defines."""
    owners = [base for base in kind.__mro__ if base.__module__.startswith("apperceive")]
    for name in dict.fromkeys(name for base in owners for name in vars(base)):
        member = getattr(kind, name)
        function = getattr(member, "fget", None) or getattr(member, "func", member)
        ours = inspect.isroutine(function) and "apperceive" in getattr(function, "__module__", "")
        if ours and not name.startswith("_"):
            yield entry(f".{name}", member)


def reference():
    """Return the page."""
    parts = ["# API reference", "Made from the docstrings by `python docs/api.py`."]
    listed = dict.fromkeys(["apperceive", *(f"apperceive.{name}" for name in PACKAGES)]) | EXTRAS
    parts.append(" · ".join(f"[{path}](#{path.replace('.', '')})" for path in listed))
    for path, names in listed.items():
        module = importlib.import_module(path)
        things = {name: getattr(module, name) for name in names or module.__all__}
        parts += [f"## {path}", inspect.getdoc(module)]
        if constants := [
            f"`{name}`" for name in things if name.isupper() and not callable(things[name])
        ]:
            parts.append(f"Constants: {', '.join(constants)}.")
        for name, thing in things.items():
            if callable(thing):
                entries = [entry(name, thing), *(members(thing) if inspect.isclass(thing) else ())]
                parts += [f"### `{name}`", "```text\n" + "\n\n".join(entries) + "\n```"]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
