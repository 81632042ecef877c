"""MIDI files as sequencers, keyboards and old archives really leave them."""

import numpy as np
import pytest
from midi_files import GM, GS, TUNE, XG, bend, controls, exclusive, keys, meta, riff, smf, tempo, track

from csi.channels.melody.indexed import read_melodies
from csi.corpus.inputs import AUDIO_OR_MIDI, named_tracks
from csi.corpus.tracks import Track
from csi.errors import CsiError, UnusableAudio
from csi.models.contour import NEWEST, load_encoder
from csi.notes import is_transcription, read_line, read_midi, read_track
from csi.notes.labels import read_labels
from csi.singing.outputs import write_notes

PLAIN, LOW = smf(keys()), [(start, end + 5, pitch - 24) for start, end, pitch in TUNE]
TWO = smf([meta(1, b"first")], keys())


@pytest.fixture
def saved(tmp_path):
    def save(content, name="a.mid"):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return save


def in_ticks(notes):
    return [(round(100 * a), round(100 * b), pitch) for a, b, pitch in notes[["onset", "offset", "pitch"]].tolist()]


def melodies(path):
    return read_melodies(Track("", "", path), load_encoder(NEWEST))


def with_length(content, change):
    """The first track states another length."""
    return content[:18] + (int.from_bytes(content[18:22], "big") + change).to_bytes(4, "big") + content[22:]


def silenced(number):
    return [event for start, end, pitch in TUNE for event in [(start, f"90{pitch:02x}50"), (end, f"b0{number:02x}00")]]


def running(between):
    """One status byte for the whole tune, though something else comes between its events."""
    events = [(tick, f"{pitch:02x}{level}") for a, b, pitch in TUNE for tick, level in [(a, "50"), (b, "00")]]
    return smf([(0, "90" + events[0][1]), *events[1:], (40, between)])


def bank(channel, number, program=0):
    return [*controls(channel, (0, number), (32, 0)), (0, f"c{channel:x}{program:02x}")]


def zone(manager, members):
    return controls(manager, (101, 0), (100, 6), (6, members))


THE_TUNE = {
    "RIFF": riff(PLAIN),
    "MacBinary": b"\0\x08tune.mid".ljust(65, b"\0") + b"Midi".ljust(63, b"\0") + PLAIN + bytes(77),
    "an ID3 tag before it": b"ID3\3\0\0\0\0\0\x0a" + bytes(10) + PLAIN,
    "a chunk of another kind": PLAIN[:14] + b"XFIH\0\0\0\x08MTrk\0\0\0\0" + PLAIN[14:],
    "a longer header": PLAIN[:7] + b"\x08" + PLAIN[8:14] + b"\0\0" + PLAIN[14:],
    "a track that is longer than it says": with_length(PLAIN, -40),
    "a track that is shorter than it says": with_length(TWO, 9),
    "a track of no stated length": PLAIN[:18] + bytes(4) + PLAIN[22:],
    "too few tracks stated": TWO[:11] + b"\1" + TWO[12:],
    "padding between tracks": TWO[:14] + track([]) + b"\0" + track(keys()),
    "SMPTE": smf([tempo(900_000), *keys()], division=0xE704),
    "All Notes Off": smf(silenced(123)),
    "All Sound Off": smf(silenced(120)),
    "running status after SysEx": running(exclusive("7f7f04010064")[1]),
    "running status after a lyric": running(meta(5, b"la")[1]),
    "running status after a clock": running("f8"),
    "GS makes channel 10 pitched": smf([exclusive(GS), exclusive("41104212401015001b")], keys(channel=9)),
    "GM2 makes channel 10 pitched": smf(bank(9, 121) + keys(channel=9)),
    "XG makes channel 10 pitched by bank": smf([exclusive(GM), exclusive(XG), *bank(9, 0), *keys(channel=9)]),
    "XG makes channel 10 pitched by SysEx": smf([exclusive("43104c08090700"), *keys(channel=9)]),
    "GS drums first": smf([exclusive("4110421240121502" + "17"), *keys(LOW, 1)], keys(channel=2)),
    "GM2 drums first": smf(bank(0, 120) + keys(LOW), keys(channel=2)),
    "XG drums first": smf(bank(10, 127) + keys(LOW, 10), [exclusive(XG), *keys()]),
    "XG drums with no reset": smf(bank(10, 127, 16) + keys(LOW, 10), keys()),
    "GM drums first": smf(keys(LOW, 9), keys()),
    "GM drums on bank 0": smf([exclusive(GS), exclusive(XG), *bank(9, 0), *keys(LOW, 9)], keys()),
    "GS's bank 127 is pitched": smf([exclusive(GS), *bank(0, 127), *keys()]),
    "another port's drums": smf(
        [meta(0x21, b"\1"), *bank(0, 120), *keys(LOW)], [meta(0x21, b"\0"), (0, "c000"), *keys()]
    ),
    "program changes": smf([(TUNE[at][0], f"c0{at:02x}") for at in range(0, 24, 5)] + keys()),
    "a change of channel": smf([(0, "c349"), *keys(channel=lambda at: 3 * (at > 11))]),
    "a guitar's strings": smf(keys(channel=lambda at: TUNE[at][2] % 6), kind=0),
    "channels in rotation": smf(keys(channel=lambda at: at % 16)),
    "MPE's lower zone": smf(zone(0, 15) + keys(channel=lambda at: 9 + at % 2)),
    "MPE's upper zone in several tracks": smf(zone(15, 2), keys(TUNE[::2], 14), keys(TUNE[1::2], 13)),
}


