"""One rule finds the separator of every table of numbers."""

import pytest

from csi.evaluation.outside.arrays import read_array
from csi.storage.delimited import named_rows, number_rows

ROWS = [["0", "1", "60.5"], ["1.25", "2.5", "62"]]
FORMS = [(separator, ".") for separator in (",", ", ")] + [
    (separator, point) for separator in (";", "\t", " \t ", "|", " ", "   ") for point in ".,"
]


def saved(path, rows, separator, point):
    lines = (separator.join(cell.replace(".", point) for cell in row) for row in rows)
    path.write_text("\n\n".join(lines))
    return path


@pytest.mark.parametrize(("separator", "point"), FORMS)
def test_a_name_may_hold_the_other_separators(tmp_path, separator, point):
    name = "a;b|c,d".replace(separator.strip() or " ", "_")
    file = saved(tmp_path / "t", [["My results"], *([name, *row] for row in ROWS)], separator, point)
    array = read_array(file)
    assert (array.values.tolist(), array.rows) == ([[0, 1, 60.5], [1.25, 2.5, 62]], [name] * 2)
    assert [(row.line, row.cells[1:]) for row in number_rows(file)][1:] == [(3, ROWS[0]), (5, ROWS[1])]


@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
def test_a_number_in_a_lyric_parts_no_cells(tmp_path, separator):
    rows = [[*row, "verse 2"] for row in ROWS]
    assert [row.cells for row in number_rows(saved(tmp_path / "t", rows, separator, "."))] == rows


def test_a_code_fence_is_no_row(tmp_path):
    (table := tmp_path / "t").write_text("```csv\r\na,b\r\n1,```\r\n```\r\n")
    assert list(named_rows(table, [{"a"}])) == [(3, {"a": "1", "b": "```"})]
