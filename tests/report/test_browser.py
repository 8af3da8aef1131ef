"""The report in headless Chromium, at the width of a phone and of a desktop."""

import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import shrinkage
from tests.report.conftest import AWKWARD, LEVELS, TARGET
from tests.shared import shared_file

WIDTHS = (375, 1100)
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --hide-scrollbars --dump-dom"
)


def measured(results, folder):
    """What probe.js finds in each result's report, at each width."""
    if (chromium := shutil.which("chromium")) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on the PATH")
    frames = []
    for result in results:
        result.report(folder / "report.html")
        page = html.escape((folder / "report.html").read_text("utf-8"))
        frames += [f'<iframe width={width} srcdoc="{page}"></iframe>' for width in WIDTHS]
    script = Path(__file__).with_name("probe.js").read_text()
    probe = folder / "probe.html"
    probe.write_text(f"<meta charset=utf-8><script>{script}</script>{''.join(frames)}", "utf-8")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [chromium, *FLAGS.split(), *as_root, f"--user-data-dir={folder / 'profile'}"]
    shown = subprocess.run([*command, probe.as_uri()], capture_output=True, check=True, timeout=90)
    return json.loads(html.unescape(re.search("<body>(.*)</body>", shown.stdout.decode())[1]))


@pytest.fixture(scope="module")
def views(compared, tmp_path_factory):
    results = [compared, *(compared.models[name] for name in ("lasso", "best-subset", "ols"))]
    return measured(results, tmp_path_factory.mktemp("browser"))


def test_the_page_is_whole_and_in_order(views):
    for view in views:
        firsts = [heading.split()[0] for heading in view["headings"]]
        assert firsts == ["Notices", "Effects", "Comparison", "Data", "Plots", "How"]
        assert len(view["captions"]) >= 4
        assert all(caption.endswith(".") for caption in view["captions"])
        assert view["requests"] == 0


def test_names_stay_text(views):
    for view in views:
        assert (view["title"], view["foreign"]) == (f"Predicting {TARGET}", 0)
        assert set(view["names"]) >= {TARGET, *AWKWARD[1:]}
        assert len(set(view["names"]) & set(LEVELS)) >= 2
        assert set(view["labels"]) >= set(AWKWARD[1:])
    assert "<b>" in views[-1]["names"]
    assert "<b>" in views[-1]["labels"]


def test_nothing_overlaps_or_overflows(views):
    assert [(view["clashes"], view["overflow"]) for view in views] == [([], 0)] * len(views)


@pytest.mark.filterwarnings("ignore::shrinkage.ShrinkageWarning")
def test_nothing_overlaps_or_overflows_on_ames(tmp_path):
    model = shrinkage.fit(shared_file("data/ames.csv"), "SalePrice", folds=4)
    views = measured([model], tmp_path)
    assert [(view["clashes"], view["overflow"]) for view in views] == [([], 0)] * 2
    assert (tmp_path / "report.html").stat().st_size < 3e6
