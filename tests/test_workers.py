import itertools
import os
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from csi.errors import CsiError, UnusableAudio
from csi.workers import AHEAD, Job, isolated


@pytest.fixture(autouse=True)
def real_workers(monkeypatch):
    """Not stand-ins for forks of the warm server, since how workers start and end is what is tested."""
    monkeypatch.delenv("CSI_WARM_SOCKET")


def job(function, *arguments, timeout=60, libraries=()):
    return Job("a.mp3", function, arguments, timeout, libraries)


def test_results_keep_their_order_and_jobs_are_taken_lazily():
    numbers = itertools.count()
    jobs = itertools.chain([job(time.sleep, 0.3)], (job(str, number) for number in numbers))
    results = isolated(jobs, 2)
    assert list(itertools.islice(results, 51)) == [None, *map(str, range(50))]
    results.close()
    assert next(numbers) <= 50 + 2 * AHEAD


def test_jobs_start_before_a_result_is_asked_for_and_end_if_none_ever_is(tmp_path):
    note = tmp_path / "pid"
    code = f"import os, time; os.symlink(str(os.getpid()), {str(note)!r}); time.sleep(600)"
    with closing(isolated([job(exec, code, timeout=600)], 1)):
        for _ in range(600):
            if not note.is_symlink():
                time.sleep(0.1)
    with pytest.raises(ProcessLookupError):
        os.kill(int(note.readlink().name), 0)


def test_one_worker_of_one_thread_serves_all_and_then_ends(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    first, threads, last = isolated([job(os.getpid), job(os.getenv, "OMP_NUM_THREADS"), job(os.getpid)], 1)
    assert (first, threads) == (last, "1")
    with pytest.raises(ProcessLookupError):
        os.kill(first, 0)


def test_a_crash_or_a_hang_costs_one_track(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # for a core dump
    jobs = [job(signal.raise_signal, signal.SIGSEGV), job(str, 1), job(time.sleep, 60, timeout=0.2), job(str, 2)]
    crashed, one, hung, two = isolated(jobs, 1)
    assert (one, two, type(crashed), type(hung)) == ("1", "2", UnusableAudio, UnusableAudio)
    assert "SIGSEGV" in str(crashed)
    assert "hung" in str(hung)


def test_a_worker_killed_once_costs_nothing(tmp_path):
    flag = str(tmp_path / "killed")
    once = f"import os\nif not os.path.exists({flag!r}): os.mkdir({flag!r}); os.kill(os.getpid(), 9)"
    assert list(isolated([job(exec, once), job(str, 1)], 1)) == [None, "1"]


@pytest.mark.parametrize(
    ("failing", "kind", "text"),
    [
        (job(signal.raise_signal, signal.SIGKILL), CsiError, "more memory"),
        (job(exec, "raise MemoryError"), MemoryError, "a.mp3"),
        (job(exec, "raise PermissionError"), PermissionError, "a.mp3"),
        (job(str, libraries=["not_installed"]), ModuleNotFoundError, "not_installed"),
    ],
)
def test_faults_of_the_machine_are_raised(failing, kind, text):
    with pytest.raises(kind, match=text):
        list(isolated([failing, job(time.sleep, 600, timeout=600)], 2))


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a worker first finishes its track")
def test_a_busy_worker_dies_with_its_parent():
    script = """
from csi.workers import Job, isolated
busy = "import os, sys, time; print(os.getpid(), file=sys.stderr, flush=True); time.sleep(60)"
list(isolated([Job("", exec, (busy,), 60)], 1))
"""
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE) as parent:
        assert Path("/proc", str(int(parent.stderr.readline()))).exists()
        parent.kill()
        parent.communicate(timeout=20)  # the pipe closes only when the worker has gone too
