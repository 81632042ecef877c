import shutil
import subprocess

import pytest

from csi.report.tables import Best, Block, Table, latex, read_table, write_table


def everywhere(text):
    rows = [[text, Best(text), ""], ["[first]", "", "*"], ["", "\\", "a | b"]]
    blocks = [
        Block(text, [text, "b", "c"], rows, [text, "## no heading", "| no row |"], 2),
        Block("none", [], [], ["why"]),
    ]
    return Table(text, ["a"], [{"a": text}], blocks)


def test_a_table_reads_back_as_it_was_written(made, hostile):
    write_table("t", everywhere(hostile))
    found = read_table("t")
    assert (found.title, found.blocks) == (hostile, everywhere(hostile).blocks)
    assert [isinstance(cell, Best) for cell in found.blocks[0].rows[0]] == [False, True, False]
    assert made.rows("t") == [{"a": "'" + hostile}]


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
    tables = everywhere(hostile + r" \input{missing}"), Table("Long", [], [], [Block("All", ["a", "b"], rows)])
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "t.tex").write_text("\n".join([start, *map(latex, tables), r"\end{document}"]), encoding="utf-8")
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "t.tex"], cwd=tmp_path, capture_output=True)
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0, log
    assert "Float too large" not in log
