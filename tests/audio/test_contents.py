import struct

import pytest
from libraries import CODECS, tagged
from songs import noise, song

from csi.audio.contents import read_contents
from csi.errors import UnusableAudio

TAGS = {"title": "Café </script>", "artist": "坂本", "album": "Hits"}


def id3v1(title):
    return b"TAG" + title.ljust(125, b"\0")


def ape(picture):
    item = struct.pack("<II", len(picture), 2) + b"Cover Art (Front)\0" + picture
    header, footer = (struct.pack("<8s4I8x", b"APETAGEX", 2000, len(item) + 32, 1, flags << 29) for flags in (5, 4))
    return header + item + footer


@pytest.mark.parametrize("suffix", CODECS)
def test_the_digest_follows_the_sound_and_not_the_tags(tmp_path, suffix):
    samples = song(0, 3)
    bare = read_contents(tagged(tmp_path / f"a{suffix}", samples))
    assert read_contents(tagged(tmp_path / f"b{suffix}", samples, **TAGS)) == (bare.digest, TAGS)
    samples[-2_000:] = 0
    assert read_contents(tagged(tmp_path / f"c{suffix}", samples)).digest != bare.digest


@pytest.mark.parametrize("suffix", [".mp3", ".flac", ".wav"])
@pytest.mark.parametrize("tail", [id3v1(b"x"), ape(noise(0, 1).tobytes()) + id3v1(b"x")], ids=["ID3v1", "APE"])
def test_tags_at_the_end_are_no_sound(tmp_path, suffix, tail):
    file = tagged(tmp_path / f"a{suffix}", song(0, 3))
    before = read_contents(file).digest
    file.write_bytes(file.read_bytes() + tail)
    assert read_contents(file).digest == before


def test_a_tag_is_one_line_of_text_whatever_its_bytes(tmp_path):
    file = tagged(tmp_path / "a.wav", song(0, 3), title="Caf# \x1b[31m\r\nau lait", ISRC="from a tape")
    file.write_bytes(file.read_bytes().replace(b"Caf#", b"Caf\xe9"))
    assert read_contents(file).tags == {"title": "Café [31m au lait"}


def test_what_is_no_audio_is_named(tmp_path):
    (tmp_path / "a.mp3").write_text("no audio")
    with pytest.raises(UnusableAudio, match="unreadable"):
        read_contents(tmp_path / "a.mp3")
