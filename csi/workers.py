"""Work on tracks in processes of one thread each, so that a crash or a hang costs one track.

Workers are fresh interpreters. Unlike those of `multiprocessing`, they neither inherit the caller's threads nor run
its main module again, so any script or notebook can start them.
"""

import ctypes
import importlib
import logging
import os
import signal
import subprocess
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from logging.handlers import QueueHandler
from multiprocessing.connection import Connection, Pipe
from queue import SimpleQueue
from typing import Any, NamedTuple

from csi.errors import CsiError, UnusableAudio

AHEAD = 16  # jobs taken for each worker, so that one long track does not idle the rest
CRASHES = (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGFPE)  # other signals are not the track's doing
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"], "1")
PR_SET_PDEATHSIG = 1


class Job(NamedTuple):
    name: str
    function: Callable[..., Any]  # importable by its name
    arguments: tuple[Any, ...]
    timeout: float  # seconds
    libraries: Sequence[str] = ()  # imported first, so that a slow or broken install is not blamed on a track


def ahead(
    threads: ThreadPoolExecutor, function: Callable[[Any], Any], items: Iterable[Any], most: int
) -> Iterator[Any]:
    """As `threads.map`, but it takes only `most` items more than it has given results."""
    futures = (threads.submit(function, item) for item in items)
    pending = deque(islice(futures, most))

    def results() -> Iterator[Any]:
        for future in futures:
            pending.append(future)
            yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    return results()


def isolated(jobs: Iterable[Job], workers: int) -> Generator[Any, None, None]:
    """Each job's result or its `UnusableAudio`, in order. Any other error is raised. The first jobs start at once."""

    def running() -> Generator[Any, None, None]:
        pool, threads = Pool(), ThreadPoolExecutor(workers)
        try:
            results = ahead(threads, pool.run, jobs, AHEAD * workers - 1)
            yield  # from here on, closing the generator ends the workers
            yield from results
        finally:
            pool.close()
            threads.shutdown(cancel_futures=True)

    next(started := running())
    return started


class Pool:
    """A worker for each thread that asks, started when first needed."""

    def __init__(self) -> None:
        self._workers: dict[int, tuple[subprocess.Popen[bytes], Connection]] = {}
        self._lock = threading.Lock()
        self._closed = False

    def _worker(self) -> tuple[subprocess.Popen[bytes], Connection]:
        thread = threading.get_ident()
        with self._lock:
            if self._closed:
                raise InterruptedError
            if thread not in self._workers:
                ours, theirs = Pipe()
                with theirs:
                    process = subprocess.Popen(
                        [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                        env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                        pass_fds=[theirs.fileno()],
                        stdin=subprocess.DEVNULL,
                        stdout=subprocess.DEVNULL,
                    )
                self._workers[thread] = process, ours
            return self._workers[thread]

    def run(self, job: Job) -> Any:
        """A job gets a second, fresh worker, since the first may have died of something else."""
        for _ in range(2):
            process, connection = self._worker()
            started = hung = False
            try:
                connection.send(job)
                reply = connection.recv()  # None, or the error from importing the job's libraries
                if started := reply is None:
                    hung = not connection.poll(job.timeout)
                    reply, records = (None, []) if hung else connection.recv()
                    for record in records:
                        if (log := logging.getLogger(record.name)).isEnabledFor(record.levelno):
                            log.handle(record)
            except (EOFError, OSError):
                with suppress(subprocess.TimeoutExpired):
                    process.wait(5)  # for its own exit status
            else:
                if isinstance(reply, Exception) and not isinstance(reply, UnusableAudio):
                    raise reply
                if not hung:
                    return reply
            process.kill()
            status = process.wait()
            connection.close()
            with self._lock:
                del self._workers[threading.get_ident()]
        if hung:
            return UnusableAudio(f"the decoder hung: no result in {job.timeout:.0f} s")
        if started and -status in CRASHES:
            return UnusableAudio(f"the decoder crashed ({signal.Signals(-status).name})")
        mend = "Allow more memory or fewer cores" if status == -signal.SIGKILL else "Check the installation"
        raise CsiError(f"Two workers in turn ended with status {status} on {job.name}. {mend}, and run again.")

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for process, _ in self._workers.values():
                process.kill()
                process.wait()


def _serve(connection: Connection) -> None:
    """Answer each job with None once its libraries have loaded, then with its result or its error, and its warnings."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C ends
    if sys.platform == "linux":  # elsewhere an orphan ends with its track, on finding the connection closed
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    logged = SimpleQueue[logging.LogRecord]()
    logging.getLogger("csi").addHandler(QueueHandler(logged))
    with suppress(EOFError, ConnectionError):
        while True:
            job, started = connection.recv(), False
            try:
                for library in job.libraries:
                    importlib.import_module(library)
                connection.send(None)
                started = True
                reply = job.function(*job.arguments)
            except Exception as error:
                if not isinstance(error, CsiError):
                    error.add_note(f"In the worker, on {job.name}:\n{traceback.format_exc()}")
                reply = error.with_traceback(None)  # its frames hold the track's samples
            connection.send((reply, [logged.get() for _ in range(logged.qsize())]) if started else reply)


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
