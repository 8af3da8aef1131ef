"""show, score, export and predict --explain, on a file of each format."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import shrinkage
from shrinkage.cli import main
from tests.export import databases
from tests.export.models import FORMAT_1, fitted, new_sales
from tests.workflow.houses import houses

pytestmark = pytest.mark.filterwarnings("ignore::shrinkage.ShrinkageWarning")
NEW = houses(40, seed=1)


@pytest.fixture(params=["format 1", "additive"])
def run(request, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    NEW.to_csv("new.csv", index=False)
    if request.param == "format 1":
        shutil.copy(FORMAT_1, "m.json")
    else:
        shrinkage.fit(houses(), "price", "additive", log_target=True, folds=2).save("m.json")
    return lambda line: (main(line.split()), *capsys.readouterr())


def test_show(run):
    code, out, _ = run("show m.json --report r.html")
    assert (code, out) == (0, f"{shrinkage.load('m.json').summary()}\n")
    assert f"{shrinkage.load('m.json').record.rows} rows" in Path("r.html").read_text()
    assert json.loads(run("show m.json --json")[1])["target"] == "price"


def test_score(run):
    code, out, _ = run("score m.json new.csv --interval 0.5")
    assert code == 0
    assert "the 50% prediction intervals" in out
    errors = NEW.price - shrinkage.load("m.json").predict(NEW)
    result = json.loads(run("score m.json new.csv --json")[1])
    assert result["errors"]["mae"] == pytest.approx(errors.abs().mean())


def test_export(run):
    code, out, _ = run("export m.json --sql duckdb --table houses --keep town --effects e.csv")
    result, model = databases.run("duckdb", out, NEW, "houses"), shrinkage.load("m.json")
    assert (code, list(result)) == (0, ["prediction", "town"])
    assert_allclose(result.prediction, model.predict(NEW))
    assert pd.read_csv("e.csv").name.tolist() == model.to_frame().name.tolist()
    assert run("export m.json --effects -")[1] == Path("e.csv").read_text()
    assert run("export m.json --sql sqlite -o q.sql")[:2] == (0, "")
    assert Path("q.sql").read_text() == model.to_sql() + "\n"


def test_mistakes_leave_the_model_alone(run):
    before = Path("m.json").read_bytes()
    for line, words in [
        ("export m.json", "--sql"),
        ("export m.json --sql excel", "duckdb"),
        ("export m.json --sql sqlite --effects -", "one place"),
        ("export m.json --sql sqlite -o m.json", "never overwritten"),
        ("export m.json --effects m.json", "never overwritten"),
        ("show m.json --report m.json", "never overwritten"),
        ("show new.csv", "not a model file"),
        ("score m.json new.csv --interval 90", "between 0 and 1"),
    ]:
        code, _, err = run(line)
        assert code == 1
        assert words in err
    assert Path("m.json").read_bytes() == before


def test_predict_explains(run):
    written = pd.read_csv(io.StringIO(run("predict m.json new.csv --explain --interval 0.9")[1]))
    parts = written.loc[:, "base":]
    assert "effect_area" in parts
    assert_allclose(np.exp(parts.sum(axis=1)), written.prediction)


def test_each_class_is_explained_in_columns_of_its_own(tmp_path):
    model, new = fitted("three classes"), new_sales()
    model.write_predictions(new, tmp_path / "out.parquet", explain=True)
    written = pd.read_parquet(tmp_path / "out.parquet")
    assert_allclose(written["effect_age [low]"], model.explain(new)["age"].xs("low", level="class"))
