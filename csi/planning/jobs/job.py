"""A *job* is one call of a function with named arguments. A *step* gives the job for each value of its wildcards."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from csi.planning.jobs.estimates import Need
from csi.planning.plan import Plan

SOONER = 50  # the priority of the jobs that go before any further training

Basis = set[str]
Outputs = Callable[..., list[Path]]  # of a plan and the wildcards


@dataclass(frozen=True, eq=False)
class Job:
    """It runs again if an input is newer than its outputs, or if what it has `watched` changes.

    Its arguments do not count, since they hold paths and devices. Nor do its `awaited` files, however new or many: a
    catalogue lists a whole data set, and changes when any config needs more of it. What the job takes from them is its
    `basis`, and it stands for as long as that holds. The functions read the disk, so they are called when needed.
    """

    arguments: dict[str, Any] = field(repr=False)
    inputs: Sequence[Path] = ()
    awaited: Sequence[Path] = ()
    basis: Callable[[], Basis] | None = None
    leaks: Callable[[], frozenset[str]] = frozenset  # the tracks that it must have left out
    watched: Callable[[], list] = list
    need: Callable[[], Need] = Need
    priority: float = 0
    workers_device: str | None = None  # where its worker processes are to run a network, if they have one

    # From its step
    function: str = ""  # as `module:name`, so that planning loads no heavy library
    step: str = ""
    wildcards: dict[str, str] = field(default_factory=dict)
    outputs: list[Path] = field(default_factory=list)
    log: Path = Path()

    def arguments_with(self, threads: int) -> dict[str, Any]:
        return self.arguments | {"threads": threads} if "threads" in self.arguments else self.arguments


@dataclass(frozen=True, eq=False)
class Step:
    describe: Callable[..., Job]  # its name is the step's, and its parameters after the plan are the wildcards
    wildcards: list[str]
    function: str
    outputs: Outputs
    log: str = ""  # within logs/, if it is not named for the step and its wildcards
    is_local: bool = False  # it may use the network, so it stays on a cluster's login node
    is_download: bool = False  # one runs at a time, and it has retries of its own
    makes_stamp: bool = False  # its work is in side files, and its empty output is made for it
    makes_folder: bool = False  # as its last output
    applies: Callable[[Plan], object] = lambda plan: True

    @property
    def name(self) -> str:
        return self.describe.__name__

    @property
    def placeholders(self) -> list[str]:
        return [f"{{{name}}}" for name in self.wildcards]

    @property
    def job_name(self) -> Path:
        return Path(self.name, ".".join(self.placeholders))

    @property
    def log_file(self) -> str:
        return f"logs/{self.log or self.job_name}.log"

    def __call__(self, plan: Plan, *values: str) -> Job:
        job, wildcards = self.describe(plan, *values), dict(zip(self.wildcards, values, strict=True))
        outputs, log = self.outputs(plan, *values), Path(self.log_file.format_map(wildcards))
        function = job.function or self.function
        return replace(job, function=function, step=self.name, wildcards=wildcards, outputs=outputs, log=log)


STEPS: dict[str, Step] = {}


def step(function: str, outputs: Outputs, **options: Any) -> Callable[[Callable[..., Job]], Step]:
    """Make a function that describes a job one of the `STEPS`."""

    def register(describe: Callable[..., Job]) -> Step:
        _, *wildcards = inspect.signature(describe).parameters
        STEPS[describe.__name__] = Step(describe, wildcards, function, outputs, **options)
        return STEPS[describe.__name__]

    return register


def at(*places: Callable[..., Path]) -> Outputs:
    return lambda plan, *values: [place(*values) for place in places]
