import threading
from types import SimpleNamespace

import pytest
from snakemake.scheduling.job_scheduler import JobScheduler

from csi.planning.cluster.patch import mend_scheduler


@pytest.fixture
def scheduler(monkeypatch):
    for name in "_schedule_reevalutation", "exit_gracefully":
        monkeypatch.setattr(JobScheduler, name, getattr(JobScheduler, name))  # it must exist, and is put back
    mend_scheduler()
    return SimpleNamespace(_open_jobs=threading.Semaphore(0), _lock=threading.Lock(), _user_kill=None)


def test_many_finished_jobs_leave_one_timer_and_it_can_be_set_again(scheduler, monkeypatch):
    timers = []
    monkeypatch.setattr(threading, "Timer", lambda *given: SimpleNamespace(start=lambda: timers.append(given)))
    for _ in range(50):
        JobScheduler._schedule_reevalutation(scheduler, 1)
    [(_, wake, arguments)] = timers
    wake(*arguments)
    JobScheduler._schedule_reevalutation(scheduler, 1)
    assert scheduler._open_jobs.acquire(blocking=False) and len(timers) == 2


def test_a_signal_that_comes_within_the_schedulers_lock_stops_it(scheduler):
    with scheduler._lock:
        handler = threading.Thread(target=JobScheduler.exit_gracefully, args=[scheduler], daemon=True)
        handler.start()
        handler.join(30)
        assert not handler.is_alive()
    assert scheduler._open_jobs.acquire(timeout=30) and scheduler._user_kill == "graceful"