@pytest.mark.parametrize("content", THE_TUNE.values(), ids=THE_TUNE)
def test_the_library_and_the_labels_both_get_the_tune(saved, content, caplog):
    path = saved(content)
    notes = read_track(path)
    assert in_ticks(notes) == in_ticks(melodies(path).notes) == TUNE and len(set(notes["part"])) == 1
    assert read_labels(path).notes * [100, 100, 1] == pytest.approx(np.array(TUNE), abs=0.01)
    assert not caplog.text


def test_smpte_at_29_frames_is_drop_frame_and_has_quarters_too(saved):
    path = saved(smf([tempo(250_000), *keys([(3_000, 6_000, 60)])], division=0xE364))
    assert read_midi(path)[["onset", "offset"]].tolist() == [pytest.approx((1.001, 2.002))]
    assert read_midi(path, "quarter")[["onset", "offset"]].tolist() == [pytest.approx((4.004, 8.008))]


def test_a_note_that_lost_its_end_lasts_until_its_key_is_struck_and_hides_no_other(saved):
    path = saved(smf([event for event in keys() if event != (25, "804800")] + controls(0, (123, 0), tick=900)))
    assert in_ticks(read_midi(path)) == [(0, 180, 72), *TUNE[1:]]
    assert in_ticks(melodies(path).notes) == [(0, 30, 72), *TUNE[1:]]


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([(0, "903c50"), *keys([(20, 30, 62), (40, 900, 64)])], [(0, 20, 60), (20, 30, 62), (40, 900, 64)]),
        ([(0, "903c50"), (9, "903c50"), (9, "803c00"), *keys([(20, 30, 60)])], [(0, 9, 60), (9, 20, 60), (20, 30, 60)]),
        ([(0, "903c50"), *keys([(0, 10, 60), (20, 30, 60)])], [(0, 10, 60), (20, 30, 60)]),
        ([(0, "803c00"), (1, "903c50"), *keys([(5, 9, 60), (7, 12, 60)])], [(1, 5, 60), (5, 9, 60), (7, 12, 60)]),
    ],
    ids=["never struck again", "struck before the last one's end", "struck twice at once", "overlaps stay in order"],
)
def test_strikes_without_a_release(saved, events, expected):
    assert in_ticks(read_midi(saved(smf(events)))) == expected


