import io

import numpy as np
import pytest
import soundfile
from PIL import Image

from csi.channels.alignment import Grid, Picture
from csi.library.review.clips import QUALITIES, clip, quality_for
from csi.library.review.figures import extent, png


@pytest.mark.parametrize("quality", [QUALITIES[0], QUALITIES[-1]])
def test_a_clip_holds_its_span_at_a_usual_loudness(tmp_path, quality):
    time = np.arange(12 * 44_100) / 44_100
    faint = 0.002 * np.sin(2 * np.pi * np.where(time < 8, 440, 880) * time)
    soundfile.write(tmp_path / "a.flac", np.column_stack([faint, faint]), 44_100)
    encoded = clip(tmp_path / "a.flac", 7, 10, quality)
    samples, rate = soundfile.read(io.BytesIO(encoded))
    tenths = samples[: 30 * (rate // 10)].reshape(30, -1)
    assert len(samples) / rate == pytest.approx(3, abs=0.05)
    assert (10 * np.abs(np.fft.rfft(tenths)).argmax(1)).tolist() == [440] * 10 + [880] * 20
    assert samples.std() == pytest.approx(0.1, rel=0.1)
    assert len(encoded) == pytest.approx(3 * quality.bit_rate / 8, rel=0.1)


def test_the_clips_of_up_to_200_pairs_take_under_20_megabytes_of_text():
    assert quality_for(1) == QUALITIES[0]
    assert all(2 * pairs * quality_for(pairs).size * 4 / 3 < 20e6 for pairs in range(201))


def test_a_picture_has_a_across_and_b_upwards_and_keeps_a_single_cell():
    cells = np.zeros((300, 20))
    cells[299, 1] = 0.9
    picture = Picture(cells, Grid(8, 2, 0.5), (100, 0))
    opacity = np.array(Image.open(io.BytesIO(png(picture))).convert("RGBA"))[..., 3]
    assert opacity.shape == (20, 100)
    assert np.argwhere(opacity).tolist() == [[18, 99]]
    assert extent(picture).tolist() == [[101.5, 1.5], [401.5, 21.5]]  # the first cell's middle is at 2 s
