"""With this folder on PYTHONPATH, Python hands Snakemake and its steps to `server.py`, and waits for their status."""

import json
import os
import socket
import sys

if sys.orig_argv[1:3] in (["-m", "snakemake"], ["-m", "csi.cli.step"]):
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(os.environ["CSI_WARM_SOCKET"])
        socket.send_fds(server, [b"."], [0, 1, 2])
        server.sendall(json.dumps([os.getcwd(), dict(os.environ), sys.orig_argv[2:]]).encode())  # noqa: PTH109
        server.shutdown(socket.SHUT_WR)
        os._exit(int(server.recv(16) or 1))
