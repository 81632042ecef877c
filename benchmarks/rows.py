"""What every comparison prints: JSON, whose `rows` become the table of `make bench`."""

import argparse
import json
import os
import subprocess
import time


def arguments(docstring, **defaults):
    """A parser with an option for each default."""
    parser = argparse.ArgumentParser(description=docstring, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, default in defaults.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=type(default), default=default, help=f"{default}")
    return parser


def row(work, baseline, ratio, least=None, most=None, condition="", holds=True):
    """`ratio` is a speed-up with a target of `least`, or a cost with a limit of `most`. `condition` says what held."""
    return {
        "work": work,
        "baseline": baseline,
        "ratio": round(float(ratio), 2),
        "target": f"at least {least}" if least else f"at most {most}",
        "condition": condition,
        "met": bool(holds and (ratio >= least if least else ratio <= most)),
    }


def report(rows, **details):
    print(json.dumps({"rows": rows, **details}, indent=1))


def stopwatch(function, *given):
    """The result, and its wall-clock seconds."""
    begun = time.perf_counter()
    return function(*given), time.perf_counter() - begun


def timed(*command, folder=None):
    """A command's wall-clock and CPU seconds, the latter with its workers', and its peak megabytes."""
    begun = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, cwd=folder) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"This failed: {' '.join(map(str, command))}")
    return time.perf_counter() - begun, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1.024e-3
