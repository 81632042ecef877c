"""Damaged MIDI files give notes or a clear error, soon and in little memory.

For a long run, with the compiled loops checking their indices:

    CSI_FUZZ_SECONDS=600 NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(mktemp -d) pytest -s tests/notes/test_fuzzing.py
"""

import logging
import os
import random
import resource
import time
from contextlib import suppress

import numpy as np
import pytest
from midi_files import GS, TUNE, XG, bend, controls, exclusive, keys, meta, riff, smf, tempo

from csi.errors import CsiError, UnusableAudio
from csi.notes import read_line, read_midi, read_parts

ROUNDS = 400
SETUP = [exclusive(GS), exclusive(XG), exclusive("41104212401015001b"), exclusive("43104c08012348"), tempo(400_000, 90)]
SETUP += [*controls(0, (101, 0), (100, 6), (6, 5), (100, 0), (6, 12), (38, 3), (0, 127), (121, 0)), (0, "c010")]
SETUP += [*controls(15, (101, 0), (100, 6), (6, 9)), *controls(1, (123, 0), tick=100), bend(1, 0.3), bend(0, -1, 50)]
SETUP += [meta(0x21, b"\1"), meta(0x21, b"\0"), meta(3, "歌".encode("cp932")), (5, "f8"), (6, "f20101"), (7, "d040")]
PIECES = [b"MTrk", b"MThd\0\0\0\6", b"\xff\x2f\0", b"\xff" * 5, bytes(4), b"\xff\x51\3\0\0\0", b"\xff\xff\xff\x7f"]


def damaged(draw):
    tracks = [
        draw.sample(SETUP, draw.randrange(len(SETUP))) + keys(TUNE[: draw.randrange(25)], channel)
        for channel in draw.choices([0, 1, 9, lambda at: at % 16, lambda at: at % 3], k=draw.randrange(5))
    ]
    whole = smf(*tracks, kind=draw.randrange(3), division=draw.choice([1, 50, 0x7FFF, 0xE728, 0xFF01]))
    content = bytearray(riff(whole) if draw.random() < 0.2 else whole)
    for _ in range(draw.choice([0, 1, 2, 5, 30])):
        at, length = draw.randrange(len(content) + 1), draw.choice([1, 1, 1, 3, 40])
        start = draw.randrange(len(content) + 1)
        new = [b"", draw.randbytes(length), draw.choice(PIECES), content[start : start + length] * draw.randrange(60)]
        content[at : at + draw.choice([0, length])] = draw.choice(new)
    return content[: draw.randrange(len(content) + 1)] if draw.random() < 0.2 else content


def read_every_way(path):
    """Whether it has notes."""
    try:
        notes = read_midi(path)
    except CsiError as error:
        assert str(path) in str(error)
        return False
    assert (notes["onset"] >= 0).all() and (notes["offset"] >= notes["onset"]).all()
    assert np.isfinite(notes["offset"]).all() and (np.diff(notes["onset"]) >= 0).all()
    assert all((notes[name] < 128).all() for name in ("pitch", "velocity", "program"))
    assert len(read_midi(path, "quarter")) == len(notes)
    line = read_line(path, every_part=True)
    assert np.isfinite(line).all() and len(line) == (~notes["drum"]).sum()
    with suppress(UnusableAudio):
        pitched, names = read_parts(path)
        assert pitched["part"].max() < len(names) and all(name.isprintable() for name in names)
    return len(notes) > 0


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_no_damage_crashes_the_reader(tmp_path, caplog):
    caplog.set_level(logging.ERROR)
    path, rounds, with_notes, slowest = tmp_path / "a.mid", 0, 0, 0.0
    until = time.process_time() + float(os.environ.get("CSI_FUZZ_SECONDS", 0))
    while rounds < ROUNDS or time.process_time() < until:
        path.write_bytes(damaged(random.Random(rounds)))
        begun = time.process_time()
        with_notes += read_every_way(path)
        rounds, slowest = rounds + 1, max(slowest, (time.process_time() - begun) * (rounds > 20))  # once compiled
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1_000
    print(f"{rounds} files, {with_notes} with notes; the slowest took {slowest:.2f} s; the peak was {peak} MB.")
    assert rounds / 3 < with_notes < rounds
