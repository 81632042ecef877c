import gc
import os
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest
from filelock import FileLock

# Tests run side by side, so libraries take one thread unless they are asked for more. An idle one must then sleep, and
# not spin on another test's core. They read this when they load, so nothing above may import one.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OMP_WAIT_POLICY="PASSIVE", OPENBLAS_THREAD_TIMEOUT="4")
gc.set_threshold(50_000)  # as the commands do: the libraries are many objects and little garbage

LONGEST_FIRST = ["workflow/test_demo.py", "workflow/test_kills.py", "workflow", "channels", "library", "training"]


def pytest_configure(config):
    """One warm server for the run. Its workers inherit the variables."""
    from projects import WARM, warm_server

    if not hasattr(config, "workerinput"):
        servers = ExitStack()
        config.add_cleanup(servers.close)
        os.environ.update(servers.enter_context(warm_server()), PYTHONPATH=str(WARM))


def pytest_collection_modifyitems(items):
    """Start the long files early, so that the workers end together."""
    first = [Path(__file__).parent / name for name in LONGEST_FIRST]
    items.sort(key=lambda item: [not item.path.is_relative_to(path) for path in first])


@pytest.fixture(scope="session")
def once(tmp_path_factory, worker_id):
    """`once(name, build)` is a folder that `build(folder)` has filled, once for all workers. Copy it to change it."""
    own = tmp_path_factory.getbasetemp()
    shared = own if worker_id == "master" else own.parent

    def built(name, build):
        folder, done = shared / f"once-{name}", shared / f"once-{name}.done"
        with FileLock(shared / f"once-{name}.lock"):
            if not done.exists():
                shutil.rmtree(folder, ignore_errors=True)  # what a failed attempt left
                folder.mkdir()
                build(folder)
                done.touch()
        return folder

    return built


@pytest.fixture(scope="session")
def starter():
    """The shipped model, loaded once. No test may change it."""
    import csi

    return csi.load_model()


@pytest.fixture(scope="session")
def real_data():
    """The folder of real recordings and lists, which is no part of the project."""
    if not os.environ.get("CSI_TEST_DATA"):
        pytest.skip("CSI_TEST_DATA is not set")
    return Path(os.environ["CSI_TEST_DATA"]).resolve()
