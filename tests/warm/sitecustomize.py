"""With this folder on PYTHONPATH, Python hands csi's programs to `server.py`, and stands in for them until they end.

Those are `csi`, Snakemake, its jobs, the workers, and whatever is started with `python -X warm`. The stand-in passes
signals on, and ends as its program did. Limits and mounts are not handed over.
"""

# Importing pathlib would slow every start.
# ruff: noqa: PTH109, PTH110, PTH208

import marshal
import os
import sys

PROGRAMS = {"csi", "csi.cli.step", "csi.workers"}
if "SLURM_JOB_ID" not in os.environ:  # Slurm signals a job's descendants, so Snakemake's must stay among them
    PROGRAMS.add("snakemake")


def is_inherited(number):
    return os.path.exists(f"/dev/fd/{number}") and os.get_inheritable(number)


def stand_in(command, first_on_path):
    import signal
    import socket
    from contextlib import suppress

    def pass_on(number, _):
        with suppress(ProcessLookupError):
            os.kill(fork, number)

    numbers = [number for number in map(int, os.listdir("/dev/fd")) if is_inherited(number)]
    path = sys.path if sys.flags.safe_path else [first_on_path, *sys.path]
    with socket.socket(socket.AF_UNIX) as server, server.makefile("rb") as replies:
        server.connect(os.environ["CSI_WARM_SOCKET"])
        socket.send_fds(server, [b"."], numbers)
        server.sendall(
            marshal.dumps([numbers, os.getcwd(), os.getpgrp(), dict(os.environ), sys.executable, path, command])
        )
        fork = marshal.load(replies)
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGUSR1:
            signal.signal(number, pass_on)
        ending = marshal.load(replies)
    if ending < 0:
        if -ending != signal.SIGKILL:
            signal.signal(-ending, signal.SIG_DFL)
        signal.raise_signal(-ending)
    os._exit(ending)


if os.environ.get("CSI_WARM_SOCKET"):
    words = sys.orig_argv[-len(sys.argv) :]
    option = sys.argv[0] if sys.argv[0] in ("-m", "-c") else None
    if "warm" in sys._xoptions or (option != "-c" and words[0].rpartition("/")[2] in PROGRAMS):
        try:
            stand_in([option, *words] if option else words, os.getcwd() if option else words[0].rpartition("/")[0])
        except Exception as error:  # Python would pass over it, and run the program a second time
            sys.exit(f"The warm server failed: {error!r}")
