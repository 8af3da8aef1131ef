"""Recording a benchmark's results, and the pages that are written from them."""

from benchmarks import pages
from benchmarks.__main__ import result_of
from benchmarks.results import Result, read, record


def test_the_pages_show_the_recorded_results():
    stale = [page.name for page, text in pages.texts(read()).items() if page.read_text() != text]
    assert stale == [], "Run python -m benchmarks.pages"


def test_a_result_replaces_its_own_row_and_the_summaries_that_the_run_covers(tmp_path):
    file = tmp_path / "results.csv"
    file.write_text("job,seconds,peer,ratio,notes\na/x,1,,2,\na/*,,,2 to 3,\nb/*,,,4 to 5,\n")
    record([Result("a/x", "3", ratio="0.5"), Result("a/y", "1")], ["a/*"], file)
    ratios = {row.job: row.ratios for row in read(file)}
    assert ratios == {"a/x": [0.5], "b/*": [4, 5], "a/y": []}
    assert "| `a/x` | 3 s |  | **0.5×** |" in pages.every_result(read(file))


def test_the_ratio_is_against_the_fastest_rival_and_names_those_that_did_not_run():
    entered = ["slow", "quick", "absent", "(reading)"]
    peers = {"slow": (8.0, "gap 0"), "quick": (4.0, "gap 1"), "(reading)": (1.0, "")}
    notes = "gap 0; the peer's: gap 1; reading: 1 s; absent not run"
    assert result_of("a/x", 2.0, ["gap 0"], entered, peers) == Result(
        "a/x", "2", "quick", "2", notes
    )
    assert result_of("a/x", 2.0, [""], entered, {"(reading)": (1.0, "")}) is None
