"""Tables and figures as text, in which users' names stay text."""

import html
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

from shrinkage.frames import ByName


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """One line for each row: the first column to the left, and the others to the right."""
    from rich.cells import cell_len

    def gap(cell: str, width: int) -> str:
        return " " * (width - cell_len(cell))  # A Chinese character is two cells wide.

    cells = [[printable(cell) for cell in row] for row in rows]
    first, *widths = (max(map(cell_len, column)) for column in zip(*cells, strict=True))
    lines = []
    for name, *rest in cells:
        right = (gap(cell, width) + cell for cell, width in zip(rest, widths, strict=True))
        lines.append("  ".join([name + gap(name, first), *right]).rstrip())
    return lines


def figure(value: float | None, digits: int = 4) -> str:
    """A number to about `digits` significant digits, without an exponent at everyday sizes."""
    if value is None:
        return ""
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e12 else f"{value:.{digits}g}"


def exact_share(share: float) -> str:
    """A share with the digits that make its complement as precise as itself: 0.999891234."""
    nines = -math.floor(math.log10(1 - share)) - 1 if 0 < share < 1 else 0
    return f"{share:.{min(6 + nines, 17)}g}"


def series(items: Sequence[str]) -> str:
    """'a', 'a and b', 'a, b and c'."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


class Text(str):
    """A string that shows as itself at a prompt, without quotes."""

    def __repr__(self) -> str:
        return str(self)


class Tabular(ByName, ABC):
    """A result that shows as a title, a table and notes, in a terminal and in a notebook."""

    @abstractmethod
    def _title(self) -> str: ...

    @abstractmethod
    def _table(self) -> list[list[str]]:
        """The header, then the rows."""

    @abstractmethod
    def _notes(self) -> list[str]: ...

    def __repr__(self) -> str:
        lines = [printable(self._title()), "", *aligned(self._table())]
        return "\n".join([*lines, "", *map(printable, self._notes())]).rstrip()

    def _repr_html_(self) -> str:
        def escaped(text: str) -> str:
            return html.escape(printable(text))

        def row(tag: str, cells: list[str]) -> str:
            return f"<tr>{''.join(f'<{tag}>{escaped(cell)}</{tag}>' for cell in cells)}</tr>"

        header, *body = self._table()
        # The classes keep a notebook from typesetting a name with dollar signs as mathematics.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<table><caption>{escaped(self._title())}</caption>"
            f"<thead>{row('th', header)}</thead>"
            f"<tbody>{''.join(row('td', cells) for cells in body)}</tbody></table>"
            f"<p>{'<br>'.join(map(escaped, self._notes()))}</p></div>"
        )
