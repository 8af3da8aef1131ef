"""The `estimator` decorator, which writes a class's constructor and completes its docstring.

Arguments are declared as the fields of a dataclass, so they are inherited, and stored untouched as
scikit-learn requires. A subclass fixes one of its parent's with `field(init=False)`.

A class's own docstring has an `Args:` or `Attributes:` entry only for what is particular to it. The
other texts come from its base classes, and then from the glossary. Under `Attributes:`, a name
without a text adds that attribute with the glossary's.
"""

import re
from dataclasses import dataclass, field
from functools import cache
from inspect import cleandoc, get_annotations, signature
from typing import TypeVar, dataclass_transform

from shrinkage.estimators.glossary import ARGUMENTS, ATTRIBUTES, NO_EFFECT

Kind = TypeVar("Kind", bound=type)

_SECTION = re.compile(r"\n\n(Args|Attributes):((?:\n {4}.+)+)")
_ENTRY = re.compile(r"\n {4}(\w+(?:, \w+)*)(?:: (.+(?:\n {8}.+)*))?")


@dataclass_transform(eq_default=False, kw_only_default=True, field_specifiers=(field,))
def estimator(kind: Kind) -> Kind:
    """Its own arguments are listed first, and those that have no effect last."""
    written = cleandoc(kind.__doc__ or "")
    arguments, attributes = ARGUMENTS | _inherited(kind, "Args"), _inherited(kind, "Attributes")
    dataclass(eq=False, repr=False, kw_only=True)(kind)
    names = [name for name in signature(kind).parameters if name in arguments]
    names.sort(key=lambda name: (arguments[name] == NO_EFFECT, name not in get_annotations(kind)))
    prose, prompt, example = _SECTION.sub("", written).partition("\n\n>>>")
    kind.__doc__ = (
        prose
        + _section("Args", {name: arguments[name] for name in names})
        + _section("Attributes", {n: text or ATTRIBUTES[n] for n, text in attributes.items()})
        + prompt
        + example
    )
    return kind


def _inherited(kind: type, title: str) -> dict[str, str]:
    entries: dict[str, str] = {}
    for base in reversed(kind.__mro__):
        entries |= _own_entries(base).get(title, {})
    return entries


@cache  # It is first called before the docstring is completed.
def _own_entries(kind: type) -> dict[str, dict[str, str]]:
    return {
        title: {name: text for names, text in _ENTRY.findall(body) for name in names.split(", ")}
        for title, body in _SECTION.findall(cleandoc(kind.__doc__ or ""))
    }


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
