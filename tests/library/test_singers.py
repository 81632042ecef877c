"""Recordings of a singer with a band, indexed with `--melody` and found by a hum."""

import shutil

import numpy as np
import pytest
from commands import as_json
from libraries import happened
from pages import read
from songs import song, write
from tunes import sung, tune, wav
from voices import with_band

import csi


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("singers")
    for seed in range(3):
        wav(folder / "music" / f"{seed}.wav", with_band(tune(seed, 40), seed))
    assert "melodies" not in csi.Library(folder / "library").index(folder / "music")
    assert csi.Library(folder / "library").index(melody=True, dry_run=True)["melodies"] == 3
    assert happened(csi.Library(folder / "library").index(melody=True)) == {"tracks": 3, "melodies": 3}
    return folder


def test_a_hum_finds_and_places_the_record_and_the_page_plays_it(made, tmp_path):
    hum = wav(tmp_path / "hum.wav", sung(tune(1), 5, 8, semitones=-4, off_key=0.2))
    best, *others = csi.Library(made / "library").query(hum, hum=True, html=tmp_path / "page.html")
    assert best["path"].endswith("1.wav") and best["match"] and not any(row["match"] for row in others)
    assert (best["part"], best["semitones"], best["start"]) == (None, 4, pytest.approx(6, abs=0.5))
    assert read(tmp_path / "page.html") and "The notes are from part" not in (tmp_path / "page.html").read_text()


def test_a_sung_line_makes_no_record_a_solo(made, tmp_path):
    plain = csi.Library(tmp_path / "plain")
    plain.index(made / "music")
    solo = wav(tmp_path / "solo.wav", sung(tune(1, 40)))
    assert csi.Library(made / "library").query(solo) == plain.query(solo)


def test_the_library_remembers_the_choice_until_it_is_taken_back(made, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(made / "library", "library")
    wav(tmp_path / "more" / "sung.wav", with_band(tune(5, 30), 5))
    write(tmp_path / "more" / "played.wav", song(9, 20))
    assert csi.Library("library").index("more")["melodies"] == 1 and not caplog.text.count("No tune")
    wav(tmp_path / "more" / "later.wav", with_band(tune(6, 30), 6))
    assert not as_json("index library more --no-melody").get("melodies")
    hum = wav(tmp_path / "hum.wav", sung(tune(1), 5, 8))
    assert csi.Library("library").query(hum, hum=True)[0]["path"].endswith("1.wav")
    assert as_json("index library --melody")["melodies"] == 1


def test_a_track_that_is_named_a_solo_later_is_heard_as_one(made, tmp_path):
    library = csi.Library(shutil.copytree(made / "library", tmp_path / "library"))
    for dry_run in True, False:
        assert library.index(made / "music" / "0.wav", solo=True, dry_run=dry_run)["melodies"] == 1


def test_the_voices_f0_follows_the_singer_where_praats_does_not(tmp_path):
    from csi.features import f0

    notes, times = tune(3, 20), (np.arange(200) + 0.5) * f0.STEP - 1
    true = 440 * 2 ** ((notes[np.searchsorted(notes[:, 0], times).clip(1) - 1, 2] - 69) / 12)
    heard = {method: method(with_band(notes, 3), 16_000, 40) for method in (f0.voice, f0.fast)}
    right = {method: np.isclose(hertz, true, rtol=0.04)[times > 0].mean() for method, hertz in heard.items()}
    assert right[f0.voice] > max(0.6, right[f0.fast] + 0.2) and not heard[f0.voice][times < -0.3].any()
