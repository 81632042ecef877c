"""What a job needs, as the threads, memory, time, GPU and partition that its rule asks a scheduler for."""

import math
import re
import sys
from collections import Counter
from collections.abc import Callable
from typing import Any

from snakemake.utils import available_cpu_count

from csi.planning.cluster.cards import card_number, offered_places
from csi.planning.costs import profiles_card
from csi.planning.jobs.estimates import GPU_MB, Need

SLOWER = 3  # than measured: older cores, longer tracks and a shared file system
START_MINUTES, START_MB = 10, 1_000  # two Snakemake processes and PyTorch, loaded from a shared file system
NAMES = ("slurm_account", "slurm_partition", "gpu_partition", "gpu_gres", "qos", "constraint")
OWN_KEYS = {"qos": "qos", "constraint": "constraint", "gres": "gpu_gres", "gpus": "gpu_gres"}  # of sbatch's options

Sizer = Callable[[Any], Need]  # of a job's wildcards


class Requests:
    """A `Sizer` as a rule's directives. `gpu_partition`, `gpu_gres` and `max_minutes` in a profile are ours.

    On one machine with GPUs, a job also asks for one of the `cards`, and for `card_N` if its device is `cuda:N`.
    """

    def __init__(self, workflow: Any) -> None:
        self.workflow = workflow
        defaults = workflow.resource_settings.default_resources or {}
        self.profile = {name: str(value.raw).strip("'\"") for name, value in defaults.items()}
        # Every rule repeats these as text, or Snakemake would evaluate a partition called `all` as Python.
        self.names = {name: self.profile[name] for name in NAMES if name in self.profile}
        if refused := re.search(rf"--({'|'.join(OWN_KEYS)})[=\s]", self.profile.get("slurm_extra", "")):
            mend = f"Give its value to the key {OWN_KEYS[refused[1]]}, beside slurm_extra."
            sys.exit(f"csi: Snakemake refuses --{refused[1]} in the profile's slurm_extra. {mend}")
        minutes = self.profile.get("max_minutes", str(sys.maxsize))
        if not minutes.isdecimal() or int(minutes) < START_MINUTES:
            sys.exit(f"csi: max_minutes in the profile is {minutes}. Give a whole number from {START_MINUTES} up.")
        self.most_minutes = int(minutes)
        self.card_kind = profiles_card(self.profile)
        self.places = Counter(place.number for place in offered_places())
        if self.places:
            workflow.register_resource("cards", self.places.total())
            for number, count in self.places.items():
                workflow.register_resource(f"card_{number}", count)

    def _shares_cards(self) -> bool:
        """Only known once jobs are chosen. A cluster's job runs Snakemake again, with a local executor."""
        workflow = self.workflow
        return bool(self.places and workflow.is_main_process and workflow.local_exec)

    def _cores(self) -> int:
        return self.workflow.resource_settings.cores or 1  # a summary or a graph needs none

    def _takes_card(self, need: Need) -> bool:
        return need.device != "cpu" and self._shares_cards()

    def _threads(self, need: Need) -> int:
        """Left to us, a job starts a worker on each. Jobs on cards divide the cores between them."""
        if self._takes_card(need):
            return min(need.wanted_threads, max(1, self._cores() // self.places.total()))
        return need.wanted_threads

    def threads(self, sizer: Sizer) -> Callable[[Any], int]:
        """The cores that a job waits for. In a run that has the whole machine, a card never idles for want of one."""

        def reserved(wildcards: Any) -> int:
            need = sizer(wildcards)
            if self._takes_card(need) and self._cores() >= available_cpu_count():
                return 0
            return self._threads(need)

        return reserved

    def _cards(self, sizer: Sizer) -> dict[str, Callable[[Any], int | None]]:
        """A rule hands the first two to the step."""

        def cards(wildcards: Any) -> int | None:
            return int(self._takes_card(sizer(wildcards))) if self._shares_cards() else None

        def card_threads(wildcards: Any) -> int | None:
            return self._threads(sizer(wildcards)) if cards(wildcards) else None

        def named(number: int) -> Callable[[Any], int | None]:
            return lambda wildcards: 1 if cards(wildcards) and card_number(sizer(wildcards).device) == number else None

        return {"cards": cards, "card_threads": card_threads} | {f"card_{each}": named(each) for each in self.places}

    def resources(self, sizer: Sizer) -> dict[str, Any]:
        """Each retry doubles the time, and adds half of the first attempt's memory."""

        def mem_mb(wildcards: Any, threads: int, attempt: int) -> int:
            need = sizer(wildcards)
            first = START_MB + need.megabytes + max(1, threads) * need.thread_megabytes + need.gpu * GPU_MB
            return math.ceil(first * (attempt + 1) / 2)

        def runtime(wildcards: Any, threads: int, attempt: int) -> int:
            need = sizer(wildcards)
            seconds = need.seconds + need.core_seconds / max(1, threads) + need.gpu_seconds(self.card_kind)
            minutes = math.ceil(START_MINUTES + SLOWER * seconds / 60)
            return min(minutes * 2 ** (attempt - 1), self.most_minutes)

        def gpu(wildcards: Any) -> int | None:
            return 1 if sizer(wildcards).gpu else None

        def gres(wildcards: Any) -> str | None:
            return self.profile["gpu_gres"] if sizer(wildcards).gpu else None

        def slurm_partition(wildcards: Any) -> str | None:
            usual = self.profile.get("slurm_partition")
            return self.profile.get("gpu_partition", usual) if sizer(wildcards).gpu else usual

        accelerator = gres if "gpu_gres" in self.profile else gpu
        asked = {each.__name__: each for each in (mem_mb, runtime, accelerator, slurm_partition)}
        return self.names | asked | (self._cards(sizer) if self.places else {})
