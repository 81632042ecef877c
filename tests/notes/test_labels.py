import numpy as np
import pretty_midi
import pytest

from csi.errors import CsiError
from csi.notes.labels import listed_labels, read_labels

NOTES = [[0.5, 1.25, 69], [1.5, 2, 57]]


@pytest.mark.parametrize(
    "text",
    [
        "0.5\t1.25\t69\r\n1.5\t2\t57\r\n",
        "0.5,1.25,69,100,0.9\n1.5,2,57,100,0.8\n",
        "note,onset,offset,note_number\nA4,0.5,1.25,69\nA3,1.5,2,57\n",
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
        "\tonset\toffset\tpitch\n0\t0.5\t1.25\t69\n1\t1.5\t2\t57\n",
        "start,end,velocity,note_number\n0.5,1.25,80,69\n1.5,2,90,57\n",
        "onset_ms,offset_ms,pitch\n500,1250,69\n1500,2000,57\n",
        "Start Time [ms];Length [ms];F0 (Hz)\n500;750;440\n1500;500;220\n",
        "onset_beat,duration_beat,onset_sec,duration_sec,pitch\n1,1.5,0.5,0.75,69\n3,1,1.5,0.5,57\n",
        "start,end,startSeconds,endSeconds,midiNote\n1,2.5,0.5,1.25,69\n3,4,1.5,2,57\n",
        "start_tick,end_tick,start,end,note\n480,1200,0.5,1.25,69\n1440,1920,1.5,2,57\n",
        "note,onset,offset,pitch_confidence,midi_velocity,pitch_hz\n1,0.5,1.25,60,70,440\n2,1.5,2,60,70,220\n",
        "time,onset,end,pitch,midi\n9,0.5,1.25,440,69\n9,1.5,2,220,57\n",
        "# pitch onset (s) offset (s)\n69 0.5 1.25\n# a breath\n57 1.5 2\n",
        "onset,offset,pitch\n0.5,1.25,69\nonset,offset,pitch\n1.5,2,57\n",
        "Start and End\n01 take 2\n0.5,1.25,69\n1.5,2,57\n",
        "0.5\t1.25\t69\n\\\t100.0\t900.0\n1.5\t2\t57\n\\\t-1.0\t-1.0\n",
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
        ("onset_beats,offset_beats,pitch\n0,1,60\n", "line 1.*`onset_beats, offset_beats, pitch` names no onset"),
        ("Air\nstart,end_frame,pitch\n0,10,60\n", "line 2.*end_frame.*no offset or duration"),
        ("start,end,velocity\n0,1,60\n", "velocity` names no pitch"),
        ("# onset_beats offset_beats pitch\n1\t1.8\t60\n", "onset_beats.*names no onset"),
        ("# startTick endTick p\n1,2,60\n", "startTick.*names no onset"),
        ("# t0 t1 velocity p\n0\t1\t90\t60\n1\t2\t90\t61\n", "column 4 could also be the pitch"),
        ("0,1,90,60\n1,2,80,61\n", "column 4 could also be the pitch"),
        ("note_no,onset,offset,note\n40,0,1,60\n", "both `note_no` and `note`"),
        ("a b c\n0 1 60\n", "`a, b, c` names no onset"),
        ("onset,start,end,pitch\n0,0.5,1,60\n", "both `onset` and `start`"),
        ("onset_ms,duration,pitch\n0,1,60\n", "a unit for `onset_ms`.*Add one to `duration`"),
        ("onset,duration,onset_sec,pitch\n2,1,1,60\n", "a unit for `onset_sec`.*Add one to `duration`"),
        ("onset offset pitch\n1 30 31 60\n", "line 2.*more cells than the header"),
        ("500 1250 69\n1500 2000 57\n", "625 s each.*onset_ms"),
        ("onset_ms;offset_ms;pitch\n1.500;2.000;57\n", "0.0005 s each.*thousands"),
        ("0,1,60\n#N/A,2,62\n", "line 2"),
        ("O.5 1 60\n1 2 62\n", "line 1"),
    ],
)
def test_a_file_that_cannot_be_understood_is_refused(tmp_path, text, message):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(CsiError, match=message):
        read_labels(tmp_path / "a.txt")


def test_a_nan_in_the_first_row_is_no_title(tmp_path):
    (tmp_path / "a.txt").write_text("NaN nan nan\n0.5 1.25 69\n1.5 2 57\n")
    assert read_labels(tmp_path / "a.txt").impossible == (f"{tmp_path}/a.txt, line 1: a note's time or pitch is NaN",)


def test_the_keys_of_records_are_read_as_a_header_is():
    records = [{"velocity": 80, "midi": pitch, "startMs": 1000 * a, "endMs": 1000 * b} for a, b, pitch in NOTES]
    assert listed_labels(records, "a.json").notes.tolist() == NOTES
    with pytest.raises(CsiError, match=r"a\.json.*`beat, end, pitch` names no onset"):
        listed_labels([{"beat": 0, "end": 1, "pitch": 60}], "a.json")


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
