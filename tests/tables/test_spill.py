"""A long text file is parsed once, on several threads, and encodes as a short one does."""

import errno
import threading

import numpy as np
import pyarrow as pa
import pytest

from shrinkage.errors import InputError
from shrinkage.tables import Encoder, Options, open_table, profile_table, spill
from shrinkage.tables.formats import records, text
from shrinkage.tables.remembering import RememberingTable
from tests.tables.samples import as_csv, houses, rows_of, saved

HOUSES = houses(200)
HOUSES["price"][50:90] = [None] * 40
HOUSES["street"] = [f"{n % 23:03}" for n in range(200)]


@pytest.fixture
def parsed(monkeypatch):
    """The thread that parsed each block."""
    threads, parse = [], records.parse

    def noted(*arguments):
        threads.append(threading.current_thread())
        return parse(*arguments)

    monkeypatch.setattr(records, "parse", noted)
    monkeypatch.setattr(text, "BLOCK_BYTES", 700)
    monkeypatch.setattr("shrinkage.threads.thread_count", lambda *_: 3)
    return threads


def encoded(schema, table):
    def arrays(run):
        return [np.column_stack([e.rows, e.keys, e.y, e.X]) for e in Encoder(schema).batches(run)]

    return np.vstack(table.reduce(arrays, list.__add__))


def parses_again(path, parsed, limit=5000, **given):
    options = Options(target="price", **given)
    table = RememberingTable(open_table(path), options, limit)
    schema = profile_table(table, options).schema
    assert threading.current_thread() not in parsed
    parsed.clear()
    found, again = encoded(schema, table.settled(schema)), bool(parsed)
    np.testing.assert_array_equal(found, encoded(schema, open_table(path)))
    assert len(found) == 160
    return again


@pytest.mark.parametrize("limit", [0, 5000, 10**6])
@pytest.mark.parametrize(
    ("spelling", "options"),
    [
        ({}, {}),
        ({"tax": "${:,}".format, "sold": "{:%m/%d/%Y}".format}, {"time": "sold"}),
        ({"area": lambda a: str(a).replace(".", ",")}, {"groups": "street"}),
        ({"tax": lambda n: str(max(n, 0))}, {"categorical": "street", "missing": "0"}),
    ],
)
def test_later_passes_parse_nothing(spelling, options, limit, parsed, tmp_path):
    assert not parses_again(saved(tmp_path, as_csv(HOUSES, **spelling)), parsed, limit, **options)


def test_numbers_that_turn_out_to_be_levels_are_parsed_again(parsed, tmp_path):
    late = HOUSES | {"kind": ["1.50", "2.0"] * 15 + ["one", "two"] * 85}
    assert parses_again(saved(tmp_path, as_csv(late)), parsed)


@pytest.mark.parametrize(
    "row",
    [
        "1.5,2.5,a",
        "1.5,NA,a",
        "1.5, n/a ,a",
        '1.5,"1,234.5",a',
        "1.5,1.234,a",
        "1.5,-999,a",
        "1.5,1e308,a",
        "1.5,3000000000.5,a",
        "1.5,0.1234567890123,a",
        "1.5,inf,a",
        "1.5,+nan,a",
        "1.5,0x10,a",
        "1.5,tall,a",
        ",tall,a",
        "NA,NA,",
        ",,",
        "1.5,2.5",
    ],
)
def test_typed_blocks_read_as_text_does(row, parsed, tmp_path, monkeypatch):
    lines = [f"{n % 17}.25,{n}.5,{'ab'[n % 2]}" for n in range(1500)]
    path = saved(tmp_path, "\n".join(["y,x,kind", *lines[:1400], row, *lines[1400:]]))
    options, parse, types = Options(target="y"), records.parse, set()

    def noted(*arguments):
        columns = parse(*arguments)
        types.add(columns[1].type)
        return columns

    def outcome(table, settle):
        try:
            profile = profile_table(table, options)
        except InputError as error:
            return str(error)
        rows = encoded(profile.schema, settle(profile.schema)).tolist()
        return profile.schema, profile.notices, profile.rows, rows

    monkeypatch.setattr(records, "parse", noted)
    plain, table = open_table(path), RememberingTable(open_table(path), options, 0)
    assert outcome(table, table.settled) == outcome(plain, lambda _: plain)
    assert pa.float64() in types


def test_a_full_disk_only_costs_time(parsed, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(pa.ipc, "new_stream", fail)
    assert parses_again(saved(tmp_path, as_csv(HOUSES)), parsed)


def test_a_temporary_folder_in_memory_is_not_used(parsed, tmp_path, monkeypatch):
    class Mount:
        mountpoint, fstype = "/", "tmpfs"

    monkeypatch.setattr("psutil.disk_partitions", lambda **_: [Mount])
    with pytest.raises(OSError, match="disk"):
        spill._folder_on_disk()
    assert parses_again(saved(tmp_path, as_csv(HOUSES)), parsed)


def test_the_first_fault_is_the_one_reported_and_no_thread_stays(parsed, tmp_path):
    lines = ["y,x", *["1,2"] * 1000, "3", *["1,2"] * 200, '4,"open']
    with pytest.raises(InputError, match="Row 1,002 "):
        rows_of(saved(tmp_path, "\n".join(lines)))
    assert not any(thread.is_alive() for thread in parsed)
