"""Mistakes that a user can mend. The command line prints these without a traceback."""


class CsiError(Exception):
    """Something is wrong with a file, row or key. The message names it, and the mend."""


class UnusableAudio(CsiError):
    """One track cannot be used. The message is the reason alone; the caller knows which track it was."""


class Damaged(CsiError):
    """A file that csi stored no longer reads as it was written."""
