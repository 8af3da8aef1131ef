"""Complete each estimator's docstring with all its arguments and fitted attributes.

A class's own docstring has an `Args:` or `Attributes:` entry only for what is particular to it. The
other texts come from its base classes, and then from the glossary. Under `Attributes:`, a name
without a text adds that attribute with the glossary's.
"""

import re
from inspect import cleandoc, signature
from typing import Any

from shrinkage.estimators.glossary import ARGUMENTS, ATTRIBUTES

_SECTION = re.compile(r"\n\n(Args|Attributes):((?:\n {4}.+)+)")
_ENTRY = re.compile(r"\n {4}(\w+(?:, \w+)*)(?:: (.+(?:\n {8}.+)*))?")


def complete_docstring(estimator: Any) -> None:
    """Rewrite the class's `__doc__`. The sections come after its prose and before its example."""
    written = cleandoc(estimator.__doc__ or "")
    estimator._entries = {
        title: {name: text for names, text in _ENTRY.findall(body) for name in names.split(", ")}
        for title, body in _SECTION.findall(written)
    }
    if not written:
        return
    arguments = ARGUMENTS | _inherited(estimator, "Args")
    attributes = _inherited(estimator, "Attributes")
    names = [name for name in signature(estimator.__init__).parameters if name in arguments]
    prose, prompt, example = _SECTION.sub("", written).partition("\n\n>>>")
    estimator.__doc__ = (
        prose
        + _section("Args", {name: arguments[name] for name in names})
        + _section("Attributes", {n: text or ATTRIBUTES[n] for n, text in attributes.items()})
        + prompt
        + example
    )


def _inherited(estimator: type, title: str) -> dict[str, str]:
    entries: dict[str, str] = {}
    for base in reversed(estimator.__mro__):
        entries |= vars(base).get("_entries", {}).get(title, {})
    return entries


def _section(title: str, entries: dict[str, str]) -> str:
    """Names that share a text share a line."""
    names_of: dict[str, list[str]] = {}
    for name, text in entries.items():
        names_of.setdefault(text, []).append(name)
    lines = "".join(_wrapped(f"{', '.join(names)}: {text}") for text, names in names_of.items())
    return f"\n\n{title}:{lines}" if lines else ""


def _wrapped(entry: str) -> str:
    # `textwrap` would take ten times as long, at every import.
    lines = re.findall(r"(\S.{0,82})(?: |$)", " ".join(entry.split()))
    return "\n    " + "\n        ".join(lines)
