"""Write the manual's speed tables and chart from results.csv: python -m benchmarks.pages"""

import re
from pathlib import Path
from statistics import geometric_mean

from matplotlib.figure import Figure

from benchmarks import results
from benchmarks.workloads import DENSE

ROOT = Path(__file__).parents[1]
GENERATED = re.compile(
    r"(<!-- Written by python -m benchmarks.pages -->\n).*(\n<!-- End -->)", re.S
)

# The jobs that lead the manual. The chart also has the ones that follow.
HEADLINE = {
    "lasso-path": "Lasso path",
    "lasso-cv": "Lasso, 10-fold CV",
    "lasso-fit": "One lasso fit",
    "enet-path": "Elastic-net path",
    "enet-cv": "Elastic net, 10-fold CV",
    "ridge-fit": "One ridge fit",
    "ridge-loo": "Leave-one-out ridge",
    "families/binomial": "Logistic lasso path",
    "families/cv": "Logistic lasso, 10-fold CV",
}
CHARTED = HEADLINE | {
    "families/poisson": "Poisson lasso path",
    "families/multinomial": "Multinomial lasso path",
    "least-squares": "Least squares",
    "group": "Group lasso path",
    "stepwise-forward": "Forward selection",
    "subsets-all": "Exact best subset, every size",
    "subsets-approximate": "Approximate best subset",
}
TITLES = CHARTED | {
    "families/gamma": "Gamma lasso path",
    "families/tweedie": "Tweedie lasso path",
    "families/one-binomial": "One logistic fit",
    "families/one-multinomial": "One multinomial fit",
    "families/one-poisson": "One Poisson fit",
    "families/one-lasso": "One logistic lasso fit",
    "standard-errors": "Least squares with standard errors",
    "stepwise": "Stepwise selection",
    "subsets-bic": "Exact best subset by BIC",
    "subsets-chosen": "One subset by the extended BIC",
    "lars": "Least angle regression",
    "lasso-lars": "The lasso by least angles",
    "lasso-lars-ic": "Lasso chosen by a criterion",
    "pls-2": "PLS, 2 components",
    "pls-20": "PLS, 20 components",
    "pls-cv": "PLS tuned by CV",
    "pcr-2": "PCR, 2 components",
    "pcr-20": "PCR, 20 components",
    "pcr-cv": "PCR tuned by CV",
    "multi-task": "Multi-task lasso",
    "mcp": "MCP",
    "scad": "SCAD",
    "replacements": "Path functions, tuned LARS and the multi-task elastic net",
    "loose": "With `tol` or `budget` set to the peer's accuracy",
    "relaxed": "Relaxed lasso",
    "table-frame": "One method on a frame",
    "table-command": "One method as a command",
    "command": "Commands, as whole processes",
    "compare-large": "Comparing methods on large tables",
    "first-run": "The first run, with nothing compiled",
    "ten-times": "Lasso path on ten times the data",
    "stream": "Files read in batches",
    "dask": "Dask",
    "accuracy": "Accuracy",
    "routes": "Each solver against the one that it replaces",
}


def duration(seconds):
    if not seconds:
        return ""
    values = [float(value) for value in seconds.split(" to ")]
    scale, unit = (1000, "ms") if max(values) < 1 else (1, "s")
    return f"{' to '.join(_rounded(value * scale) for value in values)} {unit}"


def speedup(ratios):
    text = " to ".join(f"{_rounded(ratio)}×" for ratio in ratios)
    return f"**{text}**" if ratios and min(ratios) < 1 else text


def _rounded(value):
    return f"{float(f'{value:.2g}'):,g}"


def _table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _headline(rows):
    """For each headline job that has been measured, its result on each standard workload."""
    found = {row.job: row for row in rows if row.ratios}
    grid = {
        title: [found.get(f"{group}/{name}") for name in DENSE] for group, title in HEADLINE.items()
    }
    return {title: cells for title, cells in grid.items() if any(cells)}


def ranges(rows):
    lines = []
    for title, cells in _headline(rows).items():
        ratios = [cell.ratios[0] for cell in cells if cell]
        ends = sorted({min(ratios), max(ratios)})
        lines.append([title, speedup([geometric_mean(ratios)]), speedup(ends)])
    return _table(["Job", "Faster by (geometric mean)", "Range"], lines)


def headline(rows):
    shapes = [f"{name}<br>{n:,} × {p:,}" for name, (n, p, *_) in DENSE.items()]
    lines = [
        [title, *(f"{duration(c.seconds)}, {speedup(c.ratios)}" if c else "" for c in cells)]
        for title, cells in _headline(rows).items()
    ]
    return _table(["Job", *shapes], lines)


def every_result(rows):
    sections = []
    for group in dict.fromkeys([*TITLES, *(row.group for row in rows)]):
        lines = [
            [f"`{row.job}`", duration(row.seconds), row.peer, speedup(row.ratios), row.notes]
            for row in rows
            if row.group == group
        ]
        if lines:
            table = _table(["Job", "Ours", "Fastest peer", "Ratio", "Notes"], lines)
            sections.append(f"## {TITLES.get(group, group)}\n\n{table}")
    return "\n\n".join(sections)


def chart(rows):
    measured = {row.group for row in rows if row.ratios}
    groups = [group for group in CHARTED if group in measured]
    figure = Figure((8, 1.2 + 0.32 * len(groups)), layout="constrained")
    ax = figure.add_subplot()
    for row in rows:
        if row.group in groups and row.ratios:
            heights = [groups.index(row.group)] * len(row.ratios)
            colour = "#D55E00" if min(row.ratios) < 1 else "#0072B2"
            ax.plot(row.ratios, heights, "o-", color=colour, alpha=0.65, markeredgewidth=0)
    ax.axvline(1, color="0.3", linewidth=1)
    ax.set(
        xscale="log", xlabel="The fastest peer's time over ours. Left of the line, we are slower."
    )
    ax.set_title("Each dot is a data set, and a line spans several", loc="left", fontsize=11)
    ax.set_yticks(range(len(groups)), [CHARTED[group] for group in groups])
    ax.xaxis.set_major_formatter("{x:,g}×")
    ax.invert_yaxis()
    ax.grid(color="0.92")
    ax.set_axisbelow(True)
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right", "left"]].set_visible(False)
    return figure


def texts(rows):
    """What each page should hold, with its generated part filled in."""
    parts = {"README.md": ranges, "docs/speed.md": headline, "docs/benchmarks.md": every_result}
    pages = {}
    for name, part in parts.items():
        text = (ROOT / name).read_text("utf-8")
        found = GENERATED.search(text)
        pages[ROOT / name] = f"{text[: found.end(1)]}\n{part(rows)}\n{text[found.start(2) :]}"
    return pages


def write():
    rows = results.read()
    for page, text in texts(rows).items():
        page.write_text(text, "utf-8")
    chart(rows).savefig(ROOT / "docs" / "images" / "speed.png", dpi=110)


if __name__ == "__main__":
    write()
