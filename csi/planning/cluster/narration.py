"""What a run says on the screen: a line in words for each job, and at the end its scores and where the report is.

Snakemake's own account of every job still goes to its log, in .snakemake/log.
"""

import csv
import logging
import os
import re
import sys
import warnings
from pathlib import Path
from typing import Any

from csi.planning import places
from csi.planning.jobs.job import STEPS

FULL_LOG = "CSI_FULL_LOG"  # a variable that puts that account on the screen too
OTHER_RULES = {"all": "Finish", "everything": "Finish", "latest": "Copy a result"}
MOST_JOBS = 40  # that a dry run lists one by one
MOST_LINES = 40  # of a table of scores that is printed whole
REMARKS = {  # by a column of the chart's points, and its cell
    ("collapsed", "True"): "collapsed",
    ("beats_chance", "False"): "cannot be told from chance",
    ("fitted", "False"): "did not fit",
}
ROUTINE_EVENTS = "workflow_started", "job_started", "job_finished", "resources_info", "progress"
# Snakemake's small talk, and the command of a step that has already said why it failed.
ROUTINE = re.compile(
    r"(?s)Select jobs|Building DAG|Using shell|Conda environments|host:|Touching|Shutting down|Exiting because"
    r"|RuleException.*csi\.cli\.step.*exit status 1\."
)


class Narrator:
    """A filter for the screen. It prints its own line in place of a record that it holds back."""

    def __init__(self, workflow: Any) -> None:
        self._workflow, self._jobs = workflow, 0
        self._started: dict[int, str] = {}  # each job in words

    def filter(self, record: logging.LogRecord) -> bool:
        event, said = getattr(getattr(record, "event", None), "value", ""), vars(record)
        if event == "run_info":
            is_repeat, self._jobs = bool(self._jobs), said["stats"].get("total", 0)
            if self._workflow.dryrun and self._jobs > MOST_JOBS and not is_repeat:
                _say(f"These jobs are too many to list. {FULL_LOG}=1 lists them, and `csi check` says what they cost.")
            return self._workflow.dryrun and not is_repeat
        if event == "job_info" and self._workflow.dryrun:
            return self._jobs <= MOST_JOBS
        if event == "job_info":
            self._started[said["jobid"]] = _described(said)
            _say(f"[{len(self._started)}/{self._jobs}] {_described(said)}")
        elif event == "job_error":
            _say(f"This failed: {self._started[said['jobid']]} See {', '.join(said['log']) or 'the lines above'}.")
        else:
            return event not in ROUTINE_EVENTS and not ROUTINE.match(str(record.msg))
        return False


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def _subject(wildcard: tuple[str, str]) -> str:
    """A run goes by its model, its data and its seed, without the settings that follow them."""
    name, value = wildcard
    return re.sub(r"(\.seed\d+)\..*", r"\1", value) if name in ("run", "transcriber") else value


def _described(job: dict[str, Any]) -> str:
    """By the first sentence of its step's docstring. A user's own rule has none."""
    named = (each for each in job["wildcards"].items() if each[0] != "tests")  # that one is a hash
    rule, subjects = job["rule_name"], ", ".join(map(_subject, named))
    words = (
        (STEPS[rule].describe.__doc__ or "").partition(".")[0]
        if rule in STEPS
        else OTHER_RULES.get(rule, f"Run {rule}")
    )
    return f"{words}: {subjects}." if subjects else f"{words}."


def narrate(workflow: Any) -> None:
    """Unless the user has asked Snakemake for more or for less."""
    # Snakemake gives this if a profile's requests depend on the size of a file that is yet to be made.
    warnings.filterwarnings("ignore", "coroutine 'InputFiles.* was never awaited", RuntimeWarning)
    asked = workflow.output_settings
    if not (os.environ.get(FULL_LOG) or asked.verbose or asked.printshellcmds or asked.quiet):
        for handler in workflow.logger_manager.logger.handlers:
            if getattr(handler, "stream", None) in (sys.stdout, sys.stderr):
                handler.addFilter(Narrator(workflow))


def _in_short(points: list[dict[str, str]]) -> str:
    """The chart's points: a line for each model on each test set, over all its seeds and folds."""
    lines = [["model", "trained on", "split", "tested on", "MAP", "95%", "chance", ""]]
    for each in points:
        score, low, high, chance = (
            each[key] and f"{float(each[key]):.3f}" for key in ("map", "map_low", "map_high", "chance")
        )
        train, test = (
            each[key] + " (synthetic)" * (each[flag] == "True")
            for key, flag in (("train", "train_synthetic"), ("test", "synthetic"))
        )
        remark = "; ".join(words for (key, cell), words in REMARKS.items() if each[key] == cell)
        lines.append([each["model"], train, each["split"], test, score, low and f"({low}, {high})", chance, remark])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "".join("  ".join(map(str.ljust, line, widths)).rstrip() + "\n" for line in lines)


def scores_to_show(markdown: Path, chart: Path) -> str:
    """The table has a row for each seed and fold, and so may fill many screens and never give a model's one score."""
    table = markdown.read_text(encoding="utf-8")
    with chart.open(encoding="utf-8", newline="") as file:
        points = list(csv.DictReader(file))
    has_folds = any(each["split"].endswith("-fold") for each in points)
    return _in_short(points) if points and (has_folds or table.count("\n") > MOST_LINES) else table


def conclude(workflow: Any) -> None:
    """Once all the jobs of a real run are done."""
    if places.REPORT.exists() and not (workflow.output_settings.quiet or workflow.dag_settings.targets):
        scores, singing, chart = places.table("scores")[1], places.table("singing")[1], places.figure("scores")[2]
        if scores.exists() and chart.exists():
            _say("\n" + scores_to_show(scores, chart))
        if singing.exists():
            _say("\n" + singing.read_text(encoding="utf-8"))
        _say(f"The report is {places.REPORT}, and the tables are in {scores.parent}.")
