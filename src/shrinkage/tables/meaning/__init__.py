"""What each column means: a number, a date, a factor, or a reason to leave it out or to stop.

Every such decision is one entry in `rules`. `judge` applies the entries, `facts` holds what they
can see, and `names`, `numbers`, `labels` and `totals` hold the tests that they name.
"""

from shrinkage.tables.meaning.facts import FEW_LEVELS, Findings, LeftOut
from shrinkage.tables.meaning.judge import Judge, new_reading
from shrinkage.tables.meaning.labels import has_uncounted_levels, needs_second_pass
from shrinkage.tables.meaning.names import may_identify, named_as_identifier, needs_labels

__all__ = [
    "FEW_LEVELS",
    "Findings",
    "Judge",
    "LeftOut",
    "has_uncounted_levels",
    "may_identify",
    "named_as_identifier",
    "needs_labels",
    "needs_second_pass",
    "new_reading",
]
