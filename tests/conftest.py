import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of real recordings and lists, which is no part of the project."""
    if not os.environ.get("CSI_TEST_DATA"):
        pytest.skip("CSI_TEST_DATA is not set")
    return Path(os.environ["CSI_TEST_DATA"]).resolve()
