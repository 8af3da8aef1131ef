"""The recorded result of each job, kept in results.csv."""

import csv
from dataclasses import asdict, dataclass, fields
from fnmatch import fnmatch
from pathlib import Path

FILE = Path(__file__).with_name("results.csv")


@dataclass
class Result:
    """One row, as text. A figure that was not kept is empty.

    A row whose `job` has a * sums up several jobs, and its figures may be ranges, such as "2 to 5".
    """

    job: str
    seconds: str = ""
    peer: str = ""
    ratio: str = ""
    notes: str = ""

    @property
    def group(self):
        return self.job.rpartition("/")[0]

    @property
    def ratios(self):
        return [float(ratio) for ratio in self.ratio.split(" to ") if ratio]


def read(file=FILE):
    with file.open(encoding="utf-8", newline="") as rows:
        return [Result(**row) for row in csv.DictReader(rows)]


def record(results, patterns=(), file=FILE):
    """Replace each job's row. A summary row goes once `patterns`, the jobs just run, cover it."""
    rows = {
        row.job: row
        for row in read(file)
        if "*" not in row.job or not any(fnmatch(row.job, pattern) for pattern in patterns)
    }
    rows |= {result.job: result for result in results}
    with file.open("w", encoding="utf-8", newline="") as out:
        writer = csv.DictWriter(out, [field.name for field in fields(Result)], lineterminator="\n")
        writer.writeheader()
        writer.writerows(map(asdict, rows.values()))
