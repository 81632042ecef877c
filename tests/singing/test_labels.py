import numpy as np
import pretty_midi
import pytest

from csi.errors import CsiError
from csi.singing.labels import read_labels

NOTES = [[0.5, 1.25, 69], [1.5, 2, 57]]


@pytest.mark.parametrize(
    "text",
    [
        "0.5\t1.25\t69\r\n1.5\t2\t57\r\n",
        "0.5  1.25 69\n\n1.5 2 57",
        "1.5,2,57\n0.5, 1.25, 69\n,,\n",
        "\ufeffMy song\nOnset;Offset;Pitch\n0,5;1,25;69\n1,5;2;57\n",
        "0,5 1,25 69\n1,5 2 57\n",
        '"0,5","1,25",69\n"1,5",2,57\n',
        '0.5,"1,25",69\n"1,5",2,57\n',
        '"start time" "end time" "pitch"\n"0,5" "1,25" 69\n"1,5" 2 57\n',
        "0.5\r\n1.25\r\n69\r\n1.5\r\n2\r\n57\r\n",
        "pitch,start (s),duration,lyric\n69,0.5,0.75,la\n57,1.5,0.5,\n",
        "onset,frequency,offset\n0.5,440,1.25\n1.5,220,2\n",
        ",onset,offset,pitch\n0,0.5,1.25,69\n1,1.5,2,57\n",
    ],
)
def test_notes_as_people_save_them(tmp_path, text):
    (tmp_path / "a.txt").write_bytes(text.encode())
    labels = read_labels(tmp_path / "a.txt")
    assert labels.notes.tolist() == NOTES and not labels.impossible


def test_an_impossible_note_is_left_out_and_named_by_its_line(tmp_path):
    (tmp_path / "a.txt").write_text("0.5 1.25 69\n\n1.3 1.4 119.3\n1.5 2 57\n3 2.5 60\n")
    labels = read_labels(tmp_path / "a.txt")
    assert labels.notes.tolist() == NOTES
    assert [each.partition(":")[0] for each in labels.impossible] == [f"{tmp_path}/a.txt, line {n}" for n in (3, 5)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0 1 60\n1 two 62\n", "line 2"),
        ("0 1 60\n1,,62\n", "line 2"),
        ("0 1 440\n1 2 220\n2 3 330\n", "line 1.*name the columns"),
        ("la la la\nla\n", "no row of numbers"),
    ],
)
def test_a_file_that_cannot_be_understood_is_refused(tmp_path, text, message):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(CsiError, match=message):
        read_labels(tmp_path / "a.txt")


def test_midi_gives_its_first_track(tmp_path):
    song = pretty_midi.PrettyMIDI()
    for notes in (NOTES, [[0, 9, 40]]):
        song.instruments.append(pretty_midi.Instrument(0))
        song.instruments[-1].notes = [pretty_midi.Note(90, pitch, a, b) for a, b, pitch in notes]
    song.write(str(tmp_path / "a.MID"))
    assert np.allclose(read_labels(tmp_path / "a.MID").notes, NOTES, atol=0.003)


def test_a_held_bend_moves_a_label_and_a_scoop_does_not(tmp_path):
    song, voice = pretty_midi.PrettyMIDI(), pretty_midi.Instrument(0)
    voice.notes = [pretty_midi.Note(90, 60, start, start + 1) for start in (0, 1, 2)]
    voice.pitch_bends = [pretty_midi.PitchBend(*each) for each in [(1024, 1), (-8192, 2), (0, 2.2)]]
    song.instruments.append(voice)
    song.write(str(tmp_path / "a.mid"))
    assert read_labels(tmp_path / "a.mid").notes[:, 2].tolist() == [60, 60.25, 60]
