import shutil
import subprocess

import pytest

from csi.errors import CsiError
from csi.planning import places
from csi.report.frames import frame_of
from csi.report.tables import Bold, Subtable, Table, latex, read_table, write_table


def everywhere(text):
    rows = [[text, Bold(text), ""], ["[first]", "", "*"], ["", "\\", "a | b"]]
    subtables = [
        Subtable(text, [text, "b", "c"], rows, [text, "## no heading", "| no row |"], 2),
        Subtable("none", [], [], ["why"]),
    ]
    return Table(text, frame_of([{"a": text}]), subtables)


def test_a_table_reads_back_as_it_was_written(made, hostile):
    write_table("t", everywhere(hostile))
    found = read_table("t")
    full, empty = found["subtables"]
    assert (found["title"], full["caption"], full["headings"]) == (hostile, hostile, [hostile, "b", "c"])
    assert full["rows"] == [[hostile, {"text": hostile}, ""], ["[first]", "", "*"], ["", "\\", "a | b"]]
    assert (full["notes"], full["labels"]) == ([hostile, "## no heading", "| no row |"], 2)
    assert (empty["caption"], empty["rows"], empty["notes"]) == ("none", [], ["why"])
    assert made.rows("t") == [{"a": "'" + hostile}]


def test_a_table_from_a_later_release_is_refused(made):
    write_table("t", everywhere("text"))
    places.table("t")[-1].write_text('{"format": 2}')
    with pytest.raises(CsiError, match="Upgrade csi"):
        read_table("t")


def test_a_markdown_renderer_shows_text_as_text(made, hostile):
    renderer = pytest.importorskip("markdown_it").MarkdownIt().enable("table")
    write_table("t", everywhere(hostile))
    inline = [token.children for token in renderer.parse(made.text("t")) if token.type == "inline"]
    assert {child.type for children in inline for child in children} == {"text", "strong_open", "strong_close"}
    assert ["".join(child.content for child in children) for children in inline].count(hostile) == 6


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_compiles_with_any_text_and_any_length(tmp_path, hostile):
    letters = "".join(map(chr, [*range(1, 0x250), *range(0x2010, 0x2030)]))
    rows = [[letters[at : at + 5], "1"] for at in range(0, len(letters), 5)]
    tables = everywhere(hostile + r" \input{missing}"), Table("Long", frame_of([]), [Subtable("All", ["a", "b"], rows)])
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "t.tex").write_text("\n".join([start, *map(latex, tables), r"\end{document}"]), encoding="utf-8")
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "t.tex"], cwd=tmp_path, capture_output=True)
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0, log
    assert "Float too large" not in log
