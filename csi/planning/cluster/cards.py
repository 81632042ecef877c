"""Sharing one machine's GPUs between the jobs of a run, with no scheduler but Snakemake.

Snakemake starts no more GPU jobs than there are places, and a place is usually a whole card. Each job then locks a free
place, and hides every other card from itself. The system drops the lock when the job ends, however it ends.
"""

import json
import logging
import os
import re
import shutil
import subprocess
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from csi.errors import CsiError
from csi.planning.cluster.locking import FOLDER, hold

VISIBLE = "CUDA_VISIBLE_DEVICES"
PLACES_VARIABLE = "CSI_PLACES"  # carries a run's places to its jobs
LISTED = re.compile(r"(?m)^\s*(?:GPU \d+:|MIG)\s*(.*?)\s*\(UUID: ([^)]+)\)")  # a line of `nvidia-smi -L`
PATIENCE, PAUSE = 60, 0.2  # seconds: for nvidia-smi, and between two looks for a free place

log = logging.getLogger(__name__)


class Card(NamedTuple):
    address: str  # its index or UUID, as CUDA_VISIBLE_DEVICES takes it
    name: str = ""


class Place(NamedTuple):
    number: int  # the N of `device: cuda:N`
    address: str


@cache
def _listing(program: str) -> str:
    try:
        return subprocess.run([program, "-L"], capture_output=True, text=True, timeout=PATIENCE, check=False).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""


def installed_cards() -> list[Card]:
    """By their UUIDs. A card that is divided by MIG is followed by its parts."""
    program = shutil.which("nvidia-smi")
    return [Card(uuid, name) for name, uuid in LISTED.findall(_listing(program))] if program else []


def _all_cards() -> list[Card]:
    installed = installed_cards()
    parts = [card.address.startswith("MIG-") for card in installed]
    if any(parts):  # CUDA then has no index for each, and a divided card is of use only by its parts
        divided = [following and not part for part, following in zip(parts, [*parts[1:], False], strict=True)]
        return [card for card, is_divided in zip(installed, divided, strict=True) if not is_divided]
    return [Card(str(index), card.name) for index, card in enumerate(installed)]


def _card_at(address: str) -> Card | None:
    """Without a list from the driver, the user's word is taken."""
    if not re.fullmatch(r"\d+|(GPU|MIG)-\S+", address):
        return None
    if not (installed := installed_cards()):
        return Card(address)
    if address.isdecimal():
        meant = [card for card in installed if card.address.startswith("GPU-")][int(address) :][:1]
    else:
        meant = [card for card in installed if card.address.startswith(address)]
    return Card(address, meant[0].name) if meant else None


def visible_cards() -> list[Card]:
    """In the order of `cuda:N`. As for CUDA, the variable's list ends before the first entry that names no card."""
    if VISIBLE not in os.environ:
        return [] if "SLURM_JOB_ID" in os.environ else _all_cards()  # Slurm sets it in a job that has a GPU
    cards = takewhile(bool, (_card_at(address.strip()) for address in os.environ[VISIBLE].split(",")))
    return [card for card in dict.fromkeys(cards) if card]


def card_number(device: str) -> int | None:
    """The N of `cuda:N`."""
    number = device.partition(":")[2]
    return int(number) if number else None


def offer_places(jobs_at_once: int | None, devices: Collection[str]) -> None:
    """Tell the jobs to come of a place on each card, or of as many as `jobs_at_once` takes.

    Cards that some of the run's `devices` name come last, so that other jobs leave them free for as long as they can.
    """
    places = [Place(number, card.address) for number, card in enumerate(visible_cards())]
    named = set(map(card_number, devices))
    places.sort(key=lambda place: place.number in named)
    turns = -(-(jobs_at_once or 1) // len(places)) if places else 0
    os.environ[PLACES_VARIABLE] = json.dumps(places * turns)


def offered_places() -> list[Place]:
    return [Place(*each) for each in json.loads(os.environ.get(PLACES_VARIABLE, "[]"))]


def take_card(device: str) -> str:
    """Wait for a place that suits `device`, and keep it until this process ends. Returns the device to use from now."""
    number, places = card_number(device), offered_places()
    suitable = {index: place for index, place in enumerate(places) if number in (None, place.number)}
    if not suitable:
        last = max(place.number for place in places)
        raise CsiError(f"training.device is {device}, but the last GPU that is visible here is cuda:{last}.")
    while True:
        for index, place in suitable.items():
            if hold(FOLDER / f"place-{index}.lock"):
                os.environ[VISIBLE] = place.address
                log.info("This job has GPU %s.", place.address)
                return device.partition(":")[0]
        time.sleep(PAUSE)


def show_only(number: int | None) -> None:
    """Let the processes that this one starts see one of its visible cards, or with None no card."""
    if number is None:
        os.environ[VISIBLE] = ""
    else:
        os.environ[VISIBLE] = os.environ[VISIBLE].split(",")[number] if VISIBLE in os.environ else str(number)


@contextmanager
def workers_on(device: str | None) -> Iterator[None]:
    """Workers take the first GPU that they see, and else the CPU without a word. So the choice is made for them."""
    before = os.environ.get(VISIBLE)
    if device:
        from csi.models.devices import choose_device

        chosen = choose_device(device)
        show_only((chosen.index or 0) if chosen.type == "cuda" else None)
    try:
        yield
    finally:
        if before is None:
            os.environ.pop(VISIBLE, None)
        else:
            os.environ[VISIBLE] = before
