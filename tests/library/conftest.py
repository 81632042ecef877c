import pytest
from songs import noise, recording, write

import csi


@pytest.fixture(scope="session")
def indexed(once):
    """A folder with `music`, five songs and some noise, and its `library`. No test may change either."""

    def build(folder):
        for work in range(5):
            write(folder / "music" / f"w{work}" / "a.wav", recording(work))
        write(folder / "music" / "other" / "noise.wav", noise(0))
        assert csi.Library(folder / "library").index(folder / "music")["added"] == 6

    return once("indexed", build)


@pytest.fixture(scope="session")
def shared_library(indexed):
    return csi.Library(indexed / "library")
