"""The command, as a user or a script sees it."""

import json
import os
import subprocess
import sys

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from shrinkage import fit, load
from shrinkage.cli import main
from tests.shared import shared_file
from tests.workflow.houses import houses

pytestmark = pytest.mark.filterwarnings("default::shrinkage.ShrinkageWarning")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    houses().to_csv("houses.csv", index=False)

    def run(line, *more):
        code = main([*line.split(), *map(str, more)])
        return code, *capsys.readouterr()

    return run


def test_from_a_table_to_predictions(run):
    code, out, err = run("compare houses.csv --target price --save m.json")
    assert code == 0
    assert "is best" in out
    assert "Missing numbers" in err
    assert "Missing numbers" not in out
    new = houses(12, seed=1).drop(columns="price").assign(town="Selby", note="=1+1")
    new.to_csv("new.csv", index=False, sep=";", decimal=",")
    code, out, err = run("predict m.json new.csv --output out.csv --interval 0.9")
    assert (code, out) == (0, "")
    assert "12 in 'town'" in err
    written = pd.read_csv("out.csv")
    assert list(written) == [*new, "prediction", "lower", "upper"]
    assert set(written.note) == {"'=1+1"}
    with pytest.warns(UserWarning, match="average effect|training mean"):
        assert_allclose(written.iloc[:, -3:], load("m.json").predict(new, interval=0.9))


def test_json_carries_the_same_result_as_the_function(run):
    code, out, _ = run(
        "fit houses.csv --target price --method ridge --drop noise garden --missing -999",
        *("--rule", "1se", "--json"),
    )
    same = fit("houses.csv", "price", "ridge", drop=["noise", "garden"], missing="-999", rule="1se")
    assert code == 0
    assert json.loads(out) == json.loads(json.dumps(same.to_dict()))


@pytest.mark.parametrize("pairs", ["", "all", "area:age"])
def test_interactions(run, pairs):
    out = run(f"fit houses.csv --target price --columns area,age --json --interactions {pairs}")[1]
    assert "area:age" in json.loads(out)["coefficients"]


def test_a_dash_is_standard_output(run):
    run("fit houses.csv --target price --save m.json")
    assert len(run("predict m.json houses.csv --output=-")[1].splitlines()) == 151


def test_a_reader_that_leaves_early_does_not_cost_the_report(run, tmp_path):
    script = "import sys, shrinkage.cli as cli; sys.exit(cli.main())"
    line = "fit houses.csv --target price --method ols --report r.html"
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([sys.executable, "-c", script, *line.split()], stdout=writer, check=False)
    os.close(writer)
    assert done.returncode == 0
    assert "price" in (tmp_path / "r.html").read_text("utf-8")


def test_zeros_are_named(run):
    assert "noise" in run("fit houses.csv --target price --rule 1se")[1].split("Set to zero")[1]


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("fit houses.csv --target prise", 1, "'price'"),
        ("fit absent.csv --target price", 1, "no file"),
        ("fit houses.csv --target price --save houses.csv", 1, "never overwritten"),
        ("fit houses.csv --target price --save nowhere/m.json", 1, "folder that exists"),
        ("predict houses.csv houses.csv", 1, "not a model file"),
        ("predict m.json houses.csv --output houses.csv", 1, "never overwritten"),
        ("predict m.json houses.csv --output m.json", 1, "never overwritten"),
        ("predict m.json houses.csv --output other.json", 1, "ending in .csv"),
        ("fit houses.csv --target price --groups town --no-groups", 1, "one of them"),
        ("fit --target price --drop age houses.csv", 2, "file before the options"),
        ("fit houses.csv", 2, "--target"),
    ],
)
def test_a_mistake_is_explained_and_changes_no_file(run, tmp_path, line, code, message):
    run("fit houses.csv --target price --save m.json")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    outcome, out, err = run(line)
    assert (outcome, out) == (code, "")
    assert message in err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_names_cannot_steer_the_terminal(run):
    houses().rename(columns={"age": "a\x1b[2Jge [bold]"}).to_csv("odd.csv", index=False)
    _, out, err = run("fit odd.csv --target price")
    assert "[bold]" in out
    assert "\x1b" not in out + err


def test_demo(run):
    code, out, _ = run("demo")
    assert code == 0
    assert "442 rows" in out


def test_ames_needs_no_option(run):
    code, out, _ = run("compare --target SalePrice --json", shared_file("data/ames.csv"))
    assert code == 0
    assert json.loads(out)["scores"][0]["r2"] > 0.85


@pytest.mark.parametrize(
    ("line", "unwanted"),
    [("--help", {"numpy"}), ("predict m.json houses.csv", {"numba", "scipy", "pandas"})],
)
def test_quick_commands_import_nothing_slow(run, line, unwanted):
    run("fit houses.csv --target price --save m.json")
    script = f"import sys, shrinkage.cli as c; c.main({line.split()}); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert not unwanted & set(done.stdout.splitlines()[-1].split())
