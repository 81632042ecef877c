"""One job of the workflow: `python -m csi.cli.step NAME ARGUMENTS [LOG]`, with the arguments as JSON.

A step's function takes those that it has a parameter for. A `Config` or `Download` comes from the environment,
as does the `Source` that `source` names, since they may hold passwords.
"""

import json
import logging
import os
import sys
import typing
from dataclasses import fields
from pathlib import Path

from csi.cli.exits import run_and_exit
from csi.planning.cluster.cards import show_only, take_card
from csi.planning.cluster.locking import join_run
from csi.planning.cluster.seals import seal
from csi.planning.schema import CONFIG_VARIABLE, Config
from csi.settings import Download, Source, from_plain, imported
from csi.workers import ONE_THREAD

STEPS = {
    "manifest": "csi.corpus.sources:list_tracks",
    "download": "csi.corpus.downloading.download:download",
    "render": "csi.corpus.rendering:render",
    "inventory": "csi.corpus.inventory:take_inventory",
    "extract": "csi.features.extract:extract",
    "collect": "csi.features.collect:collect",
    "leaks": "csi.evaluation.leaks:find_leaks",
    "clusters": "csi.features.clusters:fit_clusters",
    "notes": "csi.features.sketching:prepare_notes",
    "train": "csi.training.covers:train",
    "embed": "csi.evaluation.embedding:embed_part",
    "score": "csi.evaluation.scores:score_part",
    "score_outside": "csi.evaluation.outside:score_outside",
    "excerpts": "csi.evaluation.excerpts:score_excerpts",
    "scores": "csi.report.scores:write_scores",
    "differences": "csi.report.differences:write_differences",
    "chart": "csi.report.overview:write_chart",
    "excerpt_table": "csi.report.excerpts:write_excerpts",
    "datasets": "csi.report.datasets:write_dataset_tables",
    "study": "csi.report.studies:write_study",
    "figure": "csi.report.projection:write_figure",
    "audit": "csi.report.audit:write_audit",
    "singing_download": "csi.singing.preparation:obtain",
    "singing_midi": "csi.corpus.sources.singing.midi:fetch_files",
    "singing_speech": "csi.singing.preparation:fetch_voices",
    "singing_encoder": "csi.singing.pretrained:fetch_encoder",
    "singing_prepare": "csi.singing.preparation:prepare",
    "singing_train": "csi.singing.training:train",
    "singing_score": "csi.singing.scoring:score_clips",
    "singing_table": "csi.report.singing_tables:write_singing",
    "singing_study": "csi.report.singing_tables:write_study",
    "singing_figure": "csi.report.singing_figure:write_figure",
    "page": "csi.report.page:write_page",
}


def placed(arguments: dict) -> dict:
    """Take a card or leave them all, where the run shares them. It must come before CUDA starts."""
    key = "device" if "device" in arguments else "workers_device"
    if arguments.get("cards"):
        os.environ.update(dict.fromkeys(ONE_THREAD, str(arguments["threads"])))  # Snakemake sets those it reserved
        return arguments | {key: take_card(arguments[key])}
    if arguments.get("cards") == 0:
        show_only(None)
        return arguments | {key: arguments.get(key) and "cpu"}
    return arguments


def direct_workers(device: str) -> None:
    """Workers take the first GPU that they see, and else the CPU without a word. So the choice is made for them."""
    from csi.models.devices import choose_device

    chosen = choose_device(device)
    show_only((chosen.index or 0) if chosen.type == "cuda" else None)


def run_step(name: str, arguments: dict) -> None:
    arguments = placed(arguments)
    function = imported(STEPS[name])
    kinds = typing.get_type_hints(function)
    if CONFIG_VARIABLE in os.environ:
        shared = json.loads(os.environ[CONFIG_VARIABLE])
        sys.path.append(shared["folder"])  # for a user's own encoder
        private = {Config: shared["config"], Download: shared["config"]["download"]}
        if isinstance(arguments.get("source"), str):
            dataset = shared["config"]["datasets"][arguments["source"]]
            private[Source] = {each.name: dataset.get(each.name) for each in fields(Source)}
        arguments = arguments | {key: private[kind] for key, kind in kinds.items() if kind in private}
    if device := arguments.get("workers_device"):
        direct_workers(device)
    function(**{key: from_plain(kinds[key], value) for key, value in arguments.items() if key in kinds})
    for output in arguments.get("to_seal", []):
        seal(Path(output))


def main() -> None:
    name, arguments, *log = sys.argv[1:]
    join_run()
    if log:
        file = logging.FileHandler(log[0], encoding="utf-8", errors="backslashreplace")
        file.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        logging.getLogger("csi").addHandler(file)
    run_and_exit(lambda: run_step(name, json.loads(arguments)))


if __name__ == "__main__":
    main()
