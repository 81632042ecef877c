"""How every command ends: a user's or the machine's fault is a line on standard error, and a bug is a traceback."""

import gc
import logging
import os
import sys
from collections.abc import Callable

from csi.errors import CsiError
from csi.storage.faults import in_words

log = logging.getLogger("csi")


def _discard_output() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def run_and_exit(command: Callable[[], int | None]) -> None:
    gc.set_threshold(50_000)  # importing PyTorch makes many objects and little garbage
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        status = command() or 0
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        _discard_output()
        status = 141
    except CsiError as error:
        log.error("csi: %s", error)
        status = 1
    except OSError as error:
        log.error("csi: %s", in_words(error))
        try:
            sys.stdout.flush()
        except OSError:  # or Python would try again as it ends
            _discard_output()
        status = 1
    except KeyboardInterrupt:
        status = 130
    except Exception:
        log.exception("csi failed unexpectedly. Please report this:")
        status = 1
    gc.freeze()  # spares a last walk through all of them
    sys.exit(status)
