"""`csi transcribe`."""

import logging

from csi import api
from csi.cli.printing import print_rows
from csi.singing.outputs import note_records

log = logging.getLogger(__name__)


def transcribe(audio: str, output: str | None, model: str, as_json: bool) -> None:
    notes = api.transcribe(audio, model, output=output)
    if as_json or not output:
        print_rows(note_records(notes), as_json)
    log.info("%s: %d notes%s.", audio, len(notes), f", written to {output}" if output else "")
