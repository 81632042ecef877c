"""Runs a command of `csi` in the test's own process."""

import contextlib
import io
import json
import logging
import pkgutil
import sys
import tomllib
from pathlib import Path
from unittest import mock

PYPROJECT = Path(__file__).parents[1] / "pyproject.toml"


def command(line, status=0):
    """What `csi LINE` prints. It runs in this process, since importing PyTorch takes seconds."""
    main = pkgutil.resolve_name(tomllib.loads(PYPROJECT.read_text())["project"]["scripts"]["csi"])
    printed, logger = io.StringIO(), logging.getLogger("csi")
    level = logger.level
    with (
        mock.patch.multiple(sys, argv=["csi", *line.split()], path=list(sys.path), stdout=printed),
        mock.patch.multiple(logger, handlers=[], propagate=True),
        contextlib.chdir("."),
    ):
        try:
            code = main()
        except SystemExit as ending:
            code = ending.code
        finally:
            logger.setLevel(level)
    assert (code or 0) == status, f"csi {line}"
    return printed.getvalue()


def as_json(line):
    return json.loads(command(f"{line} --json"))
