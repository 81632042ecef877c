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
from csi.planning.cluster.locking import join_run
from csi.planning.cluster.seals import seal
from csi.planning.schema import CONFIG_VARIABLE, Config
from csi.settings import Download, Source, from_plain, imported

STEPS = {
    "manifest": "csi.corpus.sources:list_tracks",
    "download": "csi.corpus.downloading.download:download",
    "render": "csi.corpus.rendering:render",
    "inventory": "csi.corpus.inventory:take_inventory",
    "extract": "csi.features.extract:extract",
    "collect": "csi.features.collect:collect",
    "leaks": "csi.matching.leaks:find_leaks",
    "clusters": "csi.features.clusters:fit_clusters",
    "notes": "csi.features.sketching:prepare_notes",
    "train": "csi.training.covers:train",
    "embed": "csi.embedding.stored:embed_part",
    "score": "csi.matching.evaluation:score_part",
    "score_outside": "csi.matching.outside:score_outside",
    "excerpts": "csi.matching.excerpts:score_excerpts",
    "scores": "csi.report.scores:write_scores",
    "differences": "csi.report.differences:write_differences",
    "chart": "csi.report.overview:write_chart",
    "excerpt_table": "csi.report.excerpts:write_excerpts",
    "datasets": "csi.report.datasets:write_dataset_tables",
    "study": "csi.report.studies:write_study",
    "figure": "csi.report.projection:write_figure",
    "audit": "csi.report.audit:write_audit",
    "singing_download": "csi.singing.preparation:obtain",
    "singing_midi": "csi.singing.sources.midi:fetch_files",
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


def run_step(name: str, arguments: dict) -> None:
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
    if device := arguments.get("workers_device"):  # they would take the CPU without a word
        from csi.models.devices import choose_device

        choose_device(device)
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
