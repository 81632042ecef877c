"""What stands for GPUs in the tests: a driver's list of cards, and an encoder that notes which card it was given."""

import os
import time
from pathlib import Path

from toys import Tiny

PATIENCE = 120  # seconds


def listing(cards, name="Tesla V100-SXM2-16GB"):
    """As `nvidia-smi -L` prints it."""
    return "".join(f"GPU {number}: {name} (UUID: GPU-{str(number) * 4}-f)\n" for number in range(cards))


def stand_in_driver(folder, text):
    """A PATH on which nvidia-smi prints this text."""
    folder.mkdir()
    (folder / "nvidia-smi").write_text(f"#!/bin/sh\ncat <<END\n{text}\nEND\n")
    (folder / "nvidia-smi").chmod(0o755)
    return f"{folder}:{os.defpath}"


def note(event):
    with Path("events").open("a") as file:
        file.write(f"{event} {os.environ.get('CUDA_VISIBLE_DEVICES')}\n")


class Witness(Tiny):
    """Its first training step lasts until `together` trainings have begun, or a multiple of that."""

    def __init__(self, together):
        super().__init__()
        self.together, self.seen = together, False

    def forward(self, cqt):
        if self.training and not self.seen:
            self.seen, deadline = True, time.monotonic() + PATIENCE
            note("begin")
            wanted = -(-Path("events").read_text().count("begin") // self.together) * self.together
            while Path("events").read_text().count("begin") < wanted and time.monotonic() < deadline:
                time.sleep(0.05)
            note("end")
        return super().forward(cqt)