def test_a_file_cut_anywhere_gives_the_notes_before_the_cut_and_is_named(saved, caplog):
    for length in range(len(PLAIN) - 1):
        path = saved(PLAIN[:length])
        caplog.clear()
        if (whole := (length - 22) // 8) < 1:
            with pytest.raises(UnusableAudio, match="cut short" if length >= 8 else "unreadable"):
                read_track(path)
        else:
            assert in_ticks(read_track(path)) == TUNE[:whole] and f"{path} is cut short" in caplog.text
    assert len(read_line(saved(smf(keys(), keys(LOW))[: len(PLAIN)], "b.mid"))) == 24
    assert "b.mid is cut short" in caplog.text


@pytest.mark.parametrize("undoing", [bank(2, 0), [exclusive(XG)]], ids=["another bank", "a reset"])
def test_a_kit_lasts_until_it_is_undone(saved, undoing):
    later = [(360, text) for _, text in undoing]
    notes = read_midi(saved(smf([exclusive(XG), *bank(2, 127), *later, *keys(channel=2)])))
    assert notes["drum"].tolist() == [True] * 12 + [False] * 12


def test_a_file_of_drums_on_another_channel_is_no_track(saved):
    with pytest.raises(UnusableAudio, match="only drums"):
        read_track(saved(smf([exclusive("43104c08030702"), *keys(channel=3)])))


def test_in_one_track_a_moving_line_is_a_part_and_what_sounds_with_it_is_another(saved):
    line, echo = keys(channel=lambda at: at % 2), keys([(a + 8, b + 8, pitch) for a, b, pitch in LOW], 5)
    notes = read_midi(saved(smf([(0, "c421"), (0, "c521"), *line, *keys(LOW, 4), *echo], kind=0)))
    assert in_ticks(notes[notes["part"] == 0]) == TUNE and np.bincount(notes["part"]).tolist() == [24] * 3


def test_each_note_keeps_its_own_program(saved):
    notes = read_midi(saved(smf([(0, "c028"), (40, "c02d"), *keys(TUNE[:3])])))
    assert notes[["part", "program"]].tolist() == [(0, 40), (0, 40), (0, 45)]


def test_the_pieces_of_a_type_2_file_follow_one_another_each_in_its_tempo(saved):
    path = saved(smf([tempo(1_000_000), *keys([(0, 50, 60)])], keys([(10, 50, 62)]), kind=2))
    assert read_midi(path)[["onset", "offset", "part"]].tolist() == [(0, 1, 0), pytest.approx((1.1, 1.5, 1))]
    assert read_line(path).tolist() == [[0, 1, 60]]


RANGE = (101, 0), (100, 0)


@pytest.mark.parametrize(
    ("setup", "semitones"),
    [
        (controls(1, *RANGE, (6, 12)), 3),
        (controls(1, *RANGE, (6, 1), (38, 60)), 0.4),
        (controls(1, *RANGE, (6, 12), (99, 1), (98, 8), (6, 70)), 3),
        (controls(1, *RANGE, (6, 4), (101, 127), (100, 127), (6, 24)), 1),
        (controls(1, *RANGE, (6, 8)) + controls(2, *RANGE, (6, 24)) + controls(1, (6, 1), tick=200), 2),
        ([exclusive("411042124022104c42")], 3),
        ([exclusive("43104c08012348")], 2),
        (zone(0, 4), 12),
        ([*zone(0, 4), *controls(3, *RANGE, (6, 24)), bend(0, -0.5)], 5),
        (controls(1, (121, 0), tick=5), 0),
    ],
    ids=["12", "cents", "NRPN", "null", "elsewhere", "GS", "XG", "MPE", "MPE's manager", "reset"],
)
def test_a_bend_is_read_in_the_range_that_the_file_sets(saved, setup, semitones):
    path = saved(smf(setup, [bend(1, 0.25), *keys([(0, 100, 60)], 1)]))
    assert read_labels(path).notes.tolist() == [pytest.approx([0, 1, 60 + semitones])]


@pytest.mark.parametrize("reset", [GM, GS, XG])
def test_a_reset_restores_the_range_of_a_bend(saved, reset):
    setup = [(0, "b06500"), (0, "b06400"), (0, "b0060c"), exclusive(reset, 5)]
    path = saved(smf(setup, [bend(0, 0.5), *keys([(10, 100, 60)])]))
    assert read_line(path)[:, 2].tolist() == [61]


def test_a_folder_gives_midi_whatever_its_ending(saved, tmp_path):
    for name, content in {"TUNE": PLAIN, "tune.1": riff(PLAIN), "tune.part": PLAIN, "notes.txt": b"MThd"}.items():
        saved(content, name)
    tracks = named_tracks([tmp_path], endings=AUDIO_OR_MIDI)
    assert [each.path.name for each in tracks] == ["TUNE", "tune.1"]
    assert all(len(read_labels(each.path).notes) == len(TUNE) for each in tracks)


def test_tracks_on_one_channel_keep_their_own_bends(saved):
    path = saved(smf(keys([(0, 100, 60)]), [bend(0, 0.5), *keys([(0, 100, 70)])]))
    assert read_line(path, True)[:, 2].tolist() == [60, 71]


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *((name, "cp1252") for name in ("Flöte", "Flûte à bec", "Violão", "Chœur", "Bajo eléctrico", "FLÖTE", "Baß")),
        *((name, "cp932") for name in ("メロディ", "主旋律", "ボーカル 1", "歌")),
        *((name, "utf-8") for name in ("Flöte", "メロディ", "Голос", "é", "主旋律", "*** Lead!!! ***")),
    ],
)
def test_part_names_in_the_encodings_that_sequencers_write(saved, name, encoding):
    assert melodies(saved(smf([meta(3, name.encode(encoding) + b"\0"), *keys()]))).names == [name]


