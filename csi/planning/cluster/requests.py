"""What a job needs, as the threads, memory, time, GPU and partition that its rule asks a scheduler for."""

import math
import re
import sys
from collections.abc import Callable
from typing import Any

from csi.planning.cluster.resources import GPU_MB, Sizer

SLOWER = 3  # than measured: older cores, longer tracks and a shared file system
START_MINUTES, START_MB = 10, 1_000  # two Snakemake processes and PyTorch, loaded from a shared file system
WORKERS, WORKER_SECONDS = 8, 10  # at most so many, each with work enough to be worth starting
NAMES = ("slurm_account", "slurm_partition", "gpu_partition", "gpu_gres", "qos", "constraint")
OWN_KEYS = {"qos": "qos", "constraint": "constraint", "gres": "gpu_gres", "gpus": "gpu_gres"}  # of sbatch's options


class Requests:
    """A `Sizer` as a rule's directives. `gpu_partition`, `gpu_gres` and `max_minutes` in a profile are ours."""

    def __init__(self, workflow: Any) -> None:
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

    def threads(self, sizer: Sizer) -> Callable[[Any], int]:
        """For a job that starts a worker on each."""
        return lambda wildcards: max(1, min(WORKERS, math.ceil(sizer(wildcards).core_seconds / WORKER_SECONDS)))

    def resources(self, sizer: Sizer) -> dict[str, Any]:
        """Each retry doubles the time, and adds half of the first attempt's memory."""

        def mem_mb(wildcards: Any, threads: int, attempt: int) -> int:
            need = sizer(wildcards)
            first = START_MB + need.megabytes + threads * need.thread_megabytes + need.gpu * GPU_MB
            return math.ceil(first * (attempt + 1) / 2)

        def runtime(wildcards: Any, threads: int, attempt: int) -> int:
            need = sizer(wildcards)
            minutes = math.ceil(START_MINUTES + SLOWER * (need.seconds + need.core_seconds / threads) / 60)
            return min(minutes * 2 ** (attempt - 1), self.most_minutes)

        def gpu(wildcards: Any) -> int | None:
            return 1 if sizer(wildcards).gpu else None

        def gres(wildcards: Any) -> str | None:
            return self.profile["gpu_gres"] if sizer(wildcards).gpu else None

        def slurm_partition(wildcards: Any) -> str | None:
            usual = self.profile.get("slurm_partition")
            return self.profile.get("gpu_partition", usual) if sizer(wildcards).gpu else usual

        accelerator = gres if "gpu_gres" in self.profile else gpu
        return self.names | {each.__name__: each for each in (mem_mb, runtime, accelerator, slurm_partition)}
