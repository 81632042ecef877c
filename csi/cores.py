"""How many cores embedding and matching may use: all that the process has, unless a workflow's job was given fewer."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_limit: ContextVar[int | None] = ContextVar("limit", default=None)


def cores() -> int:
    present = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(present, _limit.get() or present)


@contextmanager
def limited_to(threads: int) -> Iterator[None]:
    token = _limit.set(threads)
    try:
        yield
    finally:
        _limit.reset(token)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For many small products. NumPy's other threads would gain nothing, and spin on cores that others need."""
    try:
        from threadpoolctl import threadpool_limits
    except ImportError:  # on a bare node, where a model is finished
        yield
    else:
        with threadpool_limits(1, "blas"):
            yield
