"""A name has one meaning."""

import re
from collections import Counter
from pathlib import Path

import shrinkage


def test_no_two_classes_share_a_name():
    files = Path(shrinkage.__file__).parent.rglob("*.py")
    source = "\n".join(file.read_text(encoding="utf-8") for file in files)
    counts = Counter(re.findall(r"^class (\w+)", source, re.M))
    assert counts["Path"] == 1
    assert [name for name, count in counts.items() if count > 1] == []
