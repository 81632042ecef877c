import numpy as np

from csi.notes import as_notes
from csi.synthesis.instruments.casting import REGISTERS, recast

MELODY, CHORD, BASS, DRUM = (72, 0, 73, False), (60, 1, 0, False), (40, 2, 33, False), (36, 3, 0, True)
NOTES = as_notes((at, at + 1, pitch, 90, *rest) for at, (pitch, *rest) in enumerate([MELODY, CHORD, BASS, DRUM]))


def test_the_music_and_the_drums_stay():
    for seed in map(str, range(20)):
        played = recast(NOTES, seed, seed)
        assert played[3] == NOTES[3] and np.array_equal(played["onset"], NOTES["onset"])
        assert np.diff(played["pitch"][:3].astype(int)).tolist() == [-12, -20]
        assert REGISTERS[0] <= played["pitch"][1] <= REGISTERS[1]
        assert played["program"][0] == played["program"][1] and 32 <= played["program"][2] < 40


def test_each_seed_decides_its_own_factor_alone():
    def variety(played, field):
        return len({each[field].tobytes() for each in played})

    timbres = [recast(NOTES, str(seed), "same") for seed in range(20)]
    registers = [recast(NOTES, "same", str(seed)) for seed in range(20)]
    assert variety(timbres, "pitch") == variety(registers, "program") == 1
    assert min(variety(timbres, "program"), variety(registers, "pitch")) > 10
