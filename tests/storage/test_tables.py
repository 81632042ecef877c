import csv
import io
import random

import pytest

from csi.storage.tables import stream_csv, unguarded, write_csv


def test_formulas_become_text_and_numbers_stay_numbers():
    stream = io.StringIO()
    stream_csv(stream, ["=a", "b"], [["=1+1", -0.5], {"=a": "@x", "b": "-3"}, ["-1+cmd", None], {"b": "'Round"}])
    assert stream.getvalue() == "'=a,b\n'=1+1,-0.5\n'@x,-3\n'-1+cmd,\n,'Round\n"


def test_any_text_comes_back_and_none_starts_a_formula(tmp_path):
    rng = random.Random(0)
    rows = [["".join(rng.choices("'=+-@\t\r\n \",aé", k=rng.randrange(6))) for _ in range(2)] for _ in range(2000)]
    write_csv(tmp_path / "t.csv", ["a", "b"], rows)
    with (tmp_path / "t.csv").open(encoding="utf-8", newline="") as file:
        stored = list(csv.reader(file))[1:]
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for row in stored for cell in row)
    assert [[unguarded(cell) for cell in row] for row in stored] == rows


def test_a_failed_write_keeps_the_old_table(tmp_path):
    write_csv(tmp_path / "t.csv", ["a"], [[1]])
    with pytest.raises(ZeroDivisionError):
        write_csv(tmp_path / "t.csv", ["a"], ([1 / n] for n in (1, 0)))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["a\n1\n"]