def test_only_a_file_as_we_write_it_is_a_transcription(saved, tmp_path):
    for notes in np.array(TUNE) / [100, 100, 1], np.zeros((0, 3)):
        write_notes(tmp_path / "ours.mid", notes, tmp_path)
        assert is_transcription(tmp_path / "ours.mid")
    ours = [tempo(500_000), meta(3, b"Voice"), (0, "c035"), *keys()]
    assert is_transcription(saved(smf(ours)))
    others = smf(ours, keys(LOW)), smf([meta(1, b"edited"), *ours]), smf(ours).replace(b"Voice", b"Flute"), b"MThd"
    assert not any(is_transcription(saved(content)) for content in others)


def test_a_file_with_no_unit_of_time_is_named(saved):
    with pytest.raises(CsiError, match=r"a\.mid cannot be read as MIDI: its header gives no unit of time"):
        read_midi(saved(smf(keys(), division=0)))


def test_ordinary_files_give_exactly_the_notes_that_symusic_does(saved):
    import symusic

    for seed in range(20):
        random = np.random.default_rng(seed)
        tempos = [tempo(*each) for each in random.integers([2e5, 0], [9e5, 2_000], (seed % 4, 2)).tolist()]
        rows = random.integers([0, 1, 58], [2_000, 300, 64], (3, 60, 3)).tolist()  # many overlap on one key
        tracks = [keys([(a, a + length, pitch) for a, length, pitch in rows[at]], 8 + at) for at in range(3)]
        content = smf(tempos, *tracks)
        for unit in "second", "quarter":
            notes = read_midi(saved(content), unit)
            for number, theirs in enumerate(symusic.Score.from_midi(content, unit).tracks):
                ours, expected = notes[notes["part"] == number], theirs.notes.numpy()
                assert ours["onset"].tolist() == expected["time"].tolist() and set(ours["drum"]) == {theirs.is_drum}
                assert ours["offset"].tolist() == (expected["time"] + expected["duration"]).tolist()
                assert ours["pitch"].tolist() == expected["pitch"].tolist()
