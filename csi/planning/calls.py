"""Calling a job's function, in a process of its own or not. It loads nothing that a bare GPU node lacks."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from csi.planning.checksums import record_checksum
from csi.planning.cluster.cards import workers_on


@contextmanager
def logged_to(file: Path) -> Iterator[None]:
    log, handler = logging.getLogger("csi"), logging.FileHandler(file, encoding="utf-8", errors="backslashreplace")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.setLevel(level)
        log.removeHandler(handler)
        handler.close()


def call(
    function: Callable[..., object], arguments: dict[str, Any], outputs: Iterable[Path], workers_device: str | None
) -> None:
    with workers_on(workers_device):
        function(**arguments)
    for output in outputs:
        record_checksum(output)
