import numpy as np
import pretty_midi
import pytest

from csi.errors import CsiError
from csi.notes import as_notes, opening, read_midi, varied


def test_reading_agrees_with_pretty_midi_across_a_tempo_change(tmp_path):
    import mido

    draw = np.random.default_rng(0)
    file = mido.MidiFile(ticks_per_beat=96)
    file.add_track().extend(
        [mido.MetaMessage("set_tempo", tempo=t, time=at) for t, at in ((400_000, 0), (750_000, 500))]
    )
    for channel, program in ((0, 40), (9, 0), (3, 73)):
        track = file.add_track()
        track.append(mido.Message("program_change", channel=channel, program=program))
        for pitch, velocity, rest, length in draw.integers(30, 90, (20, 4)).tolist():
            track.append(mido.Message("note_on", channel=channel, note=pitch, velocity=velocity, time=rest))
            track.append(mido.Message("note_off", channel=channel, note=pitch, time=length))
    file.save(tmp_path / "song é.mid")

    notes = read_midi(tmp_path / "song é.mid")

    assert (np.diff(notes["onset"]) >= 0).all()
    assert len(notes) == 60
    for instrument in pretty_midi.PrettyMIDI(str(tmp_path / "song é.mid")).instruments:
        ours = notes[notes["program"] == instrument.program]
        assert set(ours["drum"]) == {instrument.is_drum} and len(set(ours["part"])) == 1
        expected = [(note.start, note.end, note.pitch, note.velocity) for note in instrument.notes]
        np.testing.assert_allclose(ours[["onset", "offset", "pitch", "velocity"]].tolist(), expected, atol=1e-4)


@pytest.mark.parametrize("content", [b"", b"a text that is long enough for a header", None])
def test_an_unreadable_file_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "bad.mid").write_bytes(content)
    with pytest.raises(CsiError, match=r"bad\.mid cannot be read as MIDI"):
        read_midi(tmp_path / "bad.mid")


def test_varying_spares_drums_and_drops_what_leaves_the_range():
    notes = as_notes([(1, 2, 60, 90, 0, 5, False), (2, 4, 36, 90, 1, 0, True), (3, 4, 2, 90, 0, 5, False)])
    assert varied(notes, -3, 2.0).tolist() == [(0.5, 1, 57, 90, 0, 5, False), (1, 2, 36, 90, 1, 0, True)]
    assert notes["pitch"].tolist() == [60, 36, 2]


def test_the_opening_counts_from_the_first_note():
    notes = as_notes([(onset, onset + 2, 60, 90, 0, 0, False) for onset in (10, 14, 15)])
    assert opening(notes, 5)[["onset", "offset"]].tolist() == [(0, 2), (4, 5)]
    assert len(opening(notes[:0], 5)) == 0


def test_a_program_number_out_of_range_does_not_cost_the_file(tmp_path):
    events = bytes([0, 0xC0, 130, 0, 0x90, 60, 90, 96, 0x80, 60, 0, 0, 0xFF, 0x2F, 0])
    (tmp_path / "odd.mid").write_bytes(b"MThd\0\0\0\6\0\0\0\1\0\x60MTrk\0\0\0\x0f" + events)
    assert read_midi(tmp_path / "odd.mid")[["onset", "offset", "pitch"]].tolist() == [(0, 0.5, 60)]
