"""One job of the workflow: `python -m csi.cli.step CALL [LOG]`.

CALL is JSON, with the `function` and its `arguments`; see `csi.planning.cluster.rules.call_of`. The `private` arguments
are named parts of the config, which comes from the environment since it may hold passwords.
"""

import json
import os
import sys
import typing
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from csi.cli.exits import run_and_exit
from csi.planning.calls import call, logged_to
from csi.planning.cluster.cards import show_only, take_card
from csi.planning.cluster.locking import join_run
from csi.planning.schema import CONFIG_VARIABLE, Config
from csi.settings import from_plain, imported
from csi.workers import ONE_THREAD


def placed(device: str | None, cards: int | None, threads: int | None) -> str | None:
    """Take a card or leave them all, where the run shares them. It must come before CUDA starts."""
    if cards and device:
        os.environ.update(dict.fromkeys(ONE_THREAD, str(threads)))  # Snakemake sets those that it reserved
        return take_card(device)
    if cards == 0:
        show_only(None)
        return device and "cpu"
    return device


def run_step(given: dict[str, Any]) -> None:
    arguments, workers_device = given["arguments"], given.get("workers_device")
    device = placed(workers_device or arguments.get("device"), given.get("cards"), arguments.get("threads"))
    if "device" in arguments:
        arguments["device"] = device
    function = imported(given["function"])
    kinds = typing.get_type_hints(function)
    arguments = {key: from_plain(kinds.get(key, Any), value) for key, value in arguments.items()}
    if CONFIG_VARIABLE in os.environ:
        shared = json.loads(os.environ[CONFIG_VARIABLE])
        sys.path.append(shared["folder"])  # for a user's own encoder
        for key, name in given.get("private", {}).items():
            arguments[key] = from_plain(Config, shared["config"]).private_parts[name]
    call(function, arguments, map(Path, given.get("outputs", ())), workers_device and device)


def main() -> None:
    given, *log = sys.argv[1:]
    join_run()
    with logged_to(Path(log[0])) if log else nullcontext():
        run_and_exit(lambda: run_step(json.loads(given)))


if __name__ == "__main__":
    main()
