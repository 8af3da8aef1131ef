"""A query that works out each row's values in steps, so that no expression is written twice.

`let` names an expression, and later expressions use the name. `select` then sorts the names into
the steps of a WITH clause. No step joins or groups, so the rows keep their number and their order.
"""

import re
from collections.abc import Iterable, Sequence

from shrinkage.errors import LimitError
from shrinkage.export.sql.dialects import Dialect

# A name is held between NULs until the end. No quoted text has one, so none is taken for a name.
_NAME = re.compile("\0[^\0]+\0")
_ROW = "_source_row"
# SQLite refuses an expression over 1,000 deep, or with about 30 brackets open at once.
_SUMMED, _NESTED = 50, 12


class Query:
    def __init__(self, dialect: Dialect, written_names: dict[str, str]) -> None:
        self.dialect, self._written = dialect, written_names
        self._names: dict[str, str] = {}  # By expression, each after those that it uses.

    def cell(self, column: str) -> str:
        return f"{_ROW}.{self.dialect.identifier(self._written.get(column, column))}"

    def let(self, label: str, expression: str) -> str:
        """A name for the expression. `label` is only there for the query's reader."""
        if _NAME.fullmatch(expression):
            return expression
        if expression not in self._names:
            stem = re.sub("[^a-z0-9]+", "_", label.lower())[:24]
            self._names[expression] = f"\0_{stem}_{len(self._names)}\0"
        return self._names[expression]

    def replaced(self, label: str, text: str, pairs: Iterable[tuple[str, str]]) -> str:
        """The text with each pair's first replaced by its second, in turn."""
        for count, (old, new) in enumerate(pairs):
            if count and count % _NESTED == 0:
                text = self.let(label, text)
            text = f"replace({text}, {self.dialect.text(old)}, {self.dialect.text(new)})"
        return text

    def among(self, text: str, words: Iterable[str]) -> str:
        return self.dialect.among.format(text, ", ".join(map(self.dialect.text, words)))

    def to_number(self, text: str) -> str:
        """NULL unless the text is a plain number."""
        text = self.let("digits", text)
        is_number = self.dialect.is_number.format(text)
        return f"CASE WHEN {is_number} THEN CAST({text} AS DOUBLE PRECISION) END"

    def split(self, label: str, text: str, mark: str) -> tuple[str, str]:
        """What comes before the first mark, and after it. Without a mark the second is empty."""
        at = f"{self.dialect.position}({text} || '{mark}', '{mark}')"
        before, after = f"substr({text}, 1, {at} - 1)", f"substr({text}, {at} + 1)"
        return self.let(label, before), self.let(label, after)

    def select(self, outputs: dict[str, str], table: str, keep: Sequence[str] | None) -> str:
        """The outputs, and then the table's columns in `keep`, or all of them."""
        names = [self.dialect.identifier(name) for name in outputs]
        kept = [f"{_ROW}.*"] if keep is None else [self.cell(name) for name in keep]
        steps, source = self._steps(outputs.values()), f"{table} AS {_ROW}"
        own = [f"{value} AS {name}" for value, name in zip(outputs.values(), names, strict=True)]
        if self.dialect.name == "duckdb":  # The whole row goes along as one value.
            query = self._chain([[_ROW, *step] for step in steps], [*own, *kept], source)
        elif self.dialect.name == "postgres":
            inner = self._chain(steps, own)
            query = f"SELECT {', '.join(['_model.*', *kept])}\nFROM {source}, LATERAL (\n{inner}\n)"
            query += " AS _model"
        else:  # In SQLite only a table-valued function can give several values for each row.
            inner = self._chain(steps, [f"json_array(json_array({', '.join(outputs.values())}))"])
            own = [f"json_extract(_model.value, '$[{k}]') AS {n}" for k, n in enumerate(names)]
            query = f"SELECT {', '.join([*own, *kept])}\nFROM {source}, json_each((\n{inner}\n))"
            query += " AS _model"
        return query.replace("\0", "")

    def _steps(self, outputs: Iterable[str]) -> list[list[str]]:
        """Each name is worked out as late as it can be, and handed on until its last use."""
        # Steps are counted back from the last, which is step 0.
        uses = {name: {0} for output in outputs for name in _NAME.findall(output)}
        steps: dict[int, list[str]] = {}
        for expression, name in reversed(self._names.items()):
            if name in uses:
                made = max(uses[name]) + 1
                for step in range(min(uses[name]) + 1, made + 1):
                    item = f"{expression} AS {name}" if step == made else name
                    steps.setdefault(step, []).append(item)
                for used in _NAME.findall(expression):
                    uses.setdefault(used, set()).add(made)
        if (width := max(map(len, steps.values()), default=0)) > self.dialect.max_columns:
            raise LimitError(
                f"The query needs {width:,} columns at once, and {self.dialect.name} allows "
                f"{self.dialect.max_columns:,}. Use duckdb, or a model with fewer columns."
            )
        return [steps[step][::-1] for step in sorted(steps, reverse=True)]

    def _chain(self, steps: list[list[str]], last: list[str], source: str = "") -> str:
        def select(items: list[str]) -> str:
            return "SELECT\n  " + ",\n  ".join(items) + f"\nFROM {source}" * bool(source)

        clauses = []
        for number, step in enumerate(steps, 1):
            clauses.append(f"_step_{number} AS ({select(step)}{self.dialect.fence})")
            source = f"_step_{number}"
        return ("WITH " + ",\n".join(clauses) + "\n") * bool(clauses) + select(last)


def total(terms: Sequence[str], operator: str = "+") -> str:
    """Their sum, bracketed in groups so that it is never deep."""
    while len(terms) > _SUMMED:
        groups = (terms[start : start + _SUMMED] for start in range(0, len(terms), _SUMMED))
        terms = [f"({total(group, operator)})" for group in groups]
    return f"\n    {operator} ".join(terms)


def case(branches: Iterable[tuple[str, str]], otherwise: str = "NULL", subject: str = "") -> str:
    """The value of the first branch whose condition holds, or whose key equals `subject`."""
    whens = "".join(f" WHEN {condition} THEN {value}" for condition, value in branches)
    opening = f"CASE {subject}" if subject else "CASE"
    ending = " END" if otherwise == "NULL" else f" ELSE {otherwise} END"
    return opening + whens + ending if whens else otherwise
