import subprocess
import sys

import pytest
from typesetting import compiled

from csi.errors import CsiError
from csi.planning import places
from csi.report.frames import frame_of, read_frame, rows_of
from csi.report.grids import Block, Box, Grid
from csi.report.tables import Table, latex, read_table, write_table
from csi.storage.tables import write_csv


def boxes(*rows):
    return [[each if isinstance(each, Box) else Box(each) for each in row] for row in rows]


def everywhere(text):
    rows = boxes([text, Box(text, bold=True), ""], ["[first]", "", "*"], ["", "\\", "a | b"])
    subtables = [
        Grid(text, boxes([text, "b", "c"]), [Block(rows)], [text, "## no heading", "| no row |"], 2),
        Grid("none", [], [], ["why"]),
    ]
    return Table(text, frame_of([{"a": text}]), subtables)


def test_a_table_reads_back_as_it_was_written(made, hostile):
    write_table("t", everywhere(hostile))
    found = read_table("t")
    full, empty = found["subtables"]
    assert (found["title"], full["caption"]) == (hostile, hostile)
    rows = [[hostile, [hostile], ""], ["[first]", "", "*"], ["", "\\", "a | b"]]
    assert made.shown("t") == [dict(zip([hostile, "b", "c"], row, strict=True)) for row in rows]
    assert (full["notes"], full["labels"]) == ([hostile, "## no heading", "| no row |"], 2)
    assert (empty["caption"], empty["blocks"], empty["notes"]) == ("none", [], ["why"])
    assert made.rows("t") == [{"a": "'" + hostile}]


def test_a_table_from_a_later_release_is_refused(made):
    write_table("t", everywhere("text"))
    places.table("t")[-1].write_text('{"format": 3}')
    with pytest.raises(CsiError, match="Upgrade csi"):
        read_table("t")


def test_a_markdown_renderer_shows_text_as_text(made, hostile):
    renderer = pytest.importorskip("markdown_it").MarkdownIt().enable("table")
    write_table("t", everywhere(hostile))
    inline = [token.children for token in renderer.parse(made.text("t")) if token.type == "inline"]
    assert {child.type for children in inline for child in children} == {"text", "strong_open", "strong_close"}
    assert ["".join(child.content for child in children) for children in inline].count(hostile) == 6


def test_the_latex_compiles_with_any_text_and_any_length(tmp_path, hostile):
    letters = "".join(map(chr, [*range(1, 0x250), *range(0x2010, 0x2030)]))
    rows = [[letters[at : at + 5], "1"] for at in range(0, len(letters), 5)]
    long = Grid("All", boxes(["a", "b"]), [Block(boxes(*rows))])
    tables = everywhere(hostile + r" \input{missing}"), Table("Long", frame_of([]), [long])
    log = compiled(tmp_path, "\n".join(map(latex, tables)), "booktabs,graphicx")
    assert "Float too large" not in log


def test_no_float_is_empty():
    assert latex(everywhere("text")).count(r"\begin{table*}") == 1 and "why" in latex(everywhere("text"))


def test_a_frame_keeps_counts_whole_and_text_as_it_was(made):
    rows = [{"count": 3, "mean": 4.0, "ok": True, "name": "caf\udce9"}, {"name": "007"}, {"count": None, "name": ""}]
    write_table("t", Table("", frame_of(rows, ["absent"]), []))
    assert made.text("t", "csv") == "absent,count,mean,ok,name\n,3,4.0,True,caf%E9\n,,,,007\n,,,,\n"


def test_a_jobs_table_is_read_with_its_names_as_text(tmp_path):
    rows = [{"track": name, "work": name, "ap": 0.25, "first_rank": 4} for name in ("001", "NA", "=1+1", "", "1e3")]
    write_csv(tmp_path / "queries.csv", list(rows[0]), rows)
    assert rows_of(read_frame(tmp_path / "queries.csv")) == rows


def test_training_and_searching_do_not_load_pandas():
    modules = "csi.api, csi.cli.main, csi.cli.commands, csi.cli.project, csi.cli.step, csi.training.covers"
    program = f"import sys, {modules}, csi.singing.training; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
