import os
from pathlib import Path

import pytest

# Tests run side by side, so an idle thread of OpenMP or OpenBLAS must sleep, and not spin on another test's core.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")

LONGEST_FIRST = [f"workflow/test_{name}.py" for name in ("demo", "kills", "singing", "faults", "studies", "starter")]


def pytest_collection_modifyitems(items):
    """Start the long files early, so that both workers end together."""
    ranks = {Path(__file__).parent / name: rank for rank, name in enumerate(LONGEST_FIRST)}
    items.sort(key=lambda item: ranks.get(item.path, len(ranks)))


@pytest.fixture(scope="session")
def real_data():
    """The folder of real recordings and lists, which is no part of the project."""
    if not os.environ.get("CSI_TEST_DATA"):
        pytest.skip("CSI_TEST_DATA is not set")
    return Path(os.environ["CSI_TEST_DATA"]).resolve()
