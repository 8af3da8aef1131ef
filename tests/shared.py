"""Public data sets and R's answers, which live beside the checkout in ../shared."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def shared_file(name):
    path = SHARED / name
    if not path.exists():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"needs ../shared/{name}, which is not part of the repository")
    return path


def reference(name):
    """A reference file, with the design (a frame, dummies coded as in R) and target it used."""
    answers = json.loads(shared_file(f"reference/{name}.json").read_text())
    table = pd.read_csv(shared_file(answers["data_file"]), keep_default_na=False, na_values="NA")
    if answers["rows"]["zero_based_index"] is not None:
        table = table.iloc[answers["rows"]["zero_based_index"]]
    dummies = {
        f"{term}{level}": table[term].astype(str).str.strip() == str(level).strip()
        for term, coding in answers["dummy_coding"].items()
        for level in coding["levels"]
    }
    design = table.assign(**dummies)[answers["columns"]].astype(float)
    return answers, design, np.asarray(table[answers["target"]], dtype=float)
