import numpy as np
import pytest

from csi.features import f0


@pytest.mark.parametrize("method", [f0.fast, f0.reference])
@pytest.mark.parametrize("seconds", [4.65, 4.85])
def test_values_lie_on_the_grid(method, seconds):
    """An octave every 2.5 s, so that half a step is an error of 11 cents; silent from 1 s to 2 s."""
    time = np.arange(int(seconds * 22_050)) / 22_050
    samples = np.sin(2 * np.pi * np.cumsum(110 * 2 ** (time / 2.5)) / 22_050) * (abs(time - 1.5) > 0.5)
    found = method(samples.astype(np.float32), 22_050, 20)
    assert (found.shape, found.dtype) == ((100,), np.float16)
    grid = (np.arange(100) + 0.5) * 1024 / 22_050
    voiced = abs(grid - 1.5) > 0.55
    assert np.abs(1200 * np.log2(found[voiced] / (110 * 2 ** (grid[voiced] / 2.5)))).max() < 5
    assert not found[abs(grid - 1.5) < 0.45].any()
