"""What the report says, and how it is written."""

import html
import json
import re
import shlex
import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest

import shrinkage
from shrinkage.cli import main
from shrinkage.methods.registry import METHODS, method_named
from shrinkage.report.reproduce import command_for
from shrinkage.workflow.describe.effects import sources_of
from tests.report.conftest import TARGET


def words(page):
    return html.unescape(re.sub(r"<[^>]*>", "", page))


@pytest.fixture
def file(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(table).to_csv("my table.csv", index=False)
    return tmp_path / "my table.csv"


def test_a_category_is_as_large_as_what_it_adds(compared, table):
    model = compared.models["ols"]
    sources = sources_of(model)
    (kind,) = [source for source in sources if source.name == "kind"]
    added = [model.coefficients[f"kind={level}"] for level in table["kind"]]
    assert kind.size == pytest.approx(np.std(added))
    palace = max(kind.rows, key=lambda row: row.effect.coefficient)
    assert (palace.label, palace.rows) == ("palace", 1)
    assert palace.effect.coefficient == max(model.coefficients.values())
    assert sources[0] is not kind


def test_the_notebook_shows_the_page_and_leaves_settings_alone(compared, tmp_path):
    model = compared.models["lasso"]
    model.report(tmp_path / "r.html")
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        before = dict(matplotlib.rcParams)
        fragment = model._repr_html_()
        assert dict(matplotlib.rcParams) == before
    assert fragment in (tmp_path / "r.html").read_text("utf-8")
    assert "http" not in fragment
    assert re.search("<b>.* twin|twin.* <b>", words(fragment).split("may be proxies")[1][:200])


def test_a_loaded_model_shows_its_record(compared, tmp_path):
    compared.models["lasso"].save(tmp_path / "m.json")
    loaded = shrinkage.load(tmp_path / "m.json")
    text = words(loaded._repr_html_())
    assert f"{loaded.record.score.rmse:.4g}" in text
    assert all(part in text for part in ("palace", "glmnet", "no training rows", "compare FILE"))
    with pytest.raises(shrinkage.InputError, match="never overwritten"):
        loaded.report(tmp_path / "m.json")


def test_noise_is_not_called_a_finding():
    rng = np.random.default_rng(0)
    model = shrinkage.fit(dict(zip("aby", rng.normal(size=(3, 40)), strict=True)), "y", rule="1se")
    text = words(model._repr_html_())
    assert "does not beat predicting the mean" in text
    assert "uses no column" in text


def test_every_method_states_its_objective():
    assert all(method_named(name).objective and method_named(name).name == name for name in METHODS)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "ridge", "drop": ["$x$", "<b>"], "missing": ["-9"], "groups": False, "seed": -3},
        {"methods": ["ols", "forward"], "interactions": ["twin:kind"], "folds": 4, "rule": "1se"},
        {"method": "ols", "columns": ["twin", "$x$"], "interactions": True, "test": "my table.csv"},
    ],
)
def test_the_command_reproduces_the_result(file, capsys, options):
    result = (shrinkage.fit if "method" in options else shrinkage.compare)(file, TARGET, **options)
    assert main([*shlex.split(command_for(result))[1:], "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == json.loads(json.dumps(result.to_dict()))


def test_the_call_reproduces_the_result_of_a_frame(compared, table):
    again = eval(command_for(compared), {"shrinkage": shrinkage, "table": table})
    assert {s.method: s.rmse for s in again.scores} == {s.method: s.rmse for s in compared.scores}


@pytest.mark.parametrize("name", ["my table.csv", "nowhere/r.html", "m.json"])
def test_a_bad_destination_is_refused_before_fitting(file, capsys, monkeypatch, name):
    monkeypatch.setattr(shrinkage, "fit", lambda *_, **__: pytest.fail("it began to fit"))
    assert main(["fit", file.name, "--target", TARGET, "--save", "m.json", "--report", name]) == 1
    assert capsys.readouterr().err.startswith("Error")


def test_a_failure_leaves_the_old_report(compared, tmp_path, monkeypatch):
    (old := tmp_path / "r.html").write_text("old")
    monkeypatch.setattr("shrinkage.report.page.render", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        compared.report(old)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_command_needs_neither_pyplot_nor_scikit_learn(file):
    arguments = ["fit", file.name, "--target", TARGET, "--method", "ols", "--report", "r.html"]
    script = (
        f"import sys; from shrinkage.cli import main; assert main({arguments}) == 0; "
        "assert not {'matplotlib.pyplot', 'sklearn'} & set(sys.modules)"
    )
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert "Glyph" not in ran.stderr
    assert "shrinkage fit 'my table.csv'" in words(file.with_name("r.html").read_text("utf-8"))


def test_four_thousand_columns_stay_under_three_megabytes(tmp_path):
    X = np.random.default_rng(0).normal(size=(4000, 30))
    table = {f"gene {j}": x for j, x in enumerate(X)} | {"y": X[:5].sum(axis=0)}
    shrinkage.fit(table, "y", "pls", folds=3).report(tmp_path / "r.html")
    assert (tmp_path / "r.html").stat().st_size < 3e6
