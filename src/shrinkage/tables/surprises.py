"""Counts of the values in a new table that a model was not trained for."""

from collections import Counter
from dataclasses import dataclass, field

from shrinkage.tables.encoder import Encoded


@dataclass
class Surprises:
    """Running counts, by column."""

    unseen: Counter[str] = field(default_factory=Counter)
    imputed: Counter[str] = field(default_factory=Counter)
    far: Counter[str] = field(default_factory=Counter)

    def add(self, encoded: Encoded) -> None:
        for kind, counts in vars(self).items():
            counts.update({name: int(mask.sum()) for name, mask in getattr(encoded, kind).items()})

    def merge(self, later: "Surprises") -> "Surprises":
        return Surprises(*(vars(self)[kind] + counts for kind, counts in vars(later).items()))

    def notices(self, is_filled: bool = True) -> tuple[str, ...]:
        """A straight-line model fills a missing number in. An additive one has an effect for it."""
        notices = []
        given = "the training mean" if is_filled else "their own effect, or else the average one"
        for counts, opening in (
            (self.unseen, "Levels not seen in training got the average effect"),
            (self.imputed, f"Missing numbers got {given}"),
            (self.far, "Values far outside the training range make predictions unreliable"),
        ):
            if counts:
                shown = [f"{count:,} in {name!r}" for name, count in counts.most_common(8)]
                rest = f" and {len(counts) - 8:,} more columns" if len(counts) > 8 else ""
                notices.append(f"{opening}: {', '.join(shown)}{rest}.")
        return tuple(notices)
