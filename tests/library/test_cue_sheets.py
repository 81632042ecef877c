import pytest

from csi.errors import CsiError
from csi.library.cue_sheets import check_setlist_file, write_setlist

ROWS = [
    {"query_start": 0.0, "query_end": 61.0, "track": "a.mp3", "title": 'Say "hi"\nTRACK 09', "artist": "Band"},
    {"query_start": 3725.2, "query_end": 3800.0, "track": "b\tc.mp3", "title": "", "artist": ""},
]


def test_a_cue_sheet_counts_minutes_seconds_and_frames_and_keeps_names_on_their_line(tmp_path):
    write_setlist(tmp_path / "a.cue", [], ROWS, tmp_path / "audio" / "live show.mp3")
    lines = [line.strip() for line in (tmp_path / "a.cue").read_text().splitlines()]
    assert lines[0] == 'FILE "audio/live show.mp3" MP3'
    assert [line.split()[0] for line in lines[1:5]] == ["TRACK", "TITLE", "PERFORMER", "INDEX"]
    assert lines[2].count('"') == 2
    assert [line for line in lines if "INDEX" in line] == [
        "INDEX 01 00:00:00",
        "INDEX 00 01:01:00",
        "INDEX 01 62:05:15",
    ]


def test_a_cue_sheet_stops_at_99_tracks_and_80_characters(tmp_path, caplog):
    rows = [{"query_start": 60 * at, "query_end": 60 * at + 60, "track": "x" * 90} for at in range(120)]
    write_setlist(tmp_path / "a.cue", [], rows, tmp_path / "a.wav")
    lines = [line.split() for line in (tmp_path / "a.cue").read_text().splitlines()]
    assert [int(line[1]) for line in lines if line[0] == "TRACK"] == list(range(1, 100))
    assert {line[1] for line in lines if line[0] == "TITLE"} == {f'"{"x" * 80}"'}
    assert "lacks the last 21, from 99:00 on" in caplog.text


def test_a_cue_sheet_in_a_linked_folder_names_a_file_that_exists(tmp_path):
    (tmp_path / "deep" / "down").mkdir(parents=True)
    (tmp_path / "link").symlink_to("deep/down")
    (recording := tmp_path / "it's  100% live.flac").touch()
    write_setlist(tmp_path / "link" / "a.cue", [], ROWS, recording)
    assert (tmp_path / "link" / (tmp_path / "link" / "a.cue").read_text().split('"')[1]).samefile(recording)


@pytest.mark.parametrize("name", ['12" mix.flac', "two\nlines.flac", "caf\udce9.flac"])
def test_a_name_that_no_cue_sheet_can_hold_is_refused_before_the_work(tmp_path, name):
    with pytest.raises(CsiError, match=r"cannot name .* Rename the recording"):
        check_setlist_file(tmp_path / "a.cue", tmp_path / name, [], force=False)


@pytest.mark.parametrize("file", ["a.cue", "a.txt"])
@pytest.mark.parametrize("folder", ["/home/private", "../private", "private/" * 11])
def test_a_track_without_a_title_is_not_named_by_its_full_path(tmp_path, file, folder):
    rows = [{"track": f"{folder}/Rain.flac", "query_start": 0, "query_end": 9}]
    write_setlist(tmp_path / file, [], rows, tmp_path / "a.wav")
    assert "Rain.flac" in (text := (tmp_path / file).read_text()) and "private" not in text


@pytest.mark.parametrize("name", ["a.cue", "a.txt"])
def test_a_second_round_replaces_the_file_unless_it_was_edited(tmp_path, name):
    file, recording = tmp_path / name, tmp_path / "a.wav"
    write_setlist(file, [], ROWS, recording)
    check_setlist_file(file, recording, [], force=False)
    file.write_text(file.read_text().replace("Say", "Sing"))
    with pytest.raises(CsiError, match="is not as csi wrote it"):
        check_setlist_file(file, recording, [], force=False)
    check_setlist_file(file, recording, [], force=True)


def test_audacitys_labels_have_three_cells_a_line(tmp_path):
    write_setlist(tmp_path / "a.txt", [], ROWS, tmp_path / "a.wav")
    rows = [line.split("\t") for line in (tmp_path / "a.txt").read_text().splitlines()]
    assert [(float(start), float(end)) for start, end, _ in rows] == [(0, 61), (3725.2, 3800)]
