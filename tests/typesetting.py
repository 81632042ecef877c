"""pdflatex, for tests of tables."""

import os
import shutil
import subprocess

import pytest


def compiled(folder, body, packages):
    """The log of a document with margins of an inch, which must compile."""
    if not shutil.which("pdflatex"):
        give_up = pytest.fail if os.environ.get("CSI_REQUIRE_LATEX") else pytest.skip
        give_up("pdflatex is not on PATH. On Debian, `make latex` installs it.")
    start = rf"\documentclass{{article}}\usepackage[margin=1in]{{geometry}}\usepackage{{{packages}}}\begin{{document}}"
    (folder / "paper.tex").write_text("\n".join([start, body, r"\end{document}"]), encoding="utf-8")
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper.tex"], cwd=folder, capture_output=True)
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0, log
    return log
