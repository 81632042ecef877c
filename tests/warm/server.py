"""Runs the commands, jobs and workers that tests start, each in a fork of one process that has their libraries loaded.

Loading those takes several seconds, and a job on tiny data a fraction of one. csi itself is imported afresh in each
fork. `sitecustomize.py` is the client. The argument is the listening socket, and the server ends with its input.
"""

import atexit
import gc
import importlib
import marshal
import os
import runpy
import select
import signal
import socket
import sys
import tempfile
from contextlib import suppress

LIBRARIES = """
av faiss filelock h5py jinja2 matplotlib.backends.backend_agg matplotlib.backends.backend_pdf
matplotlib.backends.backend_svg matplotlib.figure mir_eval mutagen numba pandas pydantic.dataclasses requests
safetensors.torch scipy.signal scipy.stats smart_open snakemake.cli snakemake.workflow soundfile soxr torch
torch._dynamo torch.utils.tensorboard tqdm
"""
MOST_FILES = 16  # that a client has open


def load_libraries():
    for library in LIBRARIES.split():
        importlib.import_module(library)
    sys.modules["numba"].njit(lambda: 0)()  # its first use loads the compiler
    sys.modules["snakemake.cli"].get_argument_parser()  # which looks for the plugins
    gc.freeze()


def wait_for_a_client(listener):
    if sys.stdin in select.select([sys.stdin, listener], [], [])[0]:
        sys.exit()


def serve(listener):
    """Returns only in a fork, once for each client. A client learns how its fork ended, or takes it along."""
    forks = {}  # from a handle on each to its id and its client
    events = select.poll()
    for file in sys.stdin, listener:
        events.register(file, select.POLLIN)
    while True:
        (ready, _), *_ = events.poll()
        if ready == sys.stdin.fileno():
            sys.exit()
        if ready == listener.fileno():
            client, _ = listener.accept()
            if not (fork := os.fork()):
                listener.close()
                for handle, (_, other) in forks.items():
                    os.close(handle)
                    other.close()
                return client
            forks[handle := os.pidfd_open(fork)] = fork, client
            events.register(handle, select.POLLIN)
            events.register(client, select.POLLHUP)
        elif ready in forks:
            fork, client = forks.pop(ready)
            events.unregister(ready)
            os.close(ready)
            with client, suppress(KeyError, ConnectionError):  # it may have been killed
                ending = os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1])
                events.unregister(client)
                client.sendall(marshal.dumps(ending))
        else:
            events.unregister(ready)
            [fork] = (fork for fork, client in forks.values() if client.fileno() == ready)
            os.kill(fork, signal.SIGKILL)


def become(client):
    """Take over the client's files, folder, process group, environment and import path. Returns its command."""
    with client, client.makefile("rb") as stream:
        _, files, *_ = socket.recv_fds(client, 1, MOST_FILES)
        numbers, folder, group, environment, sys.executable, path, command = marshal.load(stream)
        client.sendall(marshal.dumps(os.getpid()))
    spare = max(numbers + files) + 1  # by way of which no file lands on one that is still to be moved
    for at, file in enumerate(files):
        os.dup2(file, spare + at)
        os.close(file)
    for at, number in enumerate(numbers):
        os.dup2(spare + at, number)
        os.close(spare + at)
    os.chdir(folder)
    with suppress(PermissionError):  # a group of another session cannot be joined
        os.setpgid(0, group)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[:], tempfile.tempdir = path, None
    sys.modules["numpy"].random.seed()  # forks would all draw the same numbers, and hide a missing seed
    sys.modules["torch"].seed()
    return command


def run(command):
    """As Python runs the words after its own options."""
    if command[0] == "-m":
        sys.argv = command[1:]
        runpy.run_module(command[1], run_name="__main__", alter_sys=True)
    elif command[0] == "-c":
        sys.argv = ["-c", *command[2:]]
        sys.modules["__main__"] = main = type(sys)("__main__")
        exec(command[1], vars(main))
    else:
        sys.argv = command
        runpy.run_path(command[0], run_name="__main__")


def leave():
    """Skip Python's teardown of the libraries, which would copy every page that the fork shares."""
    sys.stdout.flush()
    os._exit(status)


if __name__ == "__main__":
    status = 1
    atexit.register(leave)  # the first to be registered is the last to run
    listener = socket.socket(fileno=int(sys.argv[1]))
    wait_for_a_client(listener)  # many a run of a few tests has none
    load_libraries()
    try:
        run(become(serve(listener)))
        status = 0
    except SystemExit as ending:
        status = 1 if isinstance(ending.code, str) else ending.code or 0
        raise
