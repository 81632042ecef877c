import struct

import mutagen
import pytest
import soundfile
from libraries import tagged
from mutagen import apev2, id3
from songs import RATE, song
from test_audio import encode

from csi.audio.contents import read_contents

SOUND = song(0, 1)
CODES = ["GBAYE6500521", "USRC17607839"]
DUET = {"title": "Jóga", "artist": "Ana;Bo", "isrc": ";".join(CODES), "work": "Suite"}


def tags_of(path):
    return read_contents(path).tags


def id3_frames():
    frames = [id3.TIT2(text="Jóga"), id3.TPE1(text=["Ana", "Bo"]), id3.TSRC(text=CODES)]
    frames += [id3.TXXX(desc="WORK", text="Suite"), id3.COMM(desc="title", text="x"), id3.APIC(data=b"\xff\xd8")]
    for frame in frames:
        frame.encoding = id3.Encoding.UTF8
    return frames


def with_own_tags(path, tags):
    file = mutagen.File(path)
    if file.tags is None:
        file.add_tags()
    file.tags.update(tags)
    file.save()
    return path


PLAIN = {"TITLE": "Jóga", "Artist": ["Ana", "Bo"], "ISRC": CODES, "Work": "Suite"}
ITUNES = {"©nam": "Jóga", "©ART": ["Ana", "Bo"], "©wrk": "Suite"}
ITUNES["----:com.apple.iTunes:ISRC"] = [code.encode() for code in CODES]


@pytest.mark.parametrize(
    ("name", "codec", "tags"),
    [
        ("a.flac", "flac", PLAIN),
        ("a.opus", "libopus", PLAIN),
        ("a.wv", "wavpack", PLAIN),
        ("a.m4a", "aac", ITUNES),
        *[
            (name, codec, {frame.HashKey: frame for frame in id3_frames()})
            for name, codec in [("a.mp3", "libmp3lame"), ("a.wav", "pcm_s16le"), ("a.aiff", "pcm_s16be")]
        ],
    ],
)
def test_several_values_are_spelt_alike_in_every_format_and_under_any_ending(tmp_path, name, codec, tags):
    file = with_own_tags(encode(tmp_path / name, codec, SOUND.astype("f4")), tags)
    assert tags_of(file) == DUET
    assert tags_of(file.rename(tmp_path / "a.bak")) == DUET


def test_id3_before_flac_is_read_after_its_own_tags(tmp_path):
    file = tagged(tmp_path / "a.flac", SOUND, title="Own")
    before, tags = read_contents(file).digest, id3.ID3()
    for frame in id3_frames():
        tags.add(frame)
    tags.save(file)
    assert read_contents(file) == (before, DUET | {"title": "Own"})


def id3v1(title, artist):
    return struct.pack("3s30s30s65x", b"TAG", title, artist)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_id3v1_is_read_behind_an_encoders_name(tmp_path, encoding):
    file = tagged(tmp_path / "a.mp3", SOUND)
    file.write_bytes(file.read_bytes() + id3v1("It\u2019s Oh So Quiet".encode(encoding), "Björk".encode(encoding)))
    assert tags_of(file) == {"title": "It\u2019s Oh So Quiet", "artist": "Björk"}


def test_id3v1_in_another_script_is_read(tmp_path):
    file = tagged(tmp_path / "a.mp3", SOUND)
    file.write_bytes(file.read_bytes() + id3v1("Группа крови".encode("cp1251"), "坂本九".encode("cp932")))
    assert tags_of(file) == {"title": "Группа крови", "artist": "坂本九"}


def test_ape_tags_on_mp3_win_over_id3v1s_thirty_letters(tmp_path):
    file, tags, title = tagged(tmp_path / "a.mp3", SOUND), apev2.APEv2(), "A title that is longer than thirty letters"
    tags.update({"Title": title, "Album Artist": "Band", "Cover Art (Front)": b"\xff\xd8"})
    tags.save(file)
    assert tags_of(file) == {"title": title, "artist": "Band"}
    file.write_bytes(file.read_bytes() + id3v1(title.encode(), b"Singer"))
    assert tags_of(file) == {"title": title, "artist": "Singer"}


def test_a_slash_in_a_name_is_no_separator(tmp_path):
    file, tags = tagged(tmp_path / "a.mp3", SOUND), id3.ID3()
    tags.add(id3.TPE1(text="AC/DC"))
    tags.save(file, v2_version=3)
    assert tags_of(file) == {"artist": "AC/DC"}


def test_damaged_tags_cost_no_sound(tmp_path):
    soundfile.write(file := tmp_path / "a.flac", SOUND, RATE)
    digest = read_contents(file).digest
    file.write_bytes(file.read_bytes() + struct.pack("<8s4I8x", b"APETAGEX", 2000, 32, 99, 0))
    assert read_contents(file) == (digest, {})
