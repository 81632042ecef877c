"""Runs Snakemake and its steps for the tests, each in a fork of one process that has their libraries imported.

Importing those takes several seconds, and a step on tiny data a fraction of one. csi itself is imported afresh in
each fork. `sitecustomize.py` is the client. Standard input is the listening socket.
"""

import atexit
import gc
import importlib
import json
import os
import runpy
import signal
import socket
import sys

LIBRARIES = ["snakemake.cli", "torch", "torch._dynamo", "torch.utils.tensorboard", "safetensors.torch", "faiss", "h5py"]
LIBRARIES += ["scipy.signal", "scipy.stats", "filelock", "tqdm", "matplotlib.figure", "jinja2", "pydantic.dataclasses"]
LIBRARIES += ["snakemake.workflow"]


def next_client():
    """Returns only in a fork, once for each client. The fork's parent sends the client its exit status."""
    listener = socket.socket(fileno=os.dup(0))
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the kernel then reaps the forks
    while True:
        connection, _ = listener.accept()
        if os.fork() == 0:
            break
        connection.close()
    listener.close()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    job = os.fork()
    if job == 0:
        return connection
    _, ending = os.waitpid(job, 0)
    connection.sendall(str(os.waitstatus_to_exitcode(ending)).encode())
    os._exit(0)


def become(connection):
    """Take over the client's streams, folder, environment and command."""
    with connection, connection.makefile() as request:
        _, streams, *_ = socket.recv_fds(connection, 1, 3)
        folder, environment, command = json.load(request)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[0], sys.argv = folder, command
    sys.modules["numpy"].random.seed()  # forks would all draw the same numbers, and hide a missing seed
    sys.modules["torch"].seed()


def leave():
    """Skip Python's teardown of the libraries, which would copy every page that the fork shares."""
    sys.stdout.flush()
    os._exit(status)


if __name__ == "__main__":
    status = 1
    atexit.register(leave)  # the first to be registered is the last to run
    for library in LIBRARIES:
        importlib.import_module(library)
    gc.freeze()
    become(next_client())
    try:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        status = 0
    except SystemExit as ending:
        status = 1 if isinstance(ending.code, str) else ending.code or 0
        raise
