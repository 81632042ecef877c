"""Only the digest of this file is read."""

import own_layers  # noqa: F401
