"""Apply the rules to each column, and gather what they say."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from shrinkage.errors import InputError
from shrinkage.tables.header import listed
from shrinkage.tables.meaning.facts import FEW_LEVELS, ColumnFacts, Findings, LeftOut, Meaning
from shrinkage.tables.meaning.labels import as_levels, flagged_numbers
from shrinkage.tables.meaning.rules import (
    GUARDS,
    KIND_RULES,
    LEVEL_RULES,
    NUMBER_RULES,
    TABLE_RULES,
    Rule,
)
from shrinkage.tables.options import CLASS_FAMILIES
from shrinkage.tables.schema import Factor, Number
from shrinkage.tables.spelling import DATES


def _apply(rule: Rule, column: ColumnFacts) -> object:
    """Change the column's meaning if the rule applies, and return what it found."""
    if column.role not in rule.roles or not (found := rule.looks_for(column)):
        return None
    if rule.concludes is None:
        raise InputError(rule.says.format(name=repr(column.name), found=found))
    conclusion = rule.concludes
    column.meaning = conclusion if isinstance(conclusion, LeftOut) else conclusion(column)
    return found


def new_reading(name: str, trained: Number, table: Findings) -> str:
    """How to read a model's column of numbers, which a new table calls `name`."""
    column = ColumnFacts(name, table, trained=trained)
    reading = column.reading(trained.kind)
    column.meaning = replace(trained, reading=reading)
    if trained.guarded and column.summary.present and name not in table.options.numeric:
        for rule in GUARDS:
            _apply(rule, column)
    return reading


class Judge:
    """Decides the columns of a training table, one at a time."""

    def __init__(self, table: Findings) -> None:
        self.table, self.options = table, table.options
        self._said: dict[str, dict[str, object]] = {}
        for name in table.columns:
            for rule in TABLE_RULES:
                _apply(rule, ColumnFacts(name, table))

    def notices(self) -> list[str]:
        """One for each thing that was said, with the first column's findings as the example."""
        return [
            says.format(names=listed(list(found)), found=next(iter(found.values())))
            for says, found in self._said.items()
        ]

    def predictor(self, name: str) -> Meaning:
        return self._decide(name, "predictor")

    def target_is_words(self) -> bool:
        """Whether the target is classes, rather than numbers with a few stray words or flags."""
        column = ColumnFacts(str(self.options.target), self.table, "target")
        summary = column.summary
        if not summary.is_text or flagged_numbers(column):
            return False
        few = len(column.keys) <= FEW_LEVELS and not summary.mostly_readable
        return few or not summary.readable or self.options.family in CLASS_FAMILIES

    def target_levels(self) -> Factor:
        column = ColumnFacts(str(self.options.target), self.table, "target")
        column.meaning = as_levels(column)
        self._note(column.name, self._applied(LEVEL_RULES, column))
        return column.meaning

    def target(self) -> Number:
        target = self._number(str(self.options.target), "target")
        if self.options.log_target and target.low <= 0:
            raise InputError(
                f"--log-target needs a positive target, but {target.name!r} goes down to "
                f"{target.low:g}. Fit without it."
            )
        return target

    def role(self, option: str) -> Number | None:
        """The weights, time, exposure or offset, which every row with a target needs."""
        if (name := getattr(self.options, option)) is None:
            return None
        column = self.table.columns[name]
        if column.present < column.rows:
            raise InputError(
                f"The --{option} column {name!r} is missing in {column.rows - column.present:,} "
                "rows that have a target. Fill those cells or delete the rows."
            )
        number = self._number(name, option)
        if option == "weights" and (number.low < 0 or number.high == 0):
            raise InputError(
                f"The --weights column {name!r} runs from {number.low:g} to {number.high:g}; "
                "weights must not be negative, or all zero."
            )
        return number

    def _number(self, name: str, role: str) -> Number:
        column, dates = self.table.columns[name], role == "time"
        only_dates = not column.is_text and set(column.ranges) <= set(DATES)
        words = not (column.readable or flagged_numbers(ColumnFacts(name, self.table)))
        if words or (only_dates and not dates):
            raise InputError(
                f"{column.failures['point'].at(name)}, but a --{role} column must hold numbers"
                f"{' or dates' * dates}."
            )
        number = self._decide(name, role)
        assert isinstance(number, Number)
        return number

    def _decide(self, name: str, role: str) -> Meaning:
        column = ColumnFacts(name, self.table, role)
        applied = [next(self._applied(KIND_RULES, column))]
        if isinstance(column.meaning, Number):
            applied += self._applied([*NUMBER_RULES, *GUARDS * column.meaning.guarded], column)
        elif not isinstance(column.meaning, LeftOut):
            applied += self._applied(LEVEL_RULES, column)
        if isinstance(column.meaning, LeftOut):
            applied = applied[-1:]
            if name in self.options.force:
                reason = applied[0][0].says.partition(":")[0].lower()
                raise InputError(f"{name!r} is {reason}, so take it out of --force.")
        header = self.table.header
        # A separator at the end of each line makes an empty column that nobody meant.
        if column.summary.present or header.written[header.positions[name]].strip():
            self._note(name, applied)
        assert column.meaning is not None
        return column.meaning

    def _note(self, name: str, applied: Iterable[tuple[Rule, object]]) -> None:
        for rule, found in applied:
            if rule.says:
                self._said.setdefault(rule.says, {})[name] = found

    @staticmethod
    def _applied(rules: Sequence[Rule], column: ColumnFacts) -> Iterator[tuple[Rule, object]]:
        """Apply the rules in turn, until one leaves the column out."""
        for rule in rules:
            if found := _apply(rule, column):
                yield rule, found
                if isinstance(column.meaning, LeftOut):
                    return
